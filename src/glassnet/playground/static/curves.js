// The loss curves, over those of the runs that are pinned.

/** @import {Ticks} from "./chart.js" */
/** @import {Curves, Frame, Pin, Scene} from "./types.js" */
import { axes, clip, dot, label, line, sheet, tickLabel, ticks } from "./chart.js";
import { INK } from "./colours.js";
import { count, figure, get, input, make, refill, tinted, write } from "./dom.js";
import { command } from "./link.js";

/** @typedef {{curves: Curves, colour: string, name: string, changes: number[], pin?: Pin}} Drawn */

const COLOURS = ["#d55e00", "#009e73", "#cc79a7", "#0072b2", "#e69f00", "#56b4e9"];

/** @param {Scene} scene @param {Frame} frame @param {Pin[]} pins @param {() => void} redraw */
export function drawCurves(scene, frame, pins, redraw) {
  write("train-loss", figure(frame.curves.train.at(-1)));
  write("test-loss", figure(frame.curves.test?.at(-1)));
  get("log").onchange = redraw;
  /** @type {Drawn[]} */
  const runs = pins.map((pin, place) => ({
    curves: pin.curves,
    colour: COLOURS[pin.colour],
    pin,
    ...frame.legend[place],
  }));
  if (!frame.pinned) runs.push({ curves: frame.curves, colour: INK, ...frame.legend[pins.length] });
  showLegend(runs.length > 1 || frame.pinned || runs[0].name ? runs : [], frame.pinned);
  const scaled = scene.targets.length && !scene.classes.length ? ", of the standardised target" : "";
  plot(runs, `by epoch, with dropout off${scaled}`);
}

/** @param {Drawn[]} runs @param {string} note */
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
  label(on.pen, note, box.right, box.top + 2, { align: "right", room: box.right - box.left });
  clip(on.pen, box, 4);
  for (const { curves, colour, changes } of runs) {
    for (const epoch of changes) line(on.pen, [x(epoch), x(epoch)], [box.top + 10, box.bottom], colour, 1, [1, 3]);
    for (const losses of [curves.train, curves.test]) {
      if (!losses) continue;
      const [xs, ys] = [Array.from(curves.epochs, x), Array.from(losses, (loss) => y(height(loss)))];
      const test = losses === curves.test;
      line(on.pen, xs, ys, colour, test ? 2 : 1.4, test ? [] : [4, 3]);
      dot(on.pen, xs[xs.length - 1], ys[ys.length - 1], 3, colour);
    }
  }
}

/** Each curve is named by the settings that it ran, where those differ. @param {Drawn[]} runs @param {boolean} pinned */
function showLegend(runs, pinned) {
  const texts = runs.map(({ curves, name, pin }) => {
    if (!pin) return `Now: ${name || "the same settings"}`;
    const result = `${curves.test ? "test" : "training"} ${figure((curves.test ?? curves.train).at(-1))}`;
    const unnamed = pinned ? "now change a setting, and play" : "the same settings";
    return `Pinned: ${name || unnamed} · ${result} at epoch ${count(Math.floor(curves.epochs.at(-1) ?? 0))}`;
  });
  refill(get("pins"), [texts, runs.map((run) => run.colour)], () =>
    runs.map(({ colour, pin }, place) => {
      const onclick = () => command("unpin", { colour: pin?.colour });
      const unpin = pin ? make("button", { onclick, ariaLabel: "Unpin this run" }, "✕") : "";
      return make("li", {}, tinted(make("i", { className: "line" }), colour), make("span", {}, texts[place]), unpin);
    }),
  );
}
