// What every chart needs: a sharp canvas, scales, axes and lines.

import { INK, QUIET, RULE } from "./colours.js";
import { canvas } from "./dom.js";

/** @typedef {CanvasRenderingContext2D} Pen */
/** @typedef {{left: number, top: number, right: number, bottom: number}} Box */
/** @typedef {[number, string][]} Ticks Each one's value and label. */

const FAMILY = getComputedStyle(document.documentElement).fontFamily;
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 6 });

/** Clear a canvas, at the size that the page gives it. @param {string} id */
export function sheet(id) {
  const element = canvas(id);
  const { clientWidth: width, clientHeight: height } = element;
  const [across, down] = [width, height].map((length) => Math.round(length * devicePixelRatio));
  if (element.width !== across || element.height !== down) Object.assign(element, { width: across, height: down });
  const pen = /** @type {Pen} */ (element.getContext("2d"));
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.textBaseline = "middle";
  pen.lineJoin = "round";
  return { pen, width, height };
}

/**
 * @param {Pen} pen
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {{align?: CanvasTextAlign, colour?: string, size?: number, bold?: boolean, room?: number, turn?: boolean}} style
 */
export function label(pen, text, x, y, { align = "center", colour = QUIET, size = 11, bold, room, turn } = {}) {
  Object.assign(pen, { font: font(size, bold), textAlign: align, fillStyle: colour });
  let shown = text;
  for (let kept = Math.min(text.length, 60); room && kept > 0 && pen.measureText(shown).width > room; kept--) {
    shown = `${text.slice(0, Math.ceil(0.55 * kept))}…${text.slice(text.length - Math.floor(0.45 * kept))}`;
  }
  pen.save();
  pen.translate(x, y);
  if (turn) pen.rotate(-Math.PI / 2);
  pen.fillText(shown, 0, 0);
  pen.restore();
}

/** @param {number} size @param {boolean} [bold] */
const font = (size, bold) => `${bold ? "700 " : ""}${size}px ${FAMILY}`;

/** The width of the longest of some texts. @param {Pen} pen @param {string[]} texts */
export function widest(pen, texts, size = 11) {
  pen.font = font(size);
  return Math.max(0, ...texts.map((text) => pen.measureText(text).width));
}

/** Round numbers between two others, at most about this many. @param {number} low @param {number} high @returns {Ticks} */
export function ticks(low, high, most = 5, least = 0) {
  const rough = Math.max((high - low) / most, least);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.ceil(low / step);
  const values = Array.from({ length: Math.floor(high / step) - first + 1 }, (_, place) => (first + place) * step);
  return values.map((value) => [value, tickLabel(value)]);
}

/** @param {number} value */
export function tickLabel(value) {
  const size = Math.abs(value);
  const extreme = size >= 1e15 || (size > 0 && size < 1e-4);
  const plain = size >= 1e4 ? SHORT.format(value) : String(Number(value.toPrecision(8)));
  return (extreme ? Number(value.toPrecision(4)).toExponential() : plain).replaceAll("-", "−");
}

/**
 * Draw a chart's axes, with room for their labels. Gives its box, and the scales from values to pixels.
 * @param {{pen: Pen, width: number, height: number}} on
 * @param {{low: number, high: number, ticks: Ticks, name?: string}} across
 * @param {{low: number, high: number, ticks: Ticks, name?: string}} up
 */
export function axes({ pen, width, height }, across, up, square = false) {
  const room = Math.min(
    widest(
      pen,
      up.ticks.map(([, text]) => text),
    ),
    70,
  );
  const box = {
    left: Math.max(room, 18) + (up.name ? 22 : 6),
    top: 6,
    right: width - 14,
    bottom: height - (across.name ? 30 : 16),
  };
  if (square) {
    const spare = Math.max(box.right - box.left - (box.bottom - box.top), 0) / 2;
    Object.assign(box, { left: box.left + spare, right: box.right - spare });
  }
  /** @param {number} value */
  const x = (value) => box.left + ((value - across.low) / (across.high - across.low)) * (box.right - box.left);
  /** @param {number} value */
  const y = (value) => box.bottom - ((value - up.low) / (up.high - up.low)) * (box.bottom - box.top);

  for (const [value, text] of up.ticks) {
    line(pen, [box.left, box.right], [y(value), y(value)], "#edf0f3", 1);
    label(pen, text, box.left - 5, y(value), { align: "right", room: room + 1 });
  }
  const share = (box.right - box.left) / across.ticks.length;
  for (const [value, text] of across.ticks) label(pen, text, x(value), box.bottom + 9, { room: Math.max(share, 24) });
  line(pen, [box.left, box.right], [box.bottom, box.bottom], RULE, 1);
  const middle = { x: (box.left + box.right) / 2, y: (box.top + box.bottom) / 2 };
  if (across.name) label(pen, across.name, middle.x, box.bottom + 23, { room: width - 40 });
  if (up.name) label(pen, up.name, box.left - Math.max(room, 18) - 15, middle.y, { turn: true, room: height - 20 });
  return { box, x, y };
}

/** Keep whatever is drawn next inside a box. @param {Pen} pen @param {Box} box */
export function clip(pen, box, margin = 0) {
  pen.beginPath();
  pen.rect(box.left - margin, box.top - margin, box.right - box.left + 2 * margin, box.bottom - box.top + 2 * margin);
  pen.clip();
}

/** @param {Pen} pen @param {ArrayLike<number>} xs @param {ArrayLike<number>} ys @param {number[]} dashes */
export function line(pen, xs, ys, colour = INK, width = 2, dashes = []) {
  pen.beginPath();
  for (let point = 0; point < xs.length; point++) pen.lineTo(xs[point], Math.max(-1e4, Math.min(ys[point], 1e4)));
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.setLineDash(dashes);
  pen.stroke();
  pen.setLineDash([]);
}

/** @param {Pen} pen @param {number} x @param {number} y @param {number} radius @param {string} fill */
export function dot(pen, x, y, radius, fill, edge = "#fff", edgeWidth = 1) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  Object.assign(pen, { fillStyle: fill, strokeStyle: edge, lineWidth: edgeWidth });
  pen.fill();
  pen.stroke();
}

/**
 * A curve with one point marked on it, and the tangent there if there is a slope.
 * @param {string} id
 * @param {import("./types.js").Bend} bend
 * @param {{across?: string, up?: string, colour: string}} style
 */
export function drawBend(id, { along, heights, x: at, y: height, slope }, { across, up, colour }) {
  const on = sheet(id);
  const [least, most] = [Math.min(...heights), Math.max(...heights)];
  const margin = Math.max(
    0.1 * (most - least),
    (most - least < 1e-6 * Math.abs(most) ? 0.5 : 0) * Math.abs(most),
    1e-12,
  );
  const [low, high, first, last] = [least - margin, most + margin, along[0], along[along.length - 1]];
  const { box, x, y } = axes(
    on,
    { low: first, high: last, ticks: ticks(first, last, 5), name: across },
    { low, high, ticks: ticks(low, high, 4), name: up },
  );
  clip(on.pen, box);
  line(on.pen, [x(at), x(at)], [y(height), box.bottom], QUIET, 1, [2, 3]);
  line(on.pen, along.map(x), heights.map(y));
  if (slope !== null) {
    const reach = [at - (last - first) / 4, at + (last - first) / 4];
    line(
      on.pen,
      reach.map(x),
      reach.map((value) => y(height + slope * (value - at))),
      colour,
      2.5,
    );
  }
  dot(on.pen, x(at), y(height), 5, colour, "#fff", 1.5);
  return { pen: on.pen, box, x: x(at), y: y(height) };
}
