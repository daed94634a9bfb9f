// Where the diagram's units are, and the controls that stand over its columns.

/** @import {Pen} from "./chart.js" */
/** @import {Frame, Scene} from "./types.js" */
import { widest } from "./chart.js";
import { choose } from "./controls.js";
import { button, distinct, fill, get, make, refill, several, write } from "./dom.js";

/** @typedef {{x: number, ys: number[], width: number, height: number, hidden: number}} Column */

/** @param {Scene} scene @param {number} columns @param {number} column @param {number} unit */
export function unitName(scene, columns, column, unit) {
  if (column === 0) return scene.inputs[unit];
  return column === columns - 1 ? scene.outputs[unit] : `unit ${column}.${unit + 1}`;
}

/**
 * @param {{pen: Pen, width: number, height: number}} on
 * @param {Scene} scene
 * @param {Frame} frame
 * @returns {Column[]}
 */
export function arrange({ pen, width, height }, scene, frame) {
  const [left, right] = [scene.inputs, distinct(scene.outputs)].map(
    (names) => 8 + Math.min(widest(pen, names.slice(0, scene.limits.shown), 12), 0.19 * width),
  );
  const gaps = frame.widths.length - 1;
  const few = Math.max(...frame.widths) <= 5;
  const largest = Math.min(
    frame.step ? (few ? 76 : 62) : few ? 58 : 46,
    ((frame.step ? (gaps > 4 ? 0.86 : 0.7) : 0.5) * (width - left - right)) / (gaps + 1),
  );
  const span = Math.min(width - left - right - largest - 4, 360 * gaps);
  const start = left + (width - left - right - span) / 2;
  return frame.widths.map((units, column) => {
    const shown = Math.min(units, scene.limits.shown);
    const room = height - (units > shown ? 16 : 4);
    const pitch = Math.min(room / shown, few ? 100 : 74);
    const tall = Math.min(pitch - Math.max(1.5, 0.12 * pitch), frame.step ? 0.62 * largest : largest);
    return {
      x: start + (span * column) / gaps,
      ys: Array.from({ length: shown }, (_, unit) => 2 + room / 2 + pitch * (unit - (shown - 1) / 2)),
      width: frame.step ? largest : tall,
      height: tall,
      hidden: units - shown,
    };
  });
}

/** @param {Scene} scene @param {Frame} frame @param {Column[]} columns */
export function showLayerControls({ limits }, frame, columns) {
  const { hidden } = frame.choices;
  /** Each click builds on the last, even before the server has answered it. @param {number[]} widths */
  const change = (widths) => {
    hidden.splice(0, hidden.length, ...widths);
    choose({ hidden });
  };
  write("layer-count", several(hidden.length, "hidden layer"));
  button("fewer-layers").disabled = hidden.length === 0;
  button("more-layers").disabled = hidden.length >= limits.layers;
  button("fewer-layers").onclick = () => change(hidden.slice(0, -1));
  button("more-layers").onclick = () => change([...hidden, hidden.at(-1) ?? 4].slice(0, limits.layers));

  const holder = get("columns");
  refill(holder, hidden.length, () => [make("span"), ...hidden.map((_, layer) => resizer(layer + 1)), make("span")]);
  holder.classList.toggle("crowded", columns[1].x - columns[0].x < 84);
  columns.forEach(({ x }, column) => {
    const control = /** @type {HTMLElement} */ (holder.children[column]);
    control.style.left = `${Math.max(x, 30)}px`;
    const [field, [fewer, more]] = [control.querySelector("input"), control.querySelectorAll("button")];
    if (!field) {
      const text = several(frame.widths[column], column ? "output" : "input");
      if (control.textContent !== text) control.textContent = text;
      return;
    }
    /** @param {number} width */
    const resize = (width) => change(hidden.with(column - 1, Math.max(1, Math.min(Math.round(width), limits.units))));
    fill(field, hidden[column - 1]);
    field.max = String(limits.units);
    field.onchange = () => resize(Number(field.value));
    fewer.onclick = () => resize(hidden[column - 1] - 1);
    more.onclick = () => resize(hidden[column - 1] + 1);
  });
}

/** @param {number} layer */
function resizer(layer) {
  return make(
    "div",
    { className: "stepper" },
    make("button", { ariaLabel: `Fewer units in layer ${layer}` }, "−"),
    make("input", { type: "number", min: "1", ariaLabel: `Units in layer ${layer}`, title: `Units in layer ${layer}` }),
    make("button", { ariaLabel: `More units in layer ${layer}` }, "+"),
  );
}
