// What is wrong with the run, with the buttons that mend it.

/** @import {Finding, Frame, Scene} from "./types.js" */
import { get, make, refill } from "./dom.js";
import { command } from "./link.js";

const HINTS =
  "Point at a unit to see its map. Click a line to see that weight's gradient, or a point to follow its row through the network.";
const CHECKED = "No sign of divergence, overfitting, dead units, vanishing gradients or an ignored class.";

/** @param {string} text */
const hint = (text) => make("p", { className: "hint" }, text);

/** @param {Scene} scene @param {Frame} frame */
export function showFindings(scene, { findings, playing, preset }) {
  // While it plays, "undertrained" only says that the run is not over.
  const found = findings?.filter((finding) => !playing || finding.kind !== "undertrained");
  const watch = preset ? scene.presets[preset].watch : "";
  // The evidence changes with every epoch. It is written in place, so that a button stays under the pointer.
  const lasting = found?.map((finding) => ({ ...finding, evidence: "" }));
  refill(get("findings"), [lasting, playing && !found?.length, watch], () => {
    const lesson = watch ? make("p", { id: "watch-for" }, watch) : "";
    if (!found) return [lesson, hint("Press Play. Anything that goes wrong in training is named here."), hint(HINTS)];
    if (found.length) return [...found.map(article), lesson];
    const title = make("h3", {}, playing ? "Nothing wrong so far." : "Nothing wrong found.");
    return [lesson, make("article", { className: "healthy" }, title, make("p", {}, CHECKED)), hint(HINTS)];
  });
  document.querySelectorAll("#findings .evidence").forEach((text, place) => {
    if (text.textContent !== found?.[place].evidence) text.textContent = found?.[place].evidence ?? "";
  });
}

/** @param {Finding} finding */
function article({ kind, summary, advice, fixes }) {
  const buttons = fixes.map(({ label, ...fix }) =>
    make("button", { className: "small", onclick: () => command("fix", fix) }, label),
  );
  const text = make("p", {}, make("span", { className: "evidence" }), ` ${advice}`);
  const made = make("article", {}, make("h3", {}, summary), make("div", { className: "fixes" }, ...buttons), text);
  made.dataset.kind = kind;
  return made;
}
