// The diagram. While watching, each unit shows its response map; in the step-through, its numbers.

/** @import {Pen} from "./chart.js" */
/** @import {Column} from "./layout.js" */
/** @import {Frame, Numbers, Scene, Step, Weight} from "./types.js" */
import { label, line, sheet } from "./chart.js";
import { classColour, css, INK, NEGATIVE, POSITIVE, PURPLE, paintResponses, QUIET, RULE, signed } from "./colours.js";
import { count, figure, get, write } from "./dom.js";
import { arrange, showLayerControls, unitName } from "./layout.js";
import { command } from "./link.js";

/** @typedef {Weight & {value: number, strength: number, xs: number[], ys: number[]}} Edge */
/** @typedef {{column: number, unit: number}} Unit */

const EDGES_WHILE_PLAYING = 1500;
const [BLUE, ORANGE] = [css(POSITIVE), css(NEGATIVE)];
const tiles = new OffscreenCanvas(1, 1);

/** @type {{columns: Column[], edges: Edge[], stepping: boolean}} */
let drawing = { columns: [], edges: [], stepping: false };
/** @type {{x: number, y: number} | null} */
let pointer = null;

/** @param {() => void} redraw */
export function connectNetwork(redraw) {
  const diagram = get("network");
  diagram.onpointermove = diagram.onpointerleave = (event) => {
    pointer = event.type === "pointerleave" ? null : { x: event.offsetX, y: event.offsetY };
    redraw();
  };
  diagram.onclick = (event) => {
    pointer = { x: event.offsetX, y: event.offsetY };
    const [unit, edge] = [hoveredUnit(), hoveredEdge()];
    if (unit && drawing.stepping) command("unit", unit);
    else if (unit?.column) command("probe", { weight: { layer: unit.column - 1, source: -1, unit: unit.unit } });
    else if (edge) command("probe", { weight: { layer: edge.layer, source: edge.source, unit: edge.unit } });
  };
}

/** @returns {Unit | undefined} */
export function hoveredUnit() {
  const at = pointer;
  if (!at) return undefined;
  const column = drawing.columns.findIndex(({ x, width }) => Math.abs(at.x - x) <= width / 2);
  const { ys = [], height = 0 } = drawing.columns[column] ?? {};
  const unit = ys.findIndex((y) => Math.abs(at.y - y) <= height / 2 + 1);
  return unit < 0 ? undefined : { column, unit };
}

function hoveredEdge() {
  if (!pointer || hoveredUnit()) return undefined;
  let nearest;
  let least = 7;
  for (const edge of drawing.edges) {
    const [run, rise] = [edge.xs[1] - edge.xs[0], edge.ys[1] - edge.ys[0]];
    const [across, down] = [pointer.x - edge.xs[0], pointer.y - edge.ys[0]];
    const distance = Math.abs(down * run - across * rise) / Math.hypot(run, rise);
    if (across >= 0 && across <= run && distance < least) [nearest, least] = [edge, distance];
  }
  return nearest;
}

/** @param {Scene} scene @param {Frame} frame */
export function drawNetwork(scene, frame) {
  const on = sheet("network");
  const { pen } = on;
  const { step } = frame;
  const columns = arrange(on, scene, frame);
  const edges = edgesOf(columns, step?.diagram.edges ?? frame.network.weights, step?.diagram.meaning ?? "weight");
  drawing = { columns, edges, stepping: Boolean(step) };
  showLayerControls(scene, frame, columns);
  write(
    "edge-meaning",
    { weight: "Weights", gradient: "Gradients", change: "Changes" }[step?.diagram.meaning ?? "weight"],
  );

  const [unit, edge] = [hoveredUnit(), hoveredEdge()];
  if (step) drawStageEdges(pen, edges, step);
  else {
    // Faint lines cost as much to draw as strong ones, so a large network shows them only when it is paused.
    const shown = frame.playing ? edges.slice(-EDGES_WHILE_PLAYING) : edges;
    for (const each of shown) drawEdge(pen, each, !unit || touches(each, unit) ? 1 : 0.2, columns);
  }
  const probed = edges.find((each) => sameWeight(each, frame.probe?.weight));
  for (const marked of [probed, edge]) if (marked) markEdge(pen, marked);
  if (step) drawArrows(pen, edges, step);

  columns.forEach((column, number) => {
    if (step) drawNumbers(pen, column, number, step);
    else drawMaps(pen, column, frame.network.maps[number], scene, number === columns.length - 1);
    if (column.hidden) label(pen, `+ ${count(column.hidden)} more`, column.x, on.height - 6);
  });
  const size = (/** @type {Column} */ column) => Math.min(12, column.height + 1.5);
  for (const [names, column, side] of /** @type {const} */ ([
    [scene.inputs, columns[0], -1],
    [scene.outputs, columns[columns.length - 1], 1],
  ])) {
    const x = column.x + side * (column.width / 2 + 6);
    const style = { colour: INK, size: size(column), room: side < 0 ? x : on.width - x };
    column.ys.forEach((y, place) => {
      label(pen, names[place], x, y, { ...style, align: side < 0 ? "right" : "left" });
    });
  }
  showTip(scene, frame, unit, edge);
}

/** Every shown weight, the weakest first. @param {Column[]} columns @param {Numbers[]} matrices @param {string} meaning */
function edgesOf(columns, matrices, meaning) {
  const edges = matrices.flatMap((matrix, layer) => {
    const [from, to] = [columns[layer], columns[layer + 1]];
    const largest = matrix.reduce((most, value) => Math.max(most, Math.abs(value)), meaning === "weight" ? 1 : 1e-30);
    return Array.from(matrix, (value, place) => {
      const [source, unit] = [Math.floor(place / to.ys.length), place % to.ys.length];
      const xs = [from.x + from.width / 2, to.x - to.width / 2];
      return {
        layer,
        source,
        unit,
        value,
        strength: Math.abs(value) / largest,
        xs,
        ys: [from.ys[source], to.ys[unit]],
      };
    });
  });
  return edges.sort((one, other) => one.strength - other.strength);
}

/** @param {Weight} one @param {Weight | undefined} other */
const sameWeight = (one, other) => one.layer === other?.layer && one.source === other.source && one.unit === other.unit;

/** @param {Edge} edge @param {Unit} at */
const touches = (edge, { column, unit }) =>
  (edge.layer === column && edge.source === unit) || (edge.layer === column - 1 && edge.unit === unit);

/** @param {Pen} pen @param {Edge} edge @param {number} emphasis @param {Column[]} columns */
function drawEdge(pen, edge, emphasis, columns) {
  const crowded = columns[edge.layer].ys.length * columns[edge.layer + 1].ys.length > 200;
  pen.globalAlpha = emphasis * (crowded ? 0.06 + 0.8 * edge.strength : 0.2 + 0.7 * edge.strength);
  line(pen, edge.xs, edge.ys, edgeColour(edge.value), crowded ? 1 : 0.8 + 2.8 * edge.strength);
  pen.globalAlpha = 1;
}

/** The edges that carry the numbers of the unit in focus. @param {Edge[]} edges @param {Step} step */
const inUse = (edges, step) => edges.filter((edge) => edge.layer === step.diagram.layer && touches(edge, step));

/** @param {number} value */
const edgeColour = (value) => (value === 0 ? RULE : value < 0 ? ORANGE : BLUE);

/** @param {Pen} pen @param {Edge[]} edges @param {Step} step */
function drawStageEdges(pen, edges, step) {
  const { layer, meaning } = step.diagram;
  const used = inUse(edges, step);
  for (const edge of edges) {
    if (meaning === "change") drawEdge(pen, edge, 1, drawing.columns);
    else if (edge.layer === layer) drawEdge(pen, edge, 0.3, drawing.columns);
    else line(pen, edge.xs, edge.ys, "#58657418", 1);
  }
  for (const { xs, ys, value, strength } of used) {
    line(pen, xs, ys, edgeColour(value), used.length > 12 ? 0.6 + 2 * strength : 1.2 + 3 * strength);
  }
}

/** The way that the numbers flow. @param {Pen} pen @param {Edge[]} edges @param {Step} step */
function drawArrows(pen, edges, step) {
  const used = inUse(edges, step);
  const way = step.stages[step.stage].phase === "Backward" ? -1 : 1;
  const along = step.column === step.diagram.layer ? 0.7 : 0.3;
  for (const { xs, ys, value } of used.length > 12 ? [] : used) {
    pen.save();
    pen.translate(xs[0] + along * (xs[1] - xs[0]), ys[0] + along * (ys[1] - ys[0]));
    pen.rotate(Math.atan2(ys[1] - ys[0], xs[1] - xs[0]));
    line(pen, [-5 * way, 6 * way, -5 * way, -5 * way], [-5.5, 0, 5.5, -5.5], "#fff", 2);
    pen.fillStyle = edgeColour(value);
    pen.fill();
    pen.restore();
  }
}

/** @param {Pen} pen @param {Edge} edge */
function markEdge(pen, { xs, ys, value }) {
  line(pen, xs, ys, INK, 6.5);
  line(pen, xs, ys, value === 0 ? "#fff" : css(signed(value < 0 ? -0.8 : 0.6)), 3.5);
}

/** @param {Pen} pen @param {Column} column @param {Int8Array} responses @param {Scene} scene @param {boolean} last */
function drawMaps(pen, { x, ys, width }, responses, scene, last) {
  const cells = responses.length / ys.length;
  const side = Math.sqrt(cells);
  if (!scene.plane.curve) paintResponses(tiles, responses, side, last ? classColour : undefined);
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
        BLUE,
        1.5,
      );
    } else pen.drawImage(tiles, 0, unit * side + 0.5, side, side - 1, left, top, width, width);
    Object.assign(pen, { strokeStyle: QUIET, lineWidth: width > 20 ? 1 : 0.6 });
    pen.strokeRect(left, top, width, width);
  });
}

/** Each unit's value, and under it the gradient once that has come back.
 * @param {Pen} pen @param {Column} column @param {number} number @param {Step} step */
function drawNumbers(pen, { x, ys, width, height }, number, step) {
  const [values, slopes, dropped] = [step.diagram.values, step.diagram.slopes, step.diagram.dropped].map(
    (all) => all[number],
  );
  const largest = Math.max(1, ...(values ?? []).map(Math.abs));
  const both = slopes && height >= 26;
  const size = Math.min(13, both ? height / 2 - 3 : height - 1.5, width / 4.6);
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
    const value = dropped?.[unit] ? "off" : figure(values[unit], 3);
    if (both || !slopes) label(pen, value, x, y + 0.5 - (both ? height / 4 : 0), { size, colour: INK, bold: focus });
    if (slopes)
      label(pen, figure(slopes[unit], 3), x, y + 0.5 + (both ? height / 4 : 0), { size, colour: PURPLE, bold: focus });
  });
}

/** @param {Scene} scene @param {Frame} frame @param {Unit | undefined} unit @param {Edge | undefined} edge */
function showTip(scene, frame, unit, edge) {
  const tip = get("tip");
  tip.hidden = !unit && !edge;
  get("network").style.cursor = tip.hidden ? "" : "pointer";
  if (!pointer || tip.hidden) return;
  /** @param {number} column @param {number} place */
  const name = (column, place) => unitName(scene, frame.widths.length, column, place);
  if (edge) {
    const meaning = frame.step?.diagram.meaning ?? "weight";
    write(
      "tip",
      `${name(edge.layer, edge.source)} → ${name(edge.layer + 1, edge.unit)}: ${meaning} ${figure(edge.value)}`,
    );
  } else if (unit) write("tip", name(unit.column, unit.unit));
  Object.assign(tip.style, { left: `${pointer.x}px`, top: `${pointer.y}px` });
}
