// The line to Python: a WebSocket, or in a notebook the widget around this page. Commands go out as JSON, and
// messages come back as wire.py packs them.

const ARRAYS = { float32: Float32Array, float64: Float64Array, int8: Int8Array, uint8: Uint8Array, int32: Int32Array };
const RETRY = 1000; // Milliseconds between attempts to reach a server that has stopped.

/** The server forbids framing, so a page in a frame is the widget's. */
export const inNotebook = window.parent !== window;

/** @type {WebSocket | undefined} */
let socket;
let sent = 0;

/** The id of the latest command. A frame whose `seen` is lower does not show its effect yet. */
export const latest = () => sent;

/** @param {Record<string, unknown>} command @param {ArrayBuffer} [bytes] */
function send(command, bytes) {
  if (inNotebook) window.parent.postMessage({ command, bytes }, "*");
  else if (socket?.readyState === WebSocket.OPEN) {
    socket.send(JSON.stringify(command));
    if (bytes) socket.send(bytes);
  }
}

/** @param {string} name @param {Record<string, unknown>} details @param {ArrayBuffer} [bytes] */
export function command(name, details = {}, bytes = undefined) {
  send({ do: name, id: ++sent, ...details }, bytes);
  document.body.ariaBusy = "true";
}

/** Ask for the next frame. */
export const drawn = () => send({ do: "drawn" });

/** @param {{onOpen: () => void, onMessage: (message: any) => void, onEnd: (refused: boolean) => void}} handlers */
export function listen(handlers) {
  let refused = false;
  /** @param {MessageEvent} event */
  function receive({ data }) {
    const message = unpack(data);
    refused = message.kind === "refused";
    sent = Math.max(sent, message.seen ?? 0); // Another view of the same widget may have sent more.
    handlers.onMessage(message);
  }
  if (inNotebook) {
    addEventListener("message", (event) => event.source === window.parent && receive(event));
    return handlers.onOpen();
  }
  socket = Object.assign(new WebSocket(`ws://${location.host}/live`), { binaryType: "arraybuffer" });
  socket.onopen = handlers.onOpen;
  socket.onmessage = receive;
  socket.onclose = () => {
    handlers.onEnd(refused);
    if (!refused) setTimeout(() => listen(handlers), RETRY);
  };
}

/** @param {ArrayBuffer} packed */
function unpack(packed) {
  const end = 4 + new DataView(packed).getUint32(0, true);
  return JSON.parse(new TextDecoder().decode(packed.slice(4, end)), (_, value) => {
    if (!Array.isArray(value?.$array)) return value;
    const [kind, start, stop] = /** @type {[keyof typeof ARRAYS, number, number]} */ (value.$array);
    return new ARRAYS[kind](packed.slice(end + start, end + stop));
  });
}
