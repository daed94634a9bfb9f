// The diagram's units. While watching, each shows its response map; in the step-through, its numbers.

/** @import {Pen} from "./chart.js" */
/** @import {Column} from "./layout.js" */
/** @import {Scene, Step} from "./types.js" */
import { label, line } from "./chart.js";
import { classColour, css, INK, POSITIVE, PURPLE, paintResponses, QUIET, RULE, signed } from "./colours.js";
import { workedFigure } from "./dom.js";

const tiles = new OffscreenCanvas(1, 1);

/** @param {Pen} pen @param {Column} column @param {Int8Array} responses @param {Scene} scene @param {boolean} last */
export function drawMaps(pen, { x, ys, width }, responses, scene, last) {
  const cells = responses.length / ys.length;
  const side = Math.sqrt(cells);
  if (!scene.plane.curve) paintResponses(tiles, responses, side, last && !scene.picture ? classColour : undefined);
  pen.imageSmoothingEnabled = !scene.picture;
  const inset = scene.picture ? 0 : 0.5; // Smoothing would bleed in from the neighbouring tiles.
  ys.forEach((y, unit) => {
    const [left, top] = [x - width / 2, y - width / 2];
    if (scene.plane.curve) {
      const heights = Array.from(responses.subarray(unit * cells, (unit + 1) * cells), (v) => y - (v / 290) * width);
      pen.fillStyle = "#fff";
      pen.fillRect(left, top, width, width);
      line(pen, [left, left + width], [y, y], RULE, 1);
      line(
        pen,
        heights.map((_, cell) => left + (width * cell) / (cells - 1)),
        heights,
        css(POSITIVE),
        1.5,
      );
    } else pen.drawImage(tiles, 0, unit * side + inset, side, side - 2 * inset, left, top, width, width);
    Object.assign(pen, { strokeStyle: QUIET, lineWidth: width > 20 ? 1 : 0.6 });
    pen.strokeRect(left, top, width, width);
  });
}

/** Each unit's value, and under it the gradient once that has come back.
 * @param {Pen} pen @param {Column} column @param {number} number @param {Step} step */
export function drawNumbers(pen, { x, ys, width, height }, number, step) {
  const [values, slopes, dropped] = [step.diagram.values, step.diagram.slopes, step.diagram.dropped].map(
    (all) => all[number],
  );
  const largest = Math.max(1, ...(values ?? []).map(Math.abs));
  const both = slopes && height >= 26;
  const size = Math.min(15, both ? height / 2 - 3 : height - 1.5, width / 4.9);
  ys.forEach((y, unit) => {
    const focus = number === step.column && unit === step.unit && step.diagram.meaning !== "change";
    const fill = dropped?.[unit] ? "#e6e9ed" : values ? css(signed((0.4 * values[unit]) / largest)) : "#fff";
    pen.beginPath();
    pen.roundRect(x - width / 2, y - height / 2, width, height, Math.min(7, height / 3));
    pen.fillStyle = slopes && !both ? "#f8eef7" : fill;
    pen.fill();
    if (both) {
      pen.save();
      pen.clip();
      pen.fillStyle = "#f8eef7";
      pen.fillRect(x - width / 2, y, width, height / 2);
      pen.restore();
    }
    Object.assign(pen, { strokeStyle: focus ? INK : values ? "#8793a1" : RULE, lineWidth: focus ? 2.5 : 1 });
    pen.stroke();
    if (!values || size < 7) return;
    const value = dropped?.[unit] ? "off" : workedFigure(values[unit], 3);
    if (both || !slopes) label(pen, value, x, y + 0.5 - (both ? height / 4 : 0), { size, colour: INK, bold: focus });
    if (slopes)
      label(pen, workedFigure(slopes[unit], 3), x, y + 0.5 + (both ? height / 4 : 0), {
        size,
        colour: PURPLE,
        bold: focus,
      });
  });
}
