// The predictions over two columns, with the rows on top.

/** @import {Box, Pen, Ticks} from "./chart.js" */
/** @import {Axis, Frame, Plane, Scene} from "./types.js" */
import { axes, clip, dot, label, line, sheet, tickLabel, ticks } from "./chart.js";
import { classColour, css, INK, NEGATIVE, POSITIVE, paint, paintResponses, QUIET, signed } from "./colours.js";
import { count, get, make, offer, plainly, refill, select, tinted, write } from "./dom.js";
import { drawSketch } from "./drawing.js";
import { unitName } from "./layout.js";
import { command } from "./link.js";
import { hoveredUnit } from "./network.js";

const picture = new OffscreenCanvas(1, 1);
// Points stay still while a network trains, so they are drawn once and then copied.
const points = { picture: document.createElement("canvas"), size: "", plane: /** @type {Plane | null} */ (null) };

export function connectMap() {
  let [across, up] = ["", ""];
  for (const id of ["across", "up"]) {
    get(id).onfocus = get(id).onpointerdown = () => {
      [across, up] = [select("across").value, select("up").value];
    };
    get(id).onchange = () => {
      const chosen = select(id).value;
      // Choosing the other axis's column swaps the two.
      if (id === "across") [across, up] = [chosen, select("up").value === chosen ? across : select("up").value];
      else [across, up] = [select("across").value === chosen ? up : select("across").value, chosen];
      command("view", { across, up: up || null });
    };
  }
}

/** @param {Scene} scene @param {Frame} frame */
export function drawMap(scene, frame) {
  const { plane } = scene;
  const on = sheet("map");
  const { pen } = on;
  const up = plane.curve ? plane.truth : plane.up;
  /** @param {Axis} axis */
  const scale = (axis) => ({ ...scaleOf(axis, 6), name: choosable(scene) ? undefined : axis.name });
  const { box } = axes(
    on,
    scale(plane.across),
    up ? scale(up) : { low: 0, high: 1, ticks: [] },
    !choosable(scene) && !!plane.up,
  );
  const [width, height] = [box.right - box.left, box.bottom - box.top];
  /** @param {number} share */
  const x = (share) => box.left + share * width;
  /** @param {number} share */
  const y = (share) => box.bottom - share * height;
  const hovered = plane.curve ? undefined : hoveredUnit();
  write(
    "map-title",
    hovered ? `Response of ${unitName(scene, frame.widths.length, hovered.column, hovered.unit)}` : scene.name,
  );

  clip(pen, box);
  if (scene.source.blank) label(pen, "Click or drag here to draw points.", x(0.5), y(0.5), { size: 14 });
  else {
    if (!plane.curve) pen.drawImage(background(scene, frame, hovered), box.left, box.top, width, height);
    pen.globalAlpha = hovered ? 0.35 : 1;
    pen.drawImage(pointsPicture(scene, box, on), 0, 0, on.width, on.height);
    const { surface, wrong } = frame.regions;
    if (plane.curve && surface)
      line(
        pen,
        surface.map((_, cell) => x((cell + 0.5) / surface.length)),
        surface.map(y),
        INK,
        2.5,
      );
    if (wrong && !hovered && (frame.epoch || frame.batch))
      crossOut(
        pen,
        Array.from(wrong, (row) => [x(plane.x[row]), y(plane.y[row])]),
        radiusOf(plane),
      );
  }
  Object.assign(pen, { globalAlpha: 1, strokeStyle: "#b9c2cc", lineWidth: 2 });
  pen.strokeRect(box.left, box.top, width, height);

  get("map").onclick = (event) => {
    const distances = plane.x.map(
      (share, row) => Math.hypot(x(share) - event.offsetX, y(plane.y[row]) - event.offsetY) || 99,
    );
    const nearest = Math.min(...distances);
    if (nearest < 8 && scene.source.key !== "drawn")
      command("step", { row: plane.numbers[distances.indexOf(nearest)] });
  };
  drawSketch(pen, scene, box);
}

/** Whether there is any other plane to see. @param {Scene} scene */
const choosable = ({ plane, classes }) => plane.columns.length > (classes.length ? 2 : 1);

/** @param {Axis} axis @param {number} most */
export function scaleOf({ kind, low, high, categories, spread }, most) {
  /** @type {Ticks} */
  let marks =
    kind === "category" ? categories.map((name, place) => [place, name]) : ticks(low, high, most, Number(spread));
  if (kind === "date") {
    const part = high - low > 3 * 86400 ? [0, 10] : [11, 16];
    marks = [0.15, 0.5, 0.85]
      .map((share) => low + share * (high - low))
      .map((seconds) => [seconds, new Date(1000 * seconds).toISOString().slice(...part)]);
  }
  return { low, high, ticks: marks };
}

/** @param {Scene} scene @param {Frame} frame @param {{column: number, unit: number} | undefined} hovered */
function background(scene, frame, hovered) {
  if (hovered) {
    const maps = frame.network.maps[hovered.column];
    const cells = maps.length / Math.min(frame.widths[hovered.column], scene.limits.shown);
    const colour = hovered.column === frame.widths.length - 1 ? classColour(hovered.unit) : POSITIVE;
    return paintResponses(
      picture,
      maps.subarray(hovered.unit * cells, (hovered.unit + 1) * cells),
      Math.sqrt(cells),
      () => colour,
    );
  }
  const { classes, lead, surface = [] } = frame.regions;
  const side = Math.sqrt((classes ?? surface).length);
  if (classes && lead) {
    const colours = scene.classes.map((_, number) => classColour(number));
    return paint(
      picture,
      side,
      side,
      (cell) => colours[classes[cell]],
      (cell) => 0.42 * (lead[cell] / 255) ** 0.6,
    );
  }
  const strength = (/** @type {number} */ cell) => Math.min(1.5 * Math.abs(surface[cell] - 0.5), 0.8);
  return paint(picture, side, side, (cell) => (surface[cell] < 0.5 ? NEGATIVE : POSITIVE), strength);
}

/** @param {Plane} plane */
const radiusOf = (plane) => (plane.x.length > 600 ? 2.4 : plane.x.length > 120 ? 3.2 : 4.2);

/** @param {Scene} scene @param {Box} box @param {{width: number, height: number}} on */
function pointsPicture({ plane, classes }, box, { width, height }) {
  const size = JSON.stringify([box, width, height, devicePixelRatio]);
  if (points.plane === plane && points.size === size) return points.picture;
  Object.assign(points, { plane, size });
  Object.assign(points.picture, {
    width: Math.max(1, width * devicePixelRatio),
    height: Math.max(1, height * devicePixelRatio),
  });
  const pen = /** @type {Pen} */ (points.picture.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  const shaded = !classes.length && !plane.curve;
  plane.answers.forEach((answer, row) => {
    const [x, y] = [
      box.left + plane.x[row] * (box.right - box.left),
      box.bottom - plane.y[row] * (box.bottom - box.top),
    ];
    const colour = css(shaded ? signed(2.4 * (answer - 0.5)) : classColour(classes.length ? answer : 0));
    if (plane.test[row]) {
      if (shaded) dot(pen, x, y, radiusOf(plane) + 0.8, QUIET, QUIET, 0.5);
      dot(pen, x, y, radiusOf(plane) - 0.4, "#fff", colour, 1.6);
    } else dot(pen, x, y, radiusOf(plane), colour, shaded ? QUIET : "#fff", 0.7);
  });
  return points.picture;
}

/** @param {Pen} pen @param {number[][]} places @param {number} reach */
function crossOut(pen, places, reach) {
  Object.assign(pen, { strokeStyle: INK, lineWidth: places.length > 100 ? 0.5 : 1 });
  for (const [x, y] of places) {
    pen.beginPath();
    for (const side of [-reach, reach]) {
      pen.moveTo(x - reach, y + side);
      pen.lineTo(x + reach, y - side);
    }
    pen.stroke();
  }
}

/** The menus of columns, and the keys under the map. @param {Scene} scene */
export function showMapKeys(scene) {
  const { plane, classes } = scene;
  const columns = plainly(plane.columns);
  get("wrong-key").hidden = !classes.length;
  get("map-card").classList.toggle("gallery", Boolean(scene.picture));
  get("axes").hidden = !choosable(scene);
  offer("across", columns, plane.across.name);
  const ups = plane.up ? columns : columns.filter(([name]) => name !== plane.across.name);
  const only = classes.length ? (plane.up ? [] : ["nothing"]) : [`${scene.target} (the target)`];
  offer("up", [...ups, ...only.map((text) => /** @type {[string, string]} */ (["", text]))], plane.up?.name ?? "");

  const { low, high } = plane.truth;
  const scale = plane.curve ? [] : [0.05, 0.5, 0.95];
  const keys = classes.length
    ? classes.map((name, number) => [name, css(classColour(number))])
    : scale.map((share) => [
        tickLabel(Number((low + share * (high - low)).toPrecision(3))),
        css(share === 0.5 ? [225, 225, 225] : signed(2 * share - 1)),
      ]);
  refill(get("class-key"), [scene.target, keys], () =>
    keys.map(([name, colour], place) =>
      make("span", {}, place ? "" : `${scene.target}: `, tinted(make("i", { className: "dot" }), colour), name),
    ),
  );

  const rows = scene.train + scene.test;
  const notes = [
    plane.columns.length > (plane.up ? 2 : 1) ? "Other columns are held at their usual values." : "",
    plane.across.spread || plane.up?.spread ? "Points on one spot are spread out." : "",
    rows > plane.x.length ? `${count(plane.x.length)} of ${count(rows)} rows are shown.` : "",
  ];
  write("map-note", notes.join(" ").trim());
}
