// How returns, differences and names are put into words.

import { fixed, significant, within } from "@/js/dom.js";

const MOST_DECIMALS = 6;

/** A return, with as many decimals as one the size of `like` needs: a chance of 0.74 needs two. */
export function amount(value, like = value) {
  const size = Math.abs(like) || 1;
  const decimals = size >= 10 ? 1 : Math.max(2, 1 - Math.floor(Math.log10(size)));
  return fixed(value, Math.min(decimals, MOST_DECIMALS));
}

/** A fidelity. That of a hopeless program can have many digits, of which few matter. */
export const likeness = (value, decimals = 3) =>
  value < -1000 ? significant(value) : fixed(value, decimals);

export const signed = (value, like) => (value > 0 ? "+" : "") + amount(value, like);

export const withMargin = ({ mean, margin }) => `${amount(mean)} ± ${amount(margin, mean)}`;

/** A paired difference. */
export function describeGap({ mean, low, high }, reference) {
  if (low === 0 && high === 0) return `the same as ${reference} in every episode`;
  // Decimals enough to tell the interval's ends apart.
  const like = Math.min(Math.max(-low, high), 5 * (high - low) || Infinity);
  const interval = `95% interval ${signed(low, like)} to ${signed(high, like)}`;
  const size = amount(Math.abs(mean), like);
  if (size === amount(0, like)) return `about the same as ${reference} (${interval})`;
  return `${size} ${mean < 0 ? "less" : "more"} than ${reference} (${interval})`;
}

export const describeValue = ({ name, low, high }, value) =>
  `${name} = ${within(value, high - low)}`;

/** A variable's name as a title. The dot of θ̇ is easy to miss, so it is spelt out too. */
export function titled(name) {
  const undotted = name.normalize("NFD").replace("\u0307", "");
  return undotted.normalize() === name.normalize() || name.length > 3
    ? name
    : `${name} (d${undotted}/dt)`;
}
