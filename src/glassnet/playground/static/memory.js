// What outlasts the page: the set-up in its address, and the pins and the run's place in this tab's storage.

/** @import {Frame, Memory} from "./types.js" */
import { get, write } from "./dom.js";
import { showText } from "./files.js";
import { command, inNotebook } from "./link.js";

const KEY = "glassnet-playground";
const ADDRESS_PAUSE = 400; // Milliseconds. Browsers refuse a page that changes its address too often.
const RELOAD_TIME = 3000;

/** @type {{address: string, at: number}[]} */
let replaced = [];
/** @type {(Memory & {batches: number}) | null} */
let kept = null;
let [shownAddress, waiting] = [location.hash.slice(1), false];

/** Ask the server for the set-up in the address, and for all else that this tab remembers of it. */
export function reopen() {
  if (inNotebook) return command("open");
  const address = location.hash.slice(1);
  const stored = kept ? withAddresses() : JSON.parse(storage()?.getItem(KEY) ?? "null");
  const memory = stored?.addresses?.includes(address) ? stored.kept : null;
  [kept, shownAddress] = [memory, address];
  command("open", { address: memory?.address ?? address, memory });
}

/** @param {Memory} memory @param {Frame} frame */
export function remember(memory, { awaited, replaying, epoch, batch, batches }) {
  if (inNotebook || awaited || replaying) return;
  if (memory.pins !== kept?.pins) setTimeout(store); // Firefox sometimes loses what is stored as a page closes.
  kept = { ...memory, batches: epoch * batches + batch };
  showAddress();
}

function showAddress() {
  if (waiting || !kept || kept.address === shownAddress || shownAddress !== location.hash.slice(1)) return;
  replaced = [...replaced.slice(-9), { address: shownAddress, at: performance.now() }];
  history.replaceState(null, "", `#${kept.address}`);
  [shownAddress, waiting] = [kept.address, true];
  setTimeout(() => {
    waiting = false;
    showAddress();
  }, ADDRESS_PAUSE);
}

/** A reload may set out from an address that has just been replaced, or come to one that is not yet shown. */
function withAddresses() {
  const recent = replaced.filter((old) => old.address && performance.now() - old.at < RELOAD_TIME);
  return { kept, addresses: [shownAddress, kept?.address, ...recent.map((old) => old.address)] };
}

function store() {
  if (kept) storage()?.setItem(KEY, JSON.stringify(withAddresses()));
}

/** A browser that is set to keep no site data has none. The address still works there. */
function storage() {
  try {
    return sessionStorage;
  } catch {
    return null;
  }
}

export function connectMemory() {
  get("share").hidden = inNotebook;
  addEventListener("hashchange", reopen);
  addEventListener("pagehide", store);
  get("share").onclick = () => {
    showText("A link to this set-up", new URL(`#${kept?.address ?? shownAddress}`, location.href).href);
    write("dialog-note", 'It opens on any computer where "glassnet play" is running. It holds no rows of a table.');
  };
}
