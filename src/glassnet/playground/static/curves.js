// The loss curves, over those of the runs that are pinned.

/** @import {Ticks} from "./chart.js" */
/** @import {Choices, Curves, Frame, Scene} from "./types.js" */
import { axes, clip, dot, label, line, sheet, tickLabel, ticks } from "./chart.js";
import { INK } from "./colours.js";
import { count, figure, get, input, make, refill, tinted, write } from "./dom.js";
import { command, latest } from "./link.js";

/** @typedef {{curves: Curves, choices: Choices, changed: boolean, colour: string}} Pin */

const COLOURS = ["#d55e00", "#009e73", "#cc79a7"];
/** @type {Record<string, string>} */
const WORDS = { hidden: "layers", batch_size: "batch", weight_decay: "decay", optimizer: "", activation: "", loss: "" };

/** @type {Pin[]} */
let pins = [];
/** @type {{frame: Frame, edition: number} | null} */
let shown = null;
let pinAfter = Number.POSITIVE_INFINITY; // The command that pauses a run that is to be pinned.

/** Whether the run on show is the one last pinned, so that a change of setting should start the next. */
export function runWasPinned() {
  /** @param {Curves | undefined} curves */
  const end = (curves) => String([curves?.epochs.at(-1), curves?.train.at(-1)]);
  return pins.length > 0 && end(pins.at(-1)?.curves) === end(shown?.frame.curves);
}

/** @param {Scene} scene @param {Frame} frame @param {() => void} redraw */
export function drawCurves(scene, frame, redraw) {
  if (shown?.edition !== scene.edition) pins = []; // Losses on other rows cannot be compared.
  shown = { frame, edition: scene.edition };
  write("train-loss", figure(frame.curves.train.at(-1)));
  write("test-loss", figure(frame.curves.test?.at(-1)));
  get("log").onchange = redraw;
  get("pin").onclick = () => {
    command("pause");
    pinAfter = latest();
  };
  if (frame.seen >= pinAfter && frame.curves.epochs.length > 1 && !runWasPinned()) {
    pins = pins.slice(1 - COLOURS.length);
    const colour = COLOURS.find((free) => pins.every((pin) => pin.colour !== free)) ?? INK;
    pins.push({ curves: frame.curves, choices: structuredClone(frame.choices), changed: frame.changed, colour });
  }
  if (frame.seen >= pinAfter) pinAfter = Number.POSITIVE_INFINITY;
  showPins(scene, frame, redraw);
  const scaled = scene.targets.length && !scene.classes.length ? ", of the standardised target" : "";
  plot([...pins, { curves: frame.curves, colour: INK }], `by epoch, with dropout off${scaled}`);
}

/** @param {{curves: Curves, colour: string}[]} runs @param {string} note */
function plot(runs, note) {
  const on = sheet("curves");
  const logged = input("log").checked;
  /** @param {number} loss */
  const height = (loss) => (logged ? Math.log10(Math.max(loss, 1e-9)) : loss);
  const heights = runs.flatMap(({ curves }) => [...curves.train, ...(curves.test ?? [])]).map(height);
  const low = logged ? Math.floor(Math.min(...heights)) : 0;
  const high = Math.max(...heights.map((value) => value + 0.05 * (value - low)), low + (logged ? 1 : 1e-9));
  const last = Math.max(1, ...runs.map(({ curves }) => curves.epochs.at(-1) ?? 0));
  /** @type {Ticks} */
  const marks = logged ? ticks(low, high, 5, 1).map(([power]) => [power, tickLabel(10 ** power)]) : ticks(low, high, 5);
  const { box, x, y } = axes(on, { low: 0, high: last, ticks: ticks(0, last, 7, 1) }, { low, high, ticks: marks });
  label(on.pen, note, box.right, box.top + 2, { align: "right" });
  clip(on.pen, box, 4);
  for (const { curves, colour } of runs) {
    for (const losses of [curves.train, curves.test]) {
      if (!losses) continue;
      const [xs, ys] = [curves.epochs.map(x), losses.map((loss) => y(height(loss)))];
      const test = losses === curves.test;
      const own = colour === INK && runWasPinned();
      if (!own) line(on.pen, xs, ys, colour, test ? 2 : 1.4, test ? [] : [4, 3]);
      dot(on.pen, xs[xs.length - 1], ys[ys.length - 1], 3, colour);
    }
  }
}

/** Each pinned run is named by the settings in which the runs on show differ.
 * @param {Scene} scene @param {Frame} frame @param {() => void} redraw */
function showPins(scene, frame, redraw) {
  const differing = Object.keys(frame.choices).filter(
    (key) => key !== "stop_at" && pins.some((pin) => String(pin.choices[key]) !== String(frame.choices[key])),
  );
  /** @param {Pin} pin */
  const describe = ({ choices, curves, changed }) => {
    const value = (/** @type {string} */ key) =>
      key === "loss" ? scene.losses[choices.loss] : String(choices[key]) || "none";
    const name = differing.map((key) => `${WORDS[key] ?? key} ${value(key)}`.trim()).join(", ");
    const result = `${curves.test ? "test" : "training"} ${figure((curves.test ?? curves.train).at(-1))}`;
    const next = name || (runWasPinned() ? "now change a setting, and play" : "the same settings");
    return `Pinned: ${next}${changed ? " (changed on the way)" : ""} · ${result} at epoch ${count(Math.floor(curves.epochs.at(-1) ?? 0))}`;
  };
  const texts = pins.map(describe);
  refill(get("pins"), [texts, pins.map((pin) => pin.colour)], () =>
    pins.map((pin, place) => {
      const onclick = () => {
        pins = pins.filter((other) => other !== pin);
        redraw();
      };
      const swatch = tinted(make("i", { className: "line" }), pin.colour);
      const text = make("span", { title: texts[place] }, texts[place]);
      return make("li", {}, swatch, text, make("button", { onclick, ariaLabel: "Unpin this run" }, "✕"));
    }),
  );
}
