// Okabe and Ito's colours for classes, and blue against orange for signs. Both suit colour-blind readers.

/** @typedef {number[]} Rgb */

export const INK = "#1b2430";
export const QUIET = "#586574";
export const RULE = "#d8dee5";
export const PURPLE = "#8e3f86";
export const POSITIVE = [0, 114, 178];
export const NEGATIVE = [226, 128, 0];

const CLASSES = [
  [0, 114, 178],
  [230, 159, 0],
  [0, 158, 115],
  [204, 121, 167],
  [213, 94, 0],
  [86, 180, 233],
  [200, 186, 30],
  [60, 60, 60],
];

/** Past the eighth class the colours come round again, each time darker. @param {number} number */
export function ownColour(number) {
  return CLASSES[number % CLASSES.length].map((part) => part * 0.68 ** Math.floor(number / CLASSES.length));
}

/** @type {number[]} */
let pens = [];

/** A drawing's classes keep their pens' colours, whichever pens were used. @param {number[]} numbers */
export function useColours(numbers) {
  pens = numbers;
}

/** @param {number} number */
export const classColour = (number) => ownColour(pens[number] ?? number);

/** @param {Rgb} colour @param {number} strength From 0, which is white, to 1. */
export function paled(colour, strength) {
  return colour.map((part) => 255 + (part - 255) * Math.min(strength, 1));
}

/** @param {number} value From -1 to 1. */
export const signed = (value) => paled(value < 0 ? NEGATIVE : POSITIVE, Math.abs(value));

/** @param {Rgb} colour */
export const css = (colour) => `rgb(${colour.map(Math.round).join()})`;

/**
 * A picture with one pixel for each cell, for a canvas to stretch.
 * @param {OffscreenCanvas} picture
 * @param {number} width
 * @param {number} height
 * @param {(cell: number) => Rgb} colourOf
 * @param {(cell: number) => number} strengthOf
 */
export function paint(picture, width, height, colourOf, strengthOf) {
  const image = new ImageData(width, height);
  for (let cell = 0; cell < width * height; cell++) {
    const colour = colourOf(cell);
    const strength = strengthOf(cell);
    for (let part = 0; part < 3; part++) image.data[4 * cell + part] = 255 + (colour[part] - 255) * strength;
    image.data[4 * cell + 3] = 255;
  }
  if (picture.width !== width || picture.height !== height) Object.assign(picture, { width, height });
  picture.getContext("2d")?.putImageData(image, 0, 0);
  return picture;
}

/**
 * Units' responses, from -127 to 127, as squares one under another.
 * @param {OffscreenCanvas} picture
 * @param {Int8Array} responses
 * @param {number} side
 * @param {(unit: number) => Rgb} [positive] The colour of a unit's positive values.
 */
export function paintResponses(picture, responses, side, positive = () => POSITIVE) {
  const colours = Array.from({ length: responses.length / side ** 2 }, (_, unit) => positive(unit));
  const colourOf = (/** @type {number} */ cell) =>
    responses[cell] < 0 ? NEGATIVE : colours[Math.floor(cell / side ** 2)];
  return paint(picture, side, responses.length / side, colourOf, (cell) => Math.abs(responses[cell]) / 150);
}
