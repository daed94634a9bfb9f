// The header and the settings. They only send commands, and show what the server then says is so.

/** @import {Frame, Scene} from "./types.js" */
import { button, count, fill, get, input, make, offer, plainly, refill, select, several, write } from "./dom.js";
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
  command("choose", changes);
}

export function connectControls() {
  get("play").onclick = () => command(get("play").classList.contains("playing") ? "pause" : "play");
  for (const name of ["epoch", "batch", "reset", "undo", "redo", "pin", "watch", "step", "script", "model"]) {
    get(name).onclick = () => command(name);
  }
  get("settings").onclick = () => {
    get("settings").ariaExpanded = String(document.body.classList.toggle("settings"));
  };
  get("speed").onchange = () => command("speed", { speed: select("speed").value });

  get("source").onchange = () => command("data", { key: select("source").value });
  for (const id of ["target", "task"]) get(id).onchange = () => command("data", { [id]: select(id).value });
  get("rows").onchange = () => command("data", { rows: Number(select("rows").value) });
  let continuing = false;
  get("noise").oninput = () => {
    command("data", { noise: Number(input("noise").value), continuing });
    continuing = true;
  };
  get("noise").onchange = () => {
    continuing = false;
  };

  for (const id of ["activation", "start", "loss", "optimizer"])
    get(id).onchange = () => choose({ [id]: select(id).value });
  for (const id of [...Object.keys(STEPS), "seed"]) get(id).onchange = () => choose({ [id]: Number(input(id).value) });
  get("stop_at").onchange = () => choose({ stop_at: Number(input("stop_at").value) || null });
  get("batch_norm").onchange = () => choose({ batch_norm: input("batch_norm").checked });
}

/** @param {Scene} scene @param {Frame} frame */
export function showProgress(scene, frame) {
  write("epochs", count(frame.epoch));
  const counted = !frame.playing || frame.speed === "slow";
  write("batches", counted && frame.batch ? `+ ${count(frame.batch)} of ${count(frame.batches)} batches` : "");
  write("play", frame.playing ? "Pause" : "Play");
  get("play").classList.toggle("playing", frame.playing);
  button("undo").disabled = !frame.undo;
  button("redo").disabled = !frame.redo;
  get("watch").ariaPressed = String(!frame.step);
  get("step").ariaPressed = String(Boolean(frame.step));
  write("counts", `${count(scene.train)} training, ${several(scene.test, "test row")}`);
}

/** Call it only once every command has had its answer, or it would undo what the user has just set.
 * @param {Scene} scene @param {Frame} frame */
export function showSettings(scene, { choices, speed, preset }) {
  const { key, rows, noise, shape } = scene.source;
  offer("source", Object.entries(scene.sources), key);
  const shown = { shape, file: scene.targets.length > 0, drawing: key === "drawn" };
  for (const [kind, visible] of Object.entries(shown)) {
    for (const control of document.querySelectorAll(`.for-${kind}`)) control.toggleAttribute("hidden", !visible);
  }
  input("noise").value = String(noise);
  write("noise-now", noise.toFixed(2));
  offer("rows", plainly([...new Set([...POINTS, rows])]), rows);
  offer("target", plainly(scene.targets), scene.target);
  select("task").value = scene.classes.length ? "classify" : "regress";
  select("speed").value = speed;
  input("batch_norm").checked = choices.batch_norm;
  refill(get("presets"), scene.presets, () =>
    Object.entries(scene.presets).map(([name, preset]) =>
      make(
        "button",
        { id: `lesson-${name}`, title: preset.watch, onclick: () => command("lesson", { name }) },
        preset.name,
      ),
    ),
  );
  for (const name of Object.keys(scene.presets)) get(`lesson-${name}`).ariaPressed = String(name === preset);

  offer("loss", Object.entries(scene.losses), choices.loss);
  for (const [id, names] of Object.entries(scene.options)) offer(id, plainly(names), choices[id]);
  for (const [id, steps] of Object.entries(STEPS)) {
    offer(id, plainly([...new Set([...steps, choices[id]])]), choices[id]);
  }
  for (const id of ["seed", "stop_at"]) fill(input(id), choices[id]);
}
