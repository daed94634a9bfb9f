// One weight: its gradient by backpropagation beside the finite difference, and the loss along it.

/** @import {Frame, Probe, Scene} from "./types.js" */
import { drawBend, label } from "./chart.js";
import { INK, PURPLE } from "./colours.js";
import { ABOUT_ZERO, figure, get, offer, select, workedFigure, write } from "./dom.js";
import { unitName } from "./layout.js";
import { command } from "./link.js";

export function connectProbe() {
  get("inspect").onclick = () => command("probe", { weight: { layer: 0, source: 0, unit: 0 } });
  get("close-probe").onclick = () => command("probe", { weight: null });
  const chosen = (/** @type {string} */ part) => Number(select(`probe-${part}`).value);
  get("probe-layer").onchange = () => command("probe", { weight: { layer: chosen("layer"), source: 0, unit: 0 } });
  get("probe-source").onchange = get("probe-unit").onchange = () =>
    command("probe", { weight: { layer: chosen("layer"), source: chosen("source"), unit: chosen("unit") } });
}

/** When the inspector opens or closes, the keyboard's place goes with it.
 * @param {Element | null} focused @param {string} mode */
export function moveFocus(focused, mode) {
  if (mode === "watch" && focused?.closest("#probe-card")) get("inspect").focus();
  if (mode === "probe") get("probe-card").scrollIntoView({ block: "nearest" });
  if (mode === "probe" && focused === get("inspect")) get("probe-layer").focus();
}

/** The menus by which the keyboard reaches any weight. @param {Scene} scene @param {Frame} frame @param {Probe} probe */
export function showProbeMenus(scene, { widths, biased }, { weight }) {
  /** @param {number} column @returns {[number, string][]} */
  const units = (column) =>
    Array.from({ length: widths[column] }, (_, unit) => [unit, unitName(scene, widths.length, column, unit)]);
  const last = widths.length - 2;
  offer(
    "probe-layer",
    widths.slice(1).map((_, layer) => [layer, layer === last ? "output" : `layer ${layer + 1}`]),
    weight.layer,
  );
  offer("probe-source", units(weight.layer).concat(biased ? [[-1, "its bias"]] : []), weight.source);
  offer("probe-unit", units(weight.layer + 1), weight.unit);
}

/** @param {Probe} probe */
export function drawProbe({ along, losses, value, backprop, numerical, step, nearby, agree, whose, advice }) {
  write("probe-whose", `The gradient of ${whose}:`);
  write("backprop", workedFigure(backprop, 6));
  write("numerical", workedFigure(numerical, 6));
  write("above", nearby[0].toPrecision(12));
  write("below", nearby[1].toPrecision(12));
  write("small-step", step.toFixed(-Math.round(Math.log10(step))));
  get("agree").classList.toggle("unequal", !agree);
  write("agree", agree ? "=" : "≠");
  write("advice", advice);

  const bend = { along, heights: losses, x: value, y: losses[(losses.length - 1) / 2], slope: backprop };
  const { pen, box, x, y } = drawBend("along", bend, {
    across: `this weight (now ${figure(value)})`,
    up: "loss",
    colour: PURPLE,
  });
  if (Math.abs(backprop) < ABOUT_ZERO) return;
  const [downhill, above] = [backprop > 0 ? -1 : 1, y > box.top + 24];
  const style = { colour: INK, bold: true, align: /** @type {CanvasTextAlign} */ (downhill < 0 ? "right" : "left") };
  const place = Math.min(
    Math.max(x + 6 * downhill, downhill < 0 ? box.left + 62 : 0),
    box.right - (downhill < 0 ? 0 : 62),
  );
  label(pen, downhill < 0 ? "← downhill" : "downhill →", place, above ? y - 13 : box.bottom - 9, style);
}
