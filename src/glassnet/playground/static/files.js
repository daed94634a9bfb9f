// What comes in and goes out: the user's table, the model file and the script. Also the page's messages.

/** @import {Question} from "./types.js" */
import { get, input, make, write } from "./dom.js";
import { command, latest } from "./link.js";

const dialog = /** @type {HTMLDialogElement} */ (get("dialog"));

let problemAt = 0; // The command that the problem on show came with.

/** @param {string} text Or nothing, to take the last one away. @param {Partial<Question>} question */
export function showProblem(text, question = {}) {
  problemAt = latest();
  // An open dialog lies over all else, so the problem is shown inside it.
  (document.querySelector("dialog[open]") ?? document.body).append(get("problem"));
  get("problem").hidden = !text;
  write("problem-text", text);
  get("problem-answers").replaceChildren(...answers(question, true));
}

/** A problem lasts until a later command has been answered. @param {number} seen */
export function forgetOldProblem(seen) {
  if (seen > problemAt && !get("problem").hidden) showProblem("");
}

/** The controls that settle what the reader asks about a file.
 * @param {Partial<Question>} question @param {boolean} refused Whether it is a file that could not be read yet. */
export function answers({ option, answers: offered = [] }, refused) {
  return offered.map(([value, name]) => {
    /** @param {string | null} given */
    const answer = (given) => command("answer", { option, value: given, refused });
    if (value !== null) return make("button", { onclick: () => answer(value) }, name);
    const field = make("input", { type: "text", placeholder: name, ariaLabel: name });
    field.addEventListener("keydown", (event) => event.key === "Enter" && answer(field.value || null));
    return make("span", {}, field, " ", make("button", { onclick: () => answer(field.value || null) }, "Apply"));
  });
}

/** @param {string | null} name The file that a link or an earlier visit needs. */
export function showAwaited(name) {
  get("awaited").hidden = !name;
  write("awaited-text", `This set-up is for ${name}, which is not in the link. Open that file to carry on.`);
}

/** @param {string} title @param {string} text @param {string} [name] What to call it as a file. */
export function showText(title, text, name) {
  write("dialog-title", title);
  write("dialog-text", text);
  write("dialog-note", "");
  write("copy", "Copy");
  get("save-text").hidden = !name;
  get("save-text").onclick = () => download(name ?? "", text);
  dialog.showModal();
}

/** @param {string} name @param {BlobPart} contents */
export function download(name, contents) {
  const href = URL.createObjectURL(new Blob([contents], { type: "application/octet-stream" }));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {() => number} mostBytes */
export function connectFiles(mostBytes) {
  /** @param {File | undefined} file */
  async function upload(file) {
    if (!file) return;
    if (file.size > mostBytes()) {
      const limit = `${mostBytes() / 2 ** 20} MB`;
      return showProblem(
        `${file.name} is past the limit of ${limit} for an upload. Give it to "glassnet play" or gn.play instead.`,
      );
    }
    try {
      command("upload", { name: file.name }, await file.arrayBuffer());
    } catch {
      showProblem(`${file.name} could not be read. If it is a folder, choose a file in it.`);
    }
  }

  get("open").onclick = get("open-awaited").onclick = () => get("file").click();
  get("file").onchange = async () => {
    await upload(input("file").files?.[0]);
    input("file").value = ""; // So that the same file can be chosen again once it is mended.
  };
  for (const name of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    addEventListener(name, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dragging", name === "dragover");
      if (name === "drop") upload(event.dataTransfer.files[0]);
    });
  }

  get("dismiss").onclick = () => showProblem("");
  get("dismiss-awaited").onclick = () => command("forget_file");
  for (const each of document.querySelectorAll("dialog")) each.onclose = () => document.body.append(get("problem"));
  get("close-dialog").onclick = () => dialog.close();
  get("copy").onclick = async () => {
    try {
      await navigator.clipboard.writeText(get("dialog-text").textContent ?? "");
      write("copy", "Copied");
    } catch {
      getSelection()?.selectAllChildren(get("dialog-text"));
      write("copy", "Press Ctrl-C");
    }
  };
}
