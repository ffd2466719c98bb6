// How returns, differences and names are put into words.

import { fixed, within } from "../js/dom.js";

/** A return. Small ones, such as a chance of reaching a goal, get another decimal. */
export const amount = (value) => fixed(value, Math.abs(value) < 2 ? 2 : 1);

export const signed = (value) => (value > 0 ? "+" : "") + amount(value);

/** A paired difference. */
export function describeGap({ mean, low, high }, reference) {
  if (low === 0 && high === 0) return `the same as ${reference} in every episode`;
  const interval = `95% interval ${signed(low)} to ${signed(high)}`;
  if (amount(Math.abs(mean)) === amount(0)) return `about the same as ${reference} (${interval})`;
  return `${amount(Math.abs(mean))} ${mean < 0 ? "less" : "more"} than ${reference} (${interval})`;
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
