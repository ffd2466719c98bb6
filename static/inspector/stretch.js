// A scale that is even near the best values and logarithmic far below them, so that a few hopeless
// values do not flatten the differences among the good ones.

import { roundedWithin } from "../js/dom.js";

const TICKS = 4;
// Differences below this share of the whole range are not worth magnifying further.
const FINEST = 0.003;

/** `place(value)` is a value's height, and `ticks` are round values at about even heights. */
export function stretched(values) {
  const best = Math.max(...values);
  const gaps = values
    .map((value) => best - value)
    .filter(Boolean)
    .sort((a, b) => a - b);
  const range = gaps.at(-1);
  if (!range) return { place: (value) => value, ticks: [roundedWithin(best, 0)] };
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
  return { place, ticks };
}
