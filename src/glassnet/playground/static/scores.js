// How good the network is: its scores, and its mistakes on the test rows.

/** @import {Pen} from "./chart.js" */
/** @import {Frame, Scene, Scores} from "./types.js" */
import { axes, clip, dot, label, line, sheet, widest } from "./chart.js";
import { css, INK, NEGATIVE, POSITIVE, paled, QUIET } from "./colours.js";
import { count, distinct, get, write } from "./dom.js";
import { scaleOf } from "./map.js";

/** @param {Scene} scene @param {Frame} frame */
export function drawScores(scene, { scores }) {
  const classify = scene.classes.length > 0;
  write("scores-title", classify ? "Accuracy" : "R squared");
  write("train-score", scores.written.train ?? "–");
  write("test-score", scores.written.test ?? "–");

  const on = sheet("scores");
  get("scores").onpointermove = null;
  const rows = `${count(scores.rows ?? 0)} test rows`;
  if (scores.confusion) drawConfusion(on, scene.classes, scores.confusion, rows);
  else if (scores.truth) drawScatter(on, scene, scores, rows);
  else label(on.pen, "There are no test rows.", on.width / 2, on.height / 2, { size: 12 });
  get("scores").ariaLabel = classify ? `The confusion matrix of ${rows}` : `Predicted against true, for ${rows}`;
}

/** @param {{pen: Pen, width: number, height: number}} on @param {string[]} classes @param {Int32Array} counts @param {string} rows */
function drawConfusion({ pen, width, height }, classes, counts, rows) {
  const size = classes.length;
  const tall = Math.min((height - 30) / size, 44);
  const named = tall >= 10;
  const short = distinct(classes);
  const names = named ? Math.min(widest(pen, short), 56) + 1 : 0;
  const wide = Math.min((width - names - 22) / size, named ? 56 : tall);
  const [left, top] = [(width + names + 20 - wide * size) / 2, (height - 30 - tall * size) / 2 + 2];
  short.forEach((name, truth) => {
    const row = counts.subarray(truth * size, (truth + 1) * size);
    const total = row.reduce((sum, amount) => sum + amount, 0);
    row.forEach((amount, guess) => {
      const strength = amount ? 0.15 + (0.85 * amount) / total : 0;
      const [x, y, gap] = [left + guess * wide, top + truth * tall, named ? 1.5 : 0];
      pen.fillStyle = amount ? css(paled(truth === guess ? POSITIVE : NEGATIVE, strength)) : "#f4f6f8";
      pen.fillRect(x, y, wide - gap, tall - gap);
      const colour = !amount ? "#8793a1" : strength > 0.7 && truth === guess ? "#fff" : INK;
      if (tall >= 13)
        label(pen, count(amount), x + wide / 2, y + tall / 2, {
          colour,
          size: Math.min(13, wide / 2.6),
          bold: amount > 0,
        });
    });
    if (!named) return;
    label(pen, name, left - 4, top + (truth + 0.5) * tall, { align: "right", room: names, colour: INK });
    label(pen, name, left + (truth + 0.5) * wide, top + size * tall + 7, { room: wide - 2, colour: INK });
  });
  get("scores").onpointermove = ({ offsetX, offsetY }) => {
    const [truth, guess] = [Math.floor((offsetY - top) / tall), Math.floor((offsetX - left) / wide)];
    const inside = truth in classes && guess in classes;
    get("scores").title = inside
      ? `${count(counts[truth * size + guess])} of ${classes[truth]}, predicted as ${classes[guess]}`
      : "";
  };
  label(pen, "true", left - names - 12, top + (size * tall) / 2, { turn: true });
  label(pen, `predicted, on ${rows}`, width / 2, top + size * tall + 21, { room: width });
}

/** @param {{pen: Pen, width: number, height: number}} on @param {Scene} scene @param {Scores} scores @param {string} rows */
function drawScatter(on, { plane }, { truth, predicted }, rows) {
  const scale = scaleOf(plane.truth, 4);
  const { box } = axes(on, { ...scale, name: `true, on ${rows}` }, { ...scale, name: "predicted" });
  clip(on.pen, box);
  line(on.pen, [box.left, box.right], [box.bottom, box.top], QUIET, 1, [3, 3]);
  truth?.forEach((share, row) => {
    const [x, y] = [
      box.left + share * (box.right - box.left),
      box.bottom - (predicted?.[row] ?? 0) * (box.bottom - box.top),
    ];
    dot(on.pen, x, y, 2, "#0072b299", "#0000");
  });
}
