// The dialog for a table: which columns are used, and how its file is read.

/** @import {Scene} from "./types.js" */
import { get, make, refill, several, write } from "./dom.js";
import { answers } from "./files.js";
import { command } from "./link.js";

export function connectReading() {
  const dialog = /** @type {HTMLDialogElement} */ (get("reading"));
  get("notes").onclick = () => dialog.showModal();
  get("close-reading").onclick = () => dialog.close();
}

/** It is rebuilt after every answer, so that a refused one does not stay on show.
 * @param {Scene} scene @param {number} turn */
export function showReading(scene, turn) {
  write("notes", `Columns and reading${scene.notes.length ? ` · ${several(scene.notes.length, "note")}` : ""}`);
  write("reading-title", `How ${scene.name} is read`);
  refill(get("reading-notes"), scene.notes, () =>
    scene.notes.map((note) => make("li", {}, make("p", {}, note.text), ...answers(note, false))),
  );
  refill(get("used"), turn, () =>
    scene.targets
      .filter((name) => name !== scene.target)
      .map((name) => {
        const tick = make("input", { type: "checkbox", checked: scene.used.includes(name) });
        tick.onchange = () => command("column", { name, used: tick.checked });
        return make("label", {}, tick, name);
      }),
  );
  refill(get("reading-form"), turn, () => (scene.reading.length ? [...scene.reading.map(field), marks(scene)] : []));
}

/** @param {Scene["reading"][number]} about */
function field({ option, name, menu, value }) {
  const choices = Object.entries({ "": "automatic", ...menu }).map(([key, text]) => new Option(text, key));
  const control = menu ? make("select", {}, ...choices) : make("input", { type: "text", placeholder: "automatic" });
  control.value = value;
  control.onchange = () => command("answer", { option, value: control.value || null });
  return make("label", {}, name, control);
}

/** @param {Scene} scene */
function marks({ marks: given }) {
  const control = make("input", { type: "text", placeholder: "add one" });
  control.onchange = () => command("answer", { option: "missing", value: control.value });
  const onclick = () => command("answer", { option: "missing", value: null });
  const forget = make("button", { onclick }, `Forget ${given.map((mark) => `“${mark}”`).join(", ")}`);
  return make("div", {}, make("label", {}, "mark for missing", control), given.length ? forget : "");
}
