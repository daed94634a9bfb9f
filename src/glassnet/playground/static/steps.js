// The step-through: its timeline, and each stage's formula worked out with the real numbers.

/** @import {Frame, Line, Scene, Step} from "./types.js" */
import { drawBend } from "./chart.js";
import { PURPLE } from "./colours.js";
import { button, count, fill, get, input, make, offer, refill, select, write } from "./dom.js";
import { drawRow } from "./gallery.js";
import { command } from "./link.js";
import { matrix, worked } from "./worked.js";

/** @type {Record<string, string[]>} What each kind of stage is called on the timeline: a sign, or if there is room a word. */
const SIGNS = {
  inputs: ["x", "inputs"],
  weighted_sum: ["Σ", "sums"],
  activation: ["f", "bend"],
  batch_statistics: ["μ", "mean"],
  normalise: ["n", "norm"],
  dropout: ["∅", "drop"],
  probabilities: ["p", "chances"],
  loss: ["L", "loss"],
  score_gradients: ["δ", "outputs"],
  weight_gradients: ["∂w", "weights"],
  pass_back: ["Σ", "sums"],
  dropout_back: ["∅", "drop"],
  activation_back: ["f′", "slope"],
  norm_gradients: ["∂g", "gain"],
  norm_back: ["n′", "norm"],
  update: ["Δw", "step"],
  outcome: ["✓", "done"],
};

export function connectSteps() {
  get("back").onclick = () => command("step", { by: -1 });
  get("batch-row").onchange = () => command("step", { row: Number(select("batch-row").value) });
  get("any-row").onchange = () => command("step", { row: Number(input("any-row").value) });
}

/** @param {Step} step */
export function showRowChoice({ batch, row, answer, side }) {
  /** @type {[number, string][]} */
  const rows = batch.map(([number, truth]) => [number, `${count(number)} · ${truth}`]);
  if (side !== "batch") rows.unshift([row, `(${side} row) ${answer}`]);
  offer("batch-row", rows, row);
  fill(input("any-row"), row);
}

/** @param {Scene} scene @param {Frame} frame @param {Step} step */
export function showStep(scene, frame, step) {
  const { phase, kind, title } = step.stages[step.stage];
  const { telling } = step;
  button("back").disabled = step.stage === 0;
  showNext(kind, frame.epoch * frame.batches + frame.batch);
  refill(get("timeline"), [step.stages, step.stage], () => timeline(step));

  get("telling-card").dataset.phase = phase;
  if (get("stage-title").textContent !== title) get("telling").scrollTop = 0;
  write("phase", phase);
  write("stage-title", title);
  write("stage-count", `${step.stage + 1} of ${step.stages.length}`);
  write("stage-text", telling.text);
  refill(get("formula"), telling.formula, () => typeset(telling.formula));
  get("formula").classList.toggle("long", telling.formula.length > 34);
  get("bend-plot").hidden = !telling.curve && !telling.picture;
  if (telling.picture) drawRow("bend", telling.picture);
  if (telling.curve) drawBend("bend", telling.curve, { colour: phase === "Forward" ? "#00795a" : PURPLE });
  const weight = frame.probe && Object.values(frame.probe.weight).join();
  /** @param {Line} line */
  const isChosen = (line) => line.unit === step.unit || line.weight?.join() === weight;
  refill(get("worked"), [telling, step.unit, weight], () => worked(telling, step.column, isChosen, phase !== "Update"));
  get("worked").classList.toggle("wide", telling.head.length > 4);
  const { layer, meaning, edges } = step.diagram;
  const gradients = meaning === "gradient" && layer !== null ? Array.from(edges[layer]) : [];
  refill(get("matrix"), [gradients, weight], () => (layer === null ? [] : matrix(scene, frame, layer, gradients)));
  write("remarks", telling.remarks.join(" "));
  get("code").hidden = !telling.code;
  write("code-name", `The code that runs: ${telling.code?.name}`);
  write("code-text", telling.code?.text ?? "");
}

/** @param {string} kind @param {number} batches */
function showNext(kind, batches) {
  const { does, text, details } = {
    update: { does: "apply", text: "Apply update", details: { batches } },
    outcome: { does: "next_batch", text: "Next batch", details: {} },
  }[kind] ?? { does: "step", text: "Next →", details: { by: 1 } };
  get("next").dataset.does = does;
  write("next", text);
  get("next").onclick = (event) => {
    // The second half of a double click was meant for the stage before.
    if (does === "step" || event.detail < 2) command(does, details);
  };
}

/** @param {Step} step */
function timeline({ stages, stage: current }) {
  return [...new Set(stages.map(({ phase }) => phase))].map((name) => {
    const buttons = stages.flatMap(({ phase, kind, title }, to) => {
      const state = { className: to < current ? "done" : "", ariaCurrent: to === current ? "step" : null };
      const properties = { ...state, title, ariaLabel: title, onclick: () => command("step", { to }) };
      return phase === name
        ? [make("button", properties, stages.length > 30 ? "" : SIGNS[kind][Number(stages.length < 9)])]
        : [];
    });
    const group = make("div", {}, name, make("div", {}, ...buttons));
    group.dataset.phase = name;
    group.style.flex = String(buttons.length);
    return group;
  });
}

/** `_{i}` becomes a subscript, and `^{2}` a superscript. @param {string} formula */
function typeset(formula) {
  return formula
    .split(/([_^]\{[^}]*\})/)
    .map((part, place) => (place % 2 ? make(part[0] === "_" ? "sub" : "sup", {}, part.slice(2, -1)) : part));
}
