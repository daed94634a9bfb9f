// The keyboard's shortcuts. They work wherever the focus is, unless text is being typed or a dialog is open.

import { button, get } from "./dom.js";

/** @type {Record<string, Record<string, string>>} For each mode, the button that each key presses. */
const BUTTONS = {
  any: { " ": "play", e: "epoch", b: "batch", r: "reset", u: "undo" },
  watch: { s: "step", p: "pin" },
  probe: { s: "step", p: "pin", escape: "close-probe" },
  step: { s: "watch", arrowright: "next", arrowleft: "back" },
};

export function connectKeys() {
  addEventListener("keydown", (event) => {
    const id = buttonFor(event);
    if (!id) return;
    event.preventDefault();
    // A held arrow runs through the stages, but never on into an update.
    const repeats = ["epoch", "batch", "back"].includes(id) || (id === "next" && get("next").dataset.does === "step");
    if (!event.repeat || repeats) button(id).click();
  });
  // Firefox presses the focused button when Space comes up.
  addEventListener("keyup", (event) => event.key === " " && buttonFor(event) && event.preventDefault());
}

/** @param {KeyboardEvent} event */
function buttonFor(event) {
  const [target, key] = [/** @type {HTMLElement} */ (event.target), event.key.toLowerCase()];
  if (event.defaultPrevented || event.altKey || target.closest("dialog, input[type=text]")) return undefined;
  if (event.ctrlKey || event.metaKey) return { z: event.shiftKey ? "redo" : "undo", y: "redo" }[key];
  if (key === "escape" && !get("problem").hidden) return "dismiss";
  if (key === " " ? target.matches("[type=checkbox]") : key.startsWith("arrow") && target.matches("input"))
    return undefined;
  return { ...BUTTONS.any, ...BUTTONS[document.body.dataset.mode ?? "watch"] }[key];
}
