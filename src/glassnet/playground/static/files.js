// What comes in and goes out: the user's table, the model file and the script. Also the page's messages.

import { get, input, make, write } from "./dom.js";
import { command } from "./link.js";

const dialog = /** @type {HTMLDialogElement} */ (get("dialog"));

/** @param {string} text Or nothing, to take the last one away. */
export function showProblem(text) {
  get("problem").hidden = !text;
  write("problem-text", text);
}

/** @param {string} title @param {string} text */
export function showText(title, text) {
  write("dialog-title", title);
  write("dialog-text", text);
  write("copy", "Copy");
  dialog.showModal();
}

/** @param {string} name @param {Uint8Array<ArrayBuffer>} bytes */
export function download(name, bytes) {
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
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
        `${file.name} is past the limit of ${limit} for an upload. Name it after "glassnet play" instead.`,
      );
    }
    try {
      command("upload", { name: file.name }, await file.arrayBuffer());
    } catch {
      showProblem(`${file.name} could not be read. If it is a folder, choose a file in it.`);
    }
  }

  get("open").onclick = () => get("file").click();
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
