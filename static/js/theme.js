// The page's colours, for drawings that CSS cannot reach. Every scale is colour-blind-safe.

const darkness = matchMedia("(prefers-color-scheme: dark)");
const known = new Map();
darkness.addEventListener("change", () => known.clear());

export const onThemeChange = (listener) => darkness.addEventListener("change", listener);

/** A colour of base.css by its name, such as "accent" or "series-0". */
export function colour(name) {
  if (!known.has(name)) {
    known.set(
      name,
      getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim(),
    );
  }
  return known.get(name);
}

export const seriesColour = (index) => colour(`series-${index % 4}`);

export const translucent = (hex, opacity) =>
  `rgba(${[1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16))},${opacity})`;

const evenly = (colours) => colours.map((stop, index) => [index / (colours.length - 1), stop]);

export const SEQUENTIAL = evenly([
  "#440154",
  "#414487",
  "#2a788e",
  "#22a884",
  "#7ad151",
  "#fde725",
]);
export const DIVERGING = evenly(["#2b6cb0", "#8dbbdc", "#f4f2ee", "#f0b27a", "#c8570f"]);
// For differences, so that they are not mistaken for the values that they are differences of.
export const DIFFERENCE = evenly(["#6a3d9a", "#b9a3d3", "#f4f2ee", "#8cc7b5", "#0b7a64"]);

// Paul Tol's light scheme, on which dark lines and dots stay visible.
const CATEGORIES = [
  "#77aadd",
  "#eedd88",
  "#ee8866",
  "#44bb99",
  "#ffaabb",
  "#99ddff",
  "#aaaa00",
  "#bbcc33",
  "#dddddd",
];

export const categoryColour = (index) =>
  CATEGORIES[index] ?? `hsl(${Math.round(index * 137.5) % 360}, 45%, ${55 + (index % 3) * 10}%)`;

/** A scale of flat bands, for values 0, 1, … drawn from −0.5 to the count less 0.5. */
export const bands = (colours) =>
  colours.flatMap((band, index) => [
    [index / colours.length, band],
    [(index + 1) / colours.length, band],
  ]);

// The mark of an action that is named after a direction.
export const ARROWS = {
  left: "←",
  west: "←",
  right: "→",
  east: "→",
  up: "↑",
  north: "↑",
  down: "↓",
  south: "↓",
};
