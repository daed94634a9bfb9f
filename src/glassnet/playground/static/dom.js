// Small helpers for the document. Users' names only ever go in as text.

/** @param {string} id */
export const get = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
export const input = (id) => /** @type {HTMLInputElement} */ (get(id));
/** @param {string} id */
export const select = (id) => /** @type {HTMLSelectElement} */ (get(id));
/** @param {string} id */
export const button = (id) => /** @type {HTMLButtonElement} */ (get(id));
/** @param {string} id */
export const canvas = (id) => /** @type {HTMLCanvasElement} */ (get(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/**
 * @template {HTMLElement} Element
 * @param {Element} element
 * @param {string} colour
 */
export function tinted(element, colour) {
  element.style.setProperty("--colour", colour);
  return element;
}

/** @param {string} id @param {string} text */
export function write(id, text) {
  if (get(id).textContent !== text) get(id).textContent = text;
}

/** @type {WeakMap<Element, string>} */
const contents = new WeakMap();

/**
 * Rebuild an element's children only if `about` has changed, and keep the keyboard's place among them.
 * @param {HTMLElement} element
 * @param {unknown} about
 * @param {() => (Node | string)[]} build
 */
export function refill(element, about, build) {
  const key = JSON.stringify(about);
  if (contents.get(element) === key) return;
  contents.set(element, key);
  const controls = () => [...element.querySelectorAll("button, input")];
  const focused = document.activeElement ? controls().indexOf(document.activeElement) : -1;
  element.replaceChildren(...build());
  if (focused >= 0) /** @type {HTMLElement | undefined} */ (controls()[focused])?.focus({ preventScroll: true });
}

/**
 * @param {string} id
 * @param {[string | number, string][]} options Each one's value and label.
 * @param {string | number} chosen
 */
export function offer(id, options, chosen) {
  const menu = select(id);
  refill(menu, options, () => options.map(([value, label]) => new Option(label, String(value))));
  // Setting it in every frame would fight the user's hand in an open menu.
  if (menu.value !== String(chosen)) menu.value = String(chosen);
}

/** Show the server's value in a field, unless the user is typing a new one there.
 * @param {HTMLInputElement} field @param {number | null} value */
export function fill(field, value) {
  const text = String(value ?? "");
  field.oninput = () => {
    field.dataset.typing = text;
  };
  field.onblur = () => delete field.dataset.typing;
  if (field.dataset.typing !== text && field.value !== text) field.value = text;
}

/** @param {(string | number)[]} values @returns {[string | number, string][]} */
export const plainly = (values) => values.map((value) => [value, typeof value === "number" ? count(value) : value]);

const COUNTS = new Intl.NumberFormat("en", { maximumFractionDigits: 8 });

/** @param {number} value */
export const count = (value) => COUNTS.format(value);

/** @param {number} amount @param {string} noun */
export const several = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/**
 * A number with this many decimals, unless that would hide it or make it long.
 * @param {number | null | undefined} value
 */
export function figure(value, decimals = 4) {
  if (value === null || value === undefined || !Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  const whole = size < 10 ** (1 - decimals) ? -1 : Math.max(Math.floor(Math.log10(size)), 0);
  const long = size >= 1e5 || size < 10 ** -decimals;
  const text = long ? value.toExponential(Math.max(decimals - 2, 0)) : value.toFixed(Math.max(decimals - whole, 0));
  return (Number.isInteger(value) && size < 1e5 ? String(value) : text).replaceAll("-", "−").replace("e+", "e");
}

/** Below this, a finite difference cannot tell a gradient from rounding. steps/probe.py has its twin. */
export const ABOUT_ZERO = 1e-8;

/** A number of the step-through, with no more digits than both ways to a gradient agree on.
 * @param {number} value */
export function workedFigure(value, decimals = 4) {
  if (value && Math.abs(value) < ABOUT_ZERO) return "≈ 0";
  return figure(value, Math.abs(value) < 1e-6 ? Math.min(decimals, 3) : decimals);
}

/** Long names without the start and the end that they all share, so that they still differ when cut short.
 * @param {string[]} names */
export function distinct(names) {
  if (names.length < 2 || names.every((name) => name.length <= 10)) return names;
  const words = names.map((name) => name.split(/(?<=[\s_.:-])/));
  const shared = (/** @type {number} */ at) =>
    words.every((each) => each.length > 1 && each.at(at) === words[0].at(at));
  while (shared(0)) for (const each of words) each.shift();
  while (shared(-1)) for (const each of words) each.pop();
  return words.map((each, place) =>
    each.join("") === names[place] ? names[place] : each.join("").replace(/[\s_.:-]$/, ""),
  );
}
