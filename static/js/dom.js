// Small helpers for building pages. Text always goes in as text, never as markup.

const SVG = "http://www.w3.org/2000/svg";
const TOAST_MILLISECONDS = 4000;
const ROUNDING_ERROR = 1e-12;
const SMALLEST_FORMULA_SCALE = 0.62;

const ICONS = {
  play: "M4 2.5v11l9.5-5.5z",
  pause: "M3.5 2.5h3.2v11H3.5zM9.3 2.5h3.2v11H9.3z",
  previous: "M10.2 2.5l1.3 1.3L7.3 8l4.2 4.2-1.3 1.3L4.7 8z",
  next: "M5.8 2.5L4.5 3.8 8.7 8l-4.2 4.2 1.3 1.3L11.3 8z",
};

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

/** @type {(tag: string, attributes?: object, ...children: unknown[]) => PageElement} */
export const el = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: object, ...children: unknown[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS(SVG, tag), attributes, children);

export const byId = (id) => /** @type {PageElement} */ (document.getElementById(id));

export const formById = (id) => /** @type {PageForm} */ (byId(id));

/** The value that Django's `json_script` filter wrote under this id. */
export const readJson = (id) => JSON.parse(byId(id).textContent);

export const icon = (name) =>
  svg("svg", { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));

/** Redraw a table's body, keeping the keyboard's focus on the button in the same place. */
export function replaceRows(body, rows) {
  const focused = [...body.querySelectorAll("button")].indexOf(document.activeElement);
  body.replaceChildren(...rows);
  body.querySelectorAll("button")[focused]?.focus({ preventScroll: true });
}

/** Shrink a formula to its frame's width. Call the result whenever the formula changes. */
export function keepFitted(frame) {
  function fit() {
    const content = frame.firstElementChild;
    if (!content) return;
    content.style.fontSize = "";
    const scale = (frame.clientWidth - 16) / content.getBoundingClientRect().width;
    if (scale < 1) content.style.fontSize = `${Math.max(scale, SMALLEST_FORMULA_SCALE)}em`;
  }
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(frame);
  return fit;
}

export function toast(text) {
  const note = el("p", {}, text);
  byId("toasts").append(note);
  setTimeout(() => note.remove(), TOAST_MILLISECONDS);
}

const formats = [];

/** A number with a true minus sign; a dash if there is none. */
export function fixed(value, decimals = 1) {
  if (value == null) return "–";
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  formats[decimals] ??= new Intl.NumberFormat("en", { ...digits, signDisplay: "negative" });
  return formats[decimals].format(value).replace("-", "−");
}

export function significant(value, digits = 3) {
  if (value == null) return "–";
  return String(Number(value.toPrecision(digits))).replace("-", "−");
}

/** `value`, rounded to about `digits` digits of `span`: 293.15 on a range of 2 is not 293. */
export function roundedWithin(value, span, digits = 3) {
  if (Math.abs(value) < ROUNDING_ERROR * span) return 0;
  if (!(span > 0 && value)) return Number(value.toPrecision(digits));
  const magnitude = (number) => Math.floor(Math.log10(Math.abs(number)));
  const wanted = digits + Math.max(magnitude(value) - magnitude(span), 0);
  return Number(value.toPrecision(Math.min(wanted, 15)));
}

/** `significant`, with digits enough to tell apart the values of a range that is `span` wide. */
export const within = (value, span, digits = 3) =>
  value == null ? "–" : significant(roundedWithin(value, span, digits), 15);

export const percent = (share) =>
  share > 0 && share < 0.005
    ? "<1%"
    : share < 1 && share >= 0.995
      ? ">99%"
      : `${Math.round(100 * share)}%`;

let unwritten = {};

/** Keep these values in the page's URL; null removes one. */
export function keepInUrl(values) {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(Object.assign(unwritten, values))) {
    if (value == null) url.searchParams.delete(name);
    else url.searchParams.set(name, value);
  }
  try {
    if (url.href !== location.href) history.replaceState(null, "", url);
    unwritten = {};
  } catch {
    // Safari refuses for a while after a burst of changes, as a dragged slider makes.
    setTimeout(keepInUrl, 1000, {});
  }
}

export const fromUrl = (name) => new URLSearchParams(location.search).get(name);
