// The header and the settings. They only send commands, and show what the server then says is so.

/** @import {Frame, Scene} from "./types.js" */
import { runWasPinned } from "./curves.js";
import { button, count, fill, get, input, offer, plainly, select, several, write } from "./dom.js";
import { showText } from "./files.js";
import { command } from "./link.js";

/** @type {Record<string, number[]>} */
const STEPS = {
  dropout: [0, 0.1, 0.2, 0.3, 0.5, 0.7],
  rate: [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.08, 0.1, 0.3, 0.5, 1, 3, 10, 100],
  batch_size: [1, 2, 4, 8, 16, 32, 64, 128, 256, 1024],
  weight_decay: [0, 0.001, 0.01, 0.03, 0.1, 0.3, 1],
};
const POINTS = [40, 100, 400, 2000, 20000];

/** @param {Record<string, unknown>} changes */
export function choose(changes) {
  command("choose", { ...changes, afresh: runWasPinned() });
}

export function connectControls() {
  get("play").onclick = () => command(get("play").classList.contains("playing") ? "pause" : "play");
  for (const name of ["epoch", "batch", "reset", "watch", "step", "script", "model"]) {
    get(name).onclick = () => command(name);
  }
  for (const name of ["spiral", "iris", "gradient"]) get(`lesson-${name}`).onclick = () => command("lesson", { name });
  get("speed").onchange = () => command("speed", { speed: select("speed").value });

  get("source").onchange = () => command("data", { key: select("source").value });
  for (const id of ["target", "task"]) get(id).onchange = () => command("data", { [id]: select(id).value });
  for (const id of ["noise", "rows"]) get(id).oninput = () => command("data", { [id]: Number(input(id).value) });

  for (const id of ["activation", "start", "loss", "optimizer"])
    get(id).onchange = () => choose({ [id]: select(id).value });
  for (const id of [...Object.keys(STEPS), "seed"]) get(id).onchange = () => choose({ [id]: Number(input(id).value) });
  get("stop_at").onchange = () => choose({ stop_at: Number(input("stop_at").value) || null });
  addEventListener("keydown", pressShortcut);
}

/** @param {KeyboardEvent} event */
function pressShortcut(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.closest("input, select, dialog") || (event.key === " " && target.closest("button"))) return;
  const stepping = document.body.dataset.mode === "step";
  /** @type {Record<string, string>} */
  const buttons = stepping ? { s: "watch", arrowright: "next", arrowleft: "back" } : { s: "step", p: "pin" };
  const id = { " ": "play", e: "epoch", b: "batch", r: "reset", ...buttons }[event.key.toLowerCase()];
  if (!id) return;
  event.preventDefault();
  button(id).click();
}

/** @param {Scene} scene @param {Frame} frame */
export function showProgress(scene, frame) {
  write("epochs", count(frame.epoch));
  const counted = !frame.playing || frame.speed === "slow";
  write("batches", counted && frame.batch ? `+ ${count(frame.batch)} of ${count(frame.batches)} batches` : "");
  write("play", frame.playing ? "Pause" : "Play");
  get("play").classList.toggle("playing", frame.playing);
  get("watch").ariaPressed = String(!frame.step);
  get("step").ariaPressed = String(Boolean(frame.step));
  write("counts", `${count(scene.train)} training, ${several(scene.test, "test row")}`);
}

/** Call it only once every command has had its answer, or it would undo what the user has just set.
 * @param {Scene} scene @param {Frame} frame */
export function showSettings(scene, { choices }) {
  const { key, rows, noise, shape } = scene.source;
  offer("source", Object.entries(scene.sources), key);
  const shown = { shape, file: scene.targets.length > 0, drawing: key === "drawn" };
  for (const [kind, visible] of Object.entries(shown)) {
    for (const control of document.querySelectorAll(`.for-${kind}`)) control.toggleAttribute("hidden", !visible);
  }
  input("noise").value = String(noise);
  write("noise-now", noise.toFixed(2));
  offer("rows", plainly(POINTS), rows);
  offer("target", plainly(scene.targets), scene.target);
  select("task").value = scene.classes.length ? "classify" : "regress";
  get("notes").hidden = !scene.notes.length;
  write("notes", several(scene.notes.length, "note"));
  get("notes").onclick = () => showText(`How ${scene.name} was read`, scene.notes.join("\n\n"));

  offer("loss", Object.entries(scene.losses), choices.loss);
  for (const [id, names] of Object.entries(scene.options)) offer(id, plainly(names), choices[id]);
  for (const [id, steps] of Object.entries(STEPS)) {
    offer(id, plainly([...new Set([...steps, choices[id]])]), choices[id]);
  }
  for (const id of ["seed", "stop_at"]) fill(input(id), choices[id]);
}
