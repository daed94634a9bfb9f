// The line to the server. Commands go out as JSON, and messages come back as wire.py packs them.

const ARRAYS = { float32: Float32Array, float64: Float64Array, int8: Int8Array, uint8: Uint8Array, int32: Int32Array };

const socket = new WebSocket(`ws://${location.host}/live`);
socket.binaryType = "arraybuffer";

let sent = 0;

/** The id of the latest command. A frame whose `seen` is lower does not show its effect yet. */
export const latest = () => sent;

/** @param {string} name @param {Record<string, unknown>} details @param {ArrayBuffer} [bytes] */
export function command(name, details = {}, bytes = undefined) {
  if (socket.readyState !== WebSocket.OPEN) return;
  socket.send(JSON.stringify({ do: name, id: ++sent, ...details }));
  if (bytes) socket.send(bytes);
  document.body.ariaBusy = "true";
}

/** Ask for the next frame. */
export function drawn() {
  if (socket.readyState === WebSocket.OPEN) socket.send('{"do": "drawn"}');
}

/** @param {(message: any) => void} onMessage @param {() => void} onEnd */
export function listen(onMessage, onEnd) {
  socket.onmessage = (event) => onMessage(unpack(event.data));
  socket.onclose = onEnd;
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
