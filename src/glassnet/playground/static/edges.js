// The diagram's lines, each of which is one weight.

/** @import {Pen} from "./chart.js" */
/** @import {Column} from "./layout.js" */
/** @import {Numbers, Step, Weight} from "./types.js" */
import { label, line, widest } from "./chart.js";
import { css, INK, NEGATIVE, POSITIVE, RULE, signed } from "./colours.js";
import { workedFigure } from "./dom.js";

/** @typedef {Weight & {value: number, strength: number, company: number, xs: number[], ys: number[]}} Edge */
/** @typedef {{column: number, unit: number}} Unit */

const [BLUE, ORANGE] = [css(POSITIVE), css(NEGATIVE)];
const CROWDED = 200; // Lines in one layer.

/**
 * Every shown weight, the weakest first.
 * @param {Column[]} columns
 * @param {Numbers[]} matrices
 * @param {number} least The smallest value that may be drawn at full strength.
 * @returns {Edge[]}
 */
export function edgesOf(columns, matrices, least) {
  const edges = matrices.flatMap((matrix, layer) => {
    const [from, to] = [columns[layer], columns[layer + 1]];
    const largest = Math.max(least, ...matrix.map(Math.abs));
    const xs = [from.x + from.width / 2, to.x - to.width / 2];
    return Array.from(matrix, (value, place) => {
      const [source, unit] = [Math.floor(place / to.ys.length), place % to.ys.length];
      const ys = [from.ys[source], to.ys[unit]];
      return { layer, source, unit, value, strength: Math.abs(value) / largest, company: matrix.length, xs, ys };
    });
  });
  return edges.sort((one, other) => one.strength - other.strength);
}

/** @param {Edge[]} edges @param {{x: number, y: number}} point */
export function nearestEdge(edges, point) {
  let nearest;
  let least = 7;
  for (const edge of edges) {
    const [run, rise] = [edge.xs[1] - edge.xs[0], edge.ys[1] - edge.ys[0]];
    const [across, down] = [point.x - edge.xs[0], point.y - edge.ys[0]];
    const distance = Math.abs(down * run - across * rise) / Math.hypot(run, rise);
    if (across >= 0 && across <= run && distance < least) [nearest, least] = [edge, distance];
  }
  return nearest;
}

/** @param {Weight} one @param {Weight | undefined} other */
export const sameWeight = (one, other) =>
  one.layer === other?.layer && one.source === other.source && one.unit === other.unit;

/** @param {Edge} edge @param {Unit} at */
export const touches = (edge, { column, unit }) =>
  (edge.layer === column && edge.source === unit) || (edge.layer === column - 1 && edge.unit === unit);

/** @param {number} value */
const colourOf = (value) => (value === 0 ? RULE : value < 0 ? ORANGE : BLUE);

/** @param {Pen} pen @param {Edge} edge @param {number} emphasis */
export function drawEdge(pen, { xs, ys, value, strength, company }, emphasis) {
  const crowded = company > CROWDED;
  pen.globalAlpha = emphasis * (crowded ? 0.04 + 0.8 * strength ** 1.5 : 0.2 + 0.7 * strength);
  line(pen, xs, ys, colourOf(value), crowded ? 1 : 0.8 + (company > 80 ? 1.8 : 2.8) * strength);
  pen.globalAlpha = 1;
}

/** @param {Pen} pen @param {Edge} edge */
export function markEdge(pen, { xs, ys, value }) {
  line(pen, xs, ys, INK, 5.5);
  line(pen, xs, ys, value === 0 ? "#fff" : css(signed(value < 0 ? -0.8 : 0.6)), 3);
}

/** The edges that carry the numbers of the unit in focus. @param {Edge[]} edges @param {Step} step */
const inUse = (edges, step) => edges.filter((edge) => edge.layer === step.diagram.layer && touches(edge, step));

/** @param {Pen} pen @param {Edge[]} edges @param {Step} step */
export function drawStageEdges(pen, edges, step) {
  const { layer, meaning } = step.diagram;
  const used = inUse(edges, step);
  for (const edge of edges) {
    if (meaning === "change") drawEdge(pen, edge, 1);
    else if (edge.layer === layer) drawEdge(pen, edge, 0.3);
    else line(pen, edge.xs, edge.ys, `rgb(88 101 116 / ${Math.min(0.3, 1 / Math.sqrt(edge.company))})`, 0.8);
  }
  for (const { xs, ys, value, strength } of used) {
    line(pen, xs, ys, colourOf(value), used.length > 12 ? 0.6 + 2 * strength : 1.2 + 3 * strength);
  }
}

/** Put its number on each edge in use, and an arrow for the way that the numbers flow.
 * @param {Pen} pen @param {Edge[]} edges @param {Step} step */
export function annotateEdges(pen, edges, step) {
  const used = inUse(edges, step);
  const way = step.stages[step.stage].phase === "Backward" ? -1 : 1;
  for (const { xs, ys, value } of used.length > 12 ? [] : used) {
    /** A point on the edge, measured from the end where the edges lie apart. @param {number} share */
    const at = (share) => {
      const along = step.column === step.diagram.layer ? 1 - share : share;
      return [xs[0] + along * (xs[1] - xs[0]), ys[0] + along * (ys[1] - ys[0])];
    };
    if (xs[1] - xs[0] < 40) continue;
    const [tipX, tipY] = at(0.56);
    pen.save();
    pen.translate(tipX, tipY);
    pen.rotate(Math.atan2(ys[1] - ys[0], xs[1] - xs[0]));
    line(pen, [-5 * way, 6 * way, -5 * way, -5 * way], [-5, 0, 5, -5], "#fff", 2);
    pen.fillStyle = colourOf(value);
    pen.fill();
    pen.restore();

    if (xs[1] - xs[0] < 90) continue;
    const [[x, y], text] = [at(Math.max(0.25, 30 / (xs[1] - xs[0]))), workedFigure(value, 3)];
    const width = widest(pen, [text]) + 8;
    pen.beginPath();
    pen.roundRect(x - width / 2, y - 8, width, 16, 8);
    Object.assign(pen, { fillStyle: "#fff", strokeStyle: colourOf(value), lineWidth: 1 });
    pen.fill();
    pen.stroke();
    label(pen, text, x, y + 0.5, { colour: INK });
  }
}
