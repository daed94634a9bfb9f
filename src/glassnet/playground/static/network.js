// The diagram of the network, and what pointing at it does.

/** @import {Edge, Unit} from "./edges.js" */
/** @import {Column} from "./layout.js" */
/** @import {Frame, Scene} from "./types.js" */
import { label, sheet } from "./chart.js";
import { INK } from "./colours.js";
import { count, distinct, figure, get, write } from "./dom.js";
import {
  annotateEdges,
  drawEdge,
  drawStageEdges,
  edgesOf,
  markEdge,
  nearestEdge,
  sameWeight,
  touches,
} from "./edges.js";
import { arrange, showLayerControls, unitName } from "./layout.js";
import { command } from "./link.js";
import { drawMaps, drawNumbers } from "./units.js";

const EDGES_WHILE_PLAYING = 1000;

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

const hoveredEdge = () => (pointer && !hoveredUnit() ? nearestEdge(drawing.edges, pointer) : undefined);

/** @param {Scene} scene @param {Frame} frame */
export function drawNetwork(scene, frame) {
  const on = sheet("network");
  const { pen } = on;
  const { step } = frame;
  const meaning = step?.diagram.meaning ?? "weight";
  const columns = arrange(on, scene, frame);
  const edges = edgesOf(columns, step?.diagram.edges ?? frame.network.weights, meaning === "weight" ? 1 : 1e-30);
  drawing = { columns, edges, stepping: Boolean(step) };
  showLayerControls(scene, frame, columns);
  write("edge-meaning", { weight: "Weights", gradient: "Gradients", change: "Changes" }[meaning]);

  const [unit, edge] = [hoveredUnit(), hoveredEdge()];
  if (step) drawStageEdges(pen, edges, step);
  else {
    // Faint lines cost as much to draw as strong ones, so a large network shows them only when it is paused.
    const shown = frame.playing ? edges.slice(-EDGES_WHILE_PLAYING) : edges;
    for (const each of shown) drawEdge(pen, each, !unit || touches(each, unit) ? 1 : 0.2);
  }
  const probed = edges.find((each) => sameWeight(each, frame.probe?.weight));
  for (const marked of [probed, edge]) if (marked) markEdge(pen, marked);
  if (step) annotateEdges(pen, edges, step);

  columns.forEach((column, number) => {
    if (step) drawNumbers(pen, column, number, step);
    else drawMaps(pen, column, frame.network.maps[number], scene, number === columns.length - 1);
    if (column.hidden) label(pen, `+ ${count(column.hidden)} more`, column.x, on.height - 6);
  });
  const size = (/** @type {Column} */ column) => Math.min(12, column.height + 1.5);
  for (const [names, column, side] of /** @type {const} */ ([
    [scene.inputs, columns[0], -1],
    [distinct(scene.outputs), columns[columns.length - 1], 1],
  ])) {
    const x = column.x + side * (column.width / 2 + 6);
    const style = { colour: INK, size: size(column), room: side < 0 ? x : on.width - x };
    column.ys.forEach((y, place) => {
      label(pen, names[place], x, y, { ...style, align: side < 0 ? "right" : "left" });
    });
  }
  showTip(scene, frame, unit, edge);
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
