// The step-through: its timeline, and each stage's formula worked out with the real numbers.

/** @import {Frame, Line, Step, Telling} from "./types.js" */
import { drawBend } from "./chart.js";
import { css, PURPLE, signed } from "./colours.js";
import { button, count, figure, get, input, make, offer, refill, select, write } from "./dom.js";
import { command } from "./link.js";

/** @type {Record<string, string>} */
const SIGNS = {
  inputs: "x",
  weighted_sum: "Σ",
  activation: "f",
  dropout: "drop",
  probabilities: "p",
  loss: "L",
  score_gradients: "δ",
  weight_gradients: "∂w",
  pass_back: "Σ",
  dropout_back: "drop",
  activation_back: "f′",
  update: "Δw",
};

export function connectSteps() {
  get("back").onclick = () => command("step", { by: -1 });
  get("next").onclick = () => (get("next").dataset.last ? command("batch") : command("step", { by: 1 }));
  get("batch-row").onchange = () => command("step", { row: Number(select("batch-row").value) });
  get("any-row").onchange = () => command("step", { row: Number(input("any-row").value) });
}

/** @param {Step} step */
export function showRowChoice({ batch, row, answer, side }) {
  /** @type {[number, string][]} */
  const rows = batch.map(([number, truth]) => [number, `${count(number)} · ${truth}`]);
  if (side !== "batch") rows.unshift([row, `(${side} row) ${answer}`]);
  offer("batch-row", rows, row);
  input("any-row").value = String(row);
}

/** @param {Frame} frame @param {Step} step */
export function showStep(frame, step) {
  const { phase, title } = step.stages[step.stage];
  const { telling } = step;
  const last = step.stage === step.stages.length - 1;
  button("back").disabled = step.stage === 0;
  get("next").dataset.last = last ? "yes" : "";
  write("next", last ? "Apply update" : "Next →");
  refill(get("timeline"), [step.stages, step.stage], () => timeline(step));

  get("telling-card").dataset.phase = phase;
  if (get("stage-title").textContent !== title) get("telling").scrollTop = 0;
  write("phase", phase);
  write("stage-title", title);
  write("stage-count", `${step.stage + 1} of ${step.stages.length}`);
  write("stage-text", telling.text);
  refill(get("formula"), telling.formula, () => typeset(telling.formula));
  get("formula").classList.toggle("long", telling.formula.length > 34);
  get("bend-plot").hidden = !telling.curve;
  if (telling.curve) drawBend("bend", telling.curve, { colour: phase === "Forward" ? "#00795a" : PURPLE });
  const weight = frame.probe && Object.values(frame.probe.weight).join();
  /** @param {Line} line */
  const isChosen = (line) => line.unit === step.unit || line.weight?.join() === weight;
  refill(get("worked"), [telling, step.unit, weight], () => worked(telling, step.column, isChosen, !last));
  write("remarks", telling.remarks.join(" "));
  get("code").hidden = !telling.code;
  write("code-name", `The code that runs: ${telling.code?.name}`);
  write("code-text", telling.code?.text ?? "");
}

/** @param {Step} step */
function timeline({ stages, stage: current }) {
  return [...new Set(stages.map(({ phase }) => phase))].map((name) => {
    const buttons = stages.flatMap(({ phase, kind, title }, to) => {
      const state = { className: to < current ? "done" : "", ariaCurrent: to === current ? "step" : null };
      const properties = { ...state, title, ariaLabel: title, onclick: () => command("step", { to }) };
      return phase === name
        ? [make("button", properties, stages.length > 30 ? "" : SIGNS[kind].slice(0, stages.length > 18 ? 2 : 4))]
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

/** @param {Telling} telling @param {number} column @param {(line: Line) => boolean} isChosen @param {boolean} bars */
function worked({ caption, head, lines, total }, column, isChosen, bars) {
  const largest = Math.max(1e-30, ...lines.map(({ cells }) => Math.abs(Number(cells.at(-1)))));
  const rows = lines.map((line) => {
    const cells = line.cells.map((cell) =>
      make("td", { title: String(cell) }, typeof cell === "string" ? cell : figure(cell, bars ? 4 : 6)),
    );
    const share = bars ? Number(line.cells.at(-1)) / largest : 0;
    cells.at(-1)?.style.setProperty("--share", `${100 * Math.abs(share)}%`);
    cells.at(-1)?.style.setProperty("--bar", css(signed(0.3 * Math.sign(share))));
    const pickable = line.unit !== null || line.weight !== null;
    const name = make(
      "th",
      { scope: "row", title: line.label },
      pickable ? make("button", {}, line.label) : line.label,
    );
    const row = make("tr", { className: pickable ? "pickable" : "" }, name, ...cells);
    row.classList.toggle("chosen", isChosen(line));
    if (line.weight) {
      const [layer, source, unit] = line.weight;
      row.onclick = () => command("probe", { weight: { layer, source, unit } });
    } else if (pickable) row.onclick = () => command("unit", { column, unit: line.unit });
    return row;
  });
  const sum =
    total &&
    make(
      "tr",
      {},
      make("th", { colSpan: head.length - 2 }, total[0]),
      make("td", { colSpan: 2, title: String(total[1]) }, figure(total[1], bars ? 4 : 6)),
    );
  return [
    caption ? make("caption", {}, caption) : "",
    make("thead", {}, make("tr", {}, ...head.map((text) => make("th", { scope: "col" }, text)))),
    make("tbody", {}, ...rows),
    sum ? make("tfoot", {}, sum) : "",
  ];
}
