// Drawing points on the map, by pointer or by keyboard.

/** @import {Box, Pen} from "./chart.js" */
/** @import {Scene} from "./types.js" */
import { dot } from "./chart.js";
import { classColour, css, INK } from "./colours.js";
import { get, make, refill, tinted } from "./dom.js";
import { showProblem } from "./files.js";
import { command } from "./link.js";

/** @type {Record<string, number[]>} */
const MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const GAP = 0.03; // Between the points of a stroke, as a share of the map.

/** @type {number[][] | null} Each point's x, y and pen. It is null until the server has shown the first drawing. */
let points = null;
let [chosenPen, cursor, active] = [0, [0.5, 0.5], false];
let redraw = () => {};

/** A network cannot be trained on no rows, so the server is told only of the first new point. */
export const isBlank = () => active && points?.length === 0;

/** @param {() => void} onChange */
export function connectDrawing(onChange) {
  redraw = onChange;
  get("map").onfocus = get("map").onblur = onChange;
}

/** @param {Scene} scene */
export function showPens(scene) {
  const { plane } = scene;
  active = scene.source.key === "drawn";
  for (const control of document.querySelectorAll(".needs-data")) control.toggleAttribute("disabled", isBlank());
  document.body.classList.toggle("blank", isBlank());
  get("map").classList.toggle("drawing", active);
  if (!active) return;
  points ??= Array.from(plane.answers, (pen, row) => [...valuesAt(scene, [plane.x[row], plane.y[row]]), pen]);
  refill(get("pens"), chosenPen, () => [
    ...scene.pens.map((name, pen) => {
      const onclick = () => {
        chosenPen = pen;
        redraw();
      };
      const properties = { onclick, ariaLabel: `Draw class ${name}`, ariaPressed: String(pen === chosenPen) };
      return tinted(make("button", properties, name), css(classColour(pen)));
    }),
    make("button", { onclick: clear }, "Clear"),
  ]);
}

function clear() {
  points = [];
  command("watch");
  command("reset");
}

/** @param {Scene} scene @param {number[]} shares */
function valuesAt({ plane: { across } }, shares) {
  return shares.map((share) => across.low + share * (across.high - across.low));
}

/** Listen for strokes, and draw the keyboard's cursor. @param {Pen} pen @param {Scene} scene @param {Box} box */
export function drawSketch(pen, scene, box) {
  const map = get("map");
  const [width, height] = [box.right - box.left, box.bottom - box.top];
  /** @param {number[]} place */
  function add(place) {
    if (!active || !points || place.some((share) => share < 0 || share > 1)) return;
    if (points.length >= scene.limits.points) return showProblem("The drawing is full. Clear it to draw again.");
    cursor = place;
    points.push([...valuesAt(scene, place), chosenPen]);
    command("data", { points });
  }
  map.onpointerdown = map.onpointermove = (event) => {
    const place = [(event.offsetX - box.left) / width, (box.bottom - event.offsetY) / height];
    const moved = Math.hypot(place[0] - cursor[0], place[1] - cursor[1]) > GAP;
    if (event.buttons === 1 && (event.type === "pointerdown" || moved)) add(place);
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
