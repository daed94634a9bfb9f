// Runs in the notebook, not in the page. The page lives in a frame of its own, so that its ids, styles and keys
// disturb neither the notebook nor another playground. This passes messages between that frame and the kernel.

const HEIGHT = "min(640px, max(100vh - 160px, 540px))";

/** @param {{model: any, el: HTMLElement}} view */
function render({ model, el }) {
  const frame = Object.assign(document.createElement("iframe"), {
    title: "glassnet playground",
    allow: "clipboard-write",
    srcdoc: model.get("_page"),
  });
  // Where each output has a window of its own, as in Colab, that window takes its height from this frame.
  const height = window.parent === window ? HEIGHT : "640px";
  frame.style.cssText = `box-sizing: border-box; width: 100%; height: ${height}; border: 1px solid #d8dee5`;

  /** @param {MessageEvent} event */
  function toKernel({ source, data }) {
    if (source === frame.contentWindow) model.send(data.command, undefined, data.bytes ? [data.bytes] : []);
  }
  /** @param {unknown} _ @param {DataView[]} buffers */
  function toPage(_, [{ buffer, byteOffset, byteLength }]) {
    frame.contentWindow?.postMessage(buffer.slice(byteOffset, byteOffset + byteLength), "*");
  }
  addEventListener("message", toKernel);
  model.on("msg:custom", toPage);
  el.append(frame);
  return () => {
    removeEventListener("message", toKernel);
    model.off("msg:custom", toPage);
    model.send({ do: "pause" }); // A cell that is run again must not leave its old run training unseen.
  };
}

export default { render };
