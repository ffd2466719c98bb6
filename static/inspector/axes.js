// Scales on which a few hopeless values do not flatten the differences among the good ones.
// Each gives `place(value)`, which is a value's height, and the options of its axis.

import { roundedWithin, significant } from "@/js/dom.js";

const TICKS = 4;
// Differences below this share of the whole range are not worth magnifying further.
const FINEST = 0.003;

export const isKnown = (value) => value != null;

const labelled = (place, ticks) => ({
  place,
  options: { tickvals: ticks.map(place), ticktext: ticks.map((tick) => significant(tick, 12)) },
});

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

/** Even near the highest value and logarithmic far below it, with round ticks at even heights. */
export function stretched(values) {
  const best = Math.max(...values);
  const gaps = values
    .map((value) => best - value)
    .filter(Boolean)
    .sort((a, b) => a - b);
  const range = gaps.at(-1);
  if (!range)
    return labelled(
      (value) => value,
      values.slice(0, 1).map((only) => roundedWithin(only, 0)),
    );
  const unit = Math.max(gaps[Math.floor((gaps.length - 1) / 3)], FINEST * range);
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
  return labelled(place, ticks);
}
