// The tables in which a stage's formula is worked out.

/** @import {Frame, Line, Scene, Telling} from "./types.js" */
import { css, signed } from "./colours.js";
import { make, workedFigure } from "./dom.js";
import { sameWeight } from "./edges.js";
import { unitName } from "./layout.js";
import { command } from "./link.js";

/** @param {string[]} names */
const heading = (names) =>
  make("thead", {}, make("tr", {}, ...names.map((name) => make("th", { scope: "col", title: name }, name))));

/** @param {Telling} telling @param {number} column @param {(line: Line) => boolean} isChosen @param {boolean} bars */
export function worked({ caption, head, lines, total }, column, isChosen, bars) {
  const largest = Math.max(1e-30, ...lines.map(({ cells }) => Math.abs(Number(cells.at(-1)) || 0)));
  const rows = lines.map((line) => {
    const cells = line.cells.map((cell) =>
      make("td", { title: String(cell) }, typeof cell === "string" ? cell : workedFigure(cell, bars ? 4 : 6)),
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
      make("td", { colSpan: 2, title: String(total[1]) }, workedFigure(total[1], bars ? 4 : 6)),
    );
  return [
    caption ? make("caption", {}, caption) : "",
    head.some(Boolean) ? heading(head) : "",
    make("tbody", {}, ...rows),
    sum ? make("tfoot", {}, sum) : "",
  ];
}

/** The gradients of a whole layer, if it is small enough to print.
 * @param {Scene} scene @param {Frame} frame @param {number} layer @param {number[]} gradients */
export function matrix(scene, { widths, probe }, layer, gradients) {
  const [sources, units] = widths.slice(layer);
  if (!gradients.length || sources > 16 || units > 8) return [];
  /** @param {number} column @param {number} unit */
  const name = (column, unit) => unitName(scene, widths.length, column, unit).replace(/^unit /, "");
  const largest = Math.max(1e-30, ...gradients.map(Math.abs));
  const rows = Array.from({ length: sources }, (_, source) => {
    const cells = gradients.slice(source * units, (source + 1) * units).map((value, unit) => {
      const text =
        units > 4 && Math.abs(value) < 1
          ? value
              .toFixed(3)
              .replace("-", "−")
              .replace(/^−?0\.000$/, value ? "≈0" : "0")
          : workedFigure(value, units > 4 ? 2 : 4);
      const cell = make(
        "td",
        { title: String(value), onclick: () => command("probe", { weight: { layer, source, unit } }) },
        text,
      );
      cell.style.background = css(signed((0.5 * value) / largest));
      cell.classList.toggle("chosen", sameWeight({ layer, source, unit }, probe?.weight));
      return cell;
    });
    return make("tr", {}, make("th", { scope: "row" }, name(layer, source)), ...cells);
  });
  const names = Array.from({ length: units }, (_, unit) => name(layer + 1, unit));
  return [
    make("caption", {}, "And so for every weight of this layer"),
    heading(["", ...names]),
    make("tbody", {}, ...rows),
  ];
}
