// Drawing points on the map, by pointer or by keyboard.

/** @import {Box, Pen} from "./chart.js" */
/** @import {Scene} from "./types.js" */
import { dot } from "./chart.js";
import { css, INK, ownColour } from "./colours.js";
import { get, make, refill, tinted } from "./dom.js";
import { command } from "./link.js";

/** @type {Record<string, number[]>} */
const MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const GAP = 0.03; // Between the points of a stroke, as a share of the map.

let [chosenPen, cursor, active, stroking] = [0, [0.5, 0.5], false, false];
let redraw = () => {};

/** @param {() => void} onChange */
export function connectDrawing(onChange) {
  redraw = onChange;
  get("map").onfocus = get("map").onblur = onChange;
}

/** @param {Scene} scene */
export function showPens(scene) {
  active = scene.source.key === "drawn";
  for (const control of document.querySelectorAll(".needs-data"))
    control.toggleAttribute("disabled", scene.source.blank);
  document.body.classList.toggle("blank", scene.source.blank);
  get("map").classList.toggle("drawing", active);
  if (!active) return;
  refill(get("pens"), chosenPen, () => [
    ...scene.pens.map((name, pen) => {
      const onclick = () => {
        chosenPen = pen;
        redraw();
      };
      const properties = { onclick, ariaLabel: `Draw class ${name}`, ariaPressed: String(pen === chosenPen) };
      return tinted(make("button", properties, name), css(ownColour(pen)));
    }),
    make("button", { onclick: () => command("clear") }, "Clear"),
  ]);
}

/** @param {Scene} scene @param {number[]} shares */
function valuesAt({ plane: { across } }, shares) {
  return shares.map((share) => across.low + share * (across.high - across.low));
}

/** Listen for strokes, and draw the keyboard's cursor. @param {Pen} pen @param {Scene} scene @param {Box} box */
export function drawSketch(pen, scene, box) {
  const map = get("map");
  const [width, height] = [box.right - box.left, box.bottom - box.top];
  /** @param {number[]} place @param {boolean} continuing Whether it is part of a stroke that has begun. */
  function add(place, continuing = false) {
    if (!active || place.some((share) => share < 0 || share > 1)) return;
    cursor = place;
    const [x, y] = valuesAt(scene, place);
    command("draw", { x, y, pen: chosenPen, continuing: continuing && stroking });
    stroking = true;
  }
  map.onpointerdown = map.onpointermove = (event) => {
    const place = [(event.offsetX - box.left) / width, (box.bottom - event.offsetY) / height];
    const moved = Math.hypot(place[0] - cursor[0], place[1] - cursor[1]) > GAP;
    if (event.buttons !== 1 || event.type === "pointerdown") stroking = false;
    if (event.buttons === 1 && (event.type === "pointerdown" || moved)) add(place, true);
  };
  map.onkeydown = (event) => {
    const move = MOVES[event.key];
    if (!active || !(move || event.key === "Enter")) return;
    event.preventDefault();
    if (move) cursor = cursor.map((share, axis) => Math.max(0, Math.min(share + 0.05 * move[axis], 1)));
    else add(cursor);
    redraw();
  };
  if (active && map.matches(":focus-visible")) {
    dot(pen, box.left + cursor[0] * width, box.bottom - cursor[1] * height, 8, "#0000", INK, 2);
  }
}
