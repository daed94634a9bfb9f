// For rows that are pictures, in place of the map: the first layer's units, and test pictures with their guesses.

/** @import {Frame, Gallery, Scene} from "./types.js" */
import { label, sheet } from "./chart.js";
import { INK, paintResponses, RULE } from "./colours.js";
import { get, write } from "./dom.js";
import { command } from "./link.js";

const picture = new OffscreenCanvas(1, 1);
const [TITLE, CAPTION, WRONG] = [18, 13, "#c43c00"];
const black = () => [20, 20, 20];

/** @param {CanvasRenderingContext2D} pen @param {Int8Array} pixels @param {number[]} place Left, top and size. */
function drawPicture(pen, pixels, [left, top, size], inked = true) {
  pen.imageSmoothingEnabled = false;
  const painted = paintResponses(picture, pixels, Math.sqrt(pixels.length), inked ? black : undefined);
  pen.drawImage(painted, left, top, size, size);
  Object.assign(pen, { strokeStyle: RULE, lineWidth: 1 });
  pen.strokeRect(left, top, size, size);
}

/** One row's picture, as large as a canvas has room for. @param {string} id @param {Int8Array} pixels */
export function drawRow(id, pixels) {
  const { pen, width, height } = sheet(id);
  drawPicture(pen, pixels, [(width - height) / 2, 1, height - 2]);
}

/** @param {Scene} scene @param {Frame} frame @param {Gallery} gallery */
export function drawGallery(scene, frame, { pixels, guesses, answers, numbers }) {
  const { pen, width, height } = sheet("map");
  const [cells, units] = [(scene.picture ?? 0) ** 2, frame.network.maps[1]];
  const count = units.length / cells;
  let across = 8;
  while (across < 32 && (Math.ceil(count / across) * width) / across > height - 2 * TITLE - width / across - CAPTION)
    across++;
  const pitch = width / across;
  write("map-title", scene.name);
  label(pen, "The weights into each unit of the first layer", 0, 7, { align: "left" });
  for (let unit = 0; unit < count; unit++) {
    const place = [(unit % across) * pitch + 1, TITLE + Math.floor(unit / across) * pitch, pitch - 4];
    drawPicture(pen, units.subarray(unit * cells, (unit + 1) * cells), place, false);
  }

  const top = 2 * TITLE + Math.ceil(count / across) * pitch;
  const shown = Math.min(guesses.length, across * Math.floor((height - top) / (pitch + CAPTION)));
  label(pen, "Test pictures, mistakes first: answer → guess", 0, top - 9, { align: "left" });
  for (let row = 0; row < shown; row++) {
    const [x, y] = [(row % across) * pitch + 1, top + Math.floor(row / across) * (pitch + CAPTION)];
    const right = guesses[row] === answers[row];
    drawPicture(pen, pixels.subarray(row * cells, (row + 1) * cells), [x, y, pitch - 4]);
    const text = right ? scene.classes[answers[row]] : `${scene.classes[answers[row]]}→${scene.classes[guesses[row]]}`;
    label(pen, text, x + pitch / 2 - 2, y + pitch + 3, { colour: right ? INK : WRONG, bold: !right });
  }
  get("map").onclick = ({ offsetX, offsetY }) => {
    const row = Math.floor((offsetY - top) / (pitch + CAPTION)) * across + Math.floor(offsetX / pitch);
    if (row >= 0 && row < shown) command("step", { row: numbers[row] });
  };
}
