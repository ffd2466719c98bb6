// How a heatmap's values become colours, with the legend that says so.

import { page } from "@/inspector/data.js";
import { el, within } from "@/js/dom.js";
import { ARROWS, bands, categoryColour, DIFFERENCE, DIVERGING, SEQUENTIAL } from "@/js/theme.js";

const NEUTRAL = "#e9e7e2";
// The share of values at each end which, near a pole, would wash out the rest.
const OUTLYING = 0.02;

function graded(name, colorscale, zmin, zmax, more = "") {
  const gradient = `background: linear-gradient(to right, ${colorscale.map(([, stop]) => stop)})`;
  const legend = [
    el("span", {}, name),
    el(
      "span",
      { class: "ramp" },
      within(zmin, zmax - zmin),
      el("i", { style: gradient }),
      within(zmax, zmax - zmin) + more,
    ),
  ];
  if (zmax > zmin) return { name, colorscale, zmin, zmax, legend };
  const only = el("span", {}, `${name} ${within(zmin, 0)} throughout`);
  return { name, colorscale, zmin, zmax: zmin + 1, legend: [only] };
}

function named(names, colours, marks) {
  const swatch = (index) => el("i", { class: "swatch", style: `--swatch: ${colours[index]}` });
  const legend = names.map((name, index) => el("span", {}, swatch(index), name));
  return { names, marks, colorscale: bands(colours), zmin: -0.5, zmax: names.length - 0.5, legend };
}

function sortedValues(maps) {
  const values = [];
  for (const { z } of maps)
    for (const row of z) for (const value of row) if (value != null) values.push(value);
  return new Float64Array(values).sort();
}

/** The range of sorted values, less the `outlying` share at each end. */
function extent(values, outlying = 0) {
  const spare = Math.floor(values.length * outlying);
  return [values[spare] ?? 0, values.at(-1 - spare) ?? 0];
}

/** @type {(name: string, range: number[]) => object} */
function numeric(name, [low, high]) {
  if (low >= 0 || high <= 0) return graded(name, SEQUENTIAL, low, high);
  const reach = Math.max(-low, high);
  return graded(name, DIVERGING, -reach, reach);
}

function choices() {
  const { names } = page.task.actions;
  const marks = names.map((name) => ARROWS[name] ?? "");
  return named(
    names,
    names.map((_, index) => categoryColour(index)),
    marks,
  );
}

/** One scale for all of `maps`, which show action number `output`. */
export function actionScale(output, maps) {
  const { discrete, names, low, high } = page.task.actions;
  if (discrete) return choices();
  const bounds = [low[output], high[output]];
  return numeric(names[output], bounds.includes(null) ? extent(sortedValues(maps)) : bounds);
}

export function partScale(map) {
  if (map.type === "Action") return choices();
  if (map.type === "Bool") return named(["does not hold", "holds"], [NEUTRAL, "#5ea4dc"]);
  const values = sortedValues([map]);
  const [low, high] = extent(values, OUTLYING);
  return numeric("value", high > low ? [low, high] : extent(values));
}

export function regretScale(maps) {
  const values = sortedValues(maps);
  const [[, top], [, most]] = [extent(values, OUTLYING), extent(values)];
  return graded("return lost", SEQUENTIAL, 0, top || most, top && most > top ? "+" : "");
}

/** Where `map` departs from `reference`, and the scale to draw that on. */
export function difference(map, reference, scale) {
  const { discrete } = page.task.actions;
  const gap = (a, b) => (a == null || b == null ? null : discrete ? Number(a !== b) : a - b);
  const z = map.z.map((row, y) => row.map((value, x) => gap(value, reference.z[y][x])));
  const reach = scale.zmax - scale.zmin;
  return [
    { ...map, z },
    discrete
      ? named(["same action", "different"], [NEUTRAL, "#9673c0"])
      : graded(scale.name, DIFFERENCE, -reach, reach),
  ];
}
