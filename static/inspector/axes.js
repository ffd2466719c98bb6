// Scales on which a few hopeless values do not flatten the differences among the good ones.
// Each gives `place(value)`, which is a value's height, and the options of its axis.

import { significant } from "@/js/dom.js";

const TICKS = 4;
// Differences below this share of the whole range are not worth magnifying further.
const FINEST = 0.003;
// An even scale will do while the whole range is within so many times that of the good values.
const EVEN_UP_TO = 5;

export const isKnown = (value) => value != null;

export const fromZero = () => ({
  place: (value) => value,
  options: { type: "linear", rangemode: "tozero", exponentformat: "e" },
});

/** For errors that span decades. Exact fits sit at its foot, since it has no 0. */
export function logarithmic(errors) {
  const positive = errors.filter((error) => error > 0);
  const [least, most] = [Math.min(...positive), Math.max(...positive)];
  if (!(most > 100 * least)) return fromZero();
  const foot = positive.length < errors.length ? least / 10 : least;
  const dtick = Math.ceil(Math.log10(most / foot) / 6);
  return {
    place: (error) => Math.max(error, foot),
    options: { type: "log", exponentformat: "power", dtick },
  };
}

/**
 * Even near the highest value and logarithmic far below it, with round ticks at even heights.
 * The even part holds the best third of the values, or fewer `rivals` of the highest.
 */
export function stretched(values, rivals = Infinity) {
  const best = Math.max(...values);
  const gaps = values
    .map((value) => best - value)
    .filter(Boolean)
    .sort((a, b) => a - b);
  const range = gaps.at(-1);
  const near = gaps[Math.min(Math.floor((gaps.length - 1) / 3), rivals - 1)];
  const unit = Math.max(near, FINEST * range);
  if (!(range > EVEN_UP_TO * unit)) return { place: (value) => value, options: {} };
  const place = (value) => -Math.asinh((best - value) / unit);
  const valueAt = (height) => best + unit * Math.sinh(height);
  const spacing = -place(best - range) / TICKS;
  const ticks = Array.from({ length: TICKS + 1 }, (_, count) => {
    const height = -count * spacing;
    const room = (valueAt(height + spacing / 4) - valueAt(height - spacing / 4)) / 2;
    const step = 10 ** Math.floor(Math.log10(room));
    const round = [5, 2, 1].find((factor) => factor * step <= room) * step;
    return Math[count ? "round" : "floor"](valueAt(height) / round) * round;
  });
  const ticktext = ticks.map((tick) => significant(tick, 12));
  return { place, options: { tickvals: ticks.map(place), ticktext } };
}
