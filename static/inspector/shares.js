// How often each branch is taken, and how often the program agrees with each of the oracle's actions.

import { byId, el, percent } from "../js/dom.js";

function table(id, titles, rows) {
  const number = (tag) => (text) => el(tag, { class: "number" }, text);
  const [first, ...others] = titles;
  return el(
    "table",
    { id },
    el("thead", {}, el("tr", {}, el("th", {}, first), others.map(number("th")))),
    el(
      "tbody",
      {},
      rows.map(([name, ...shares]) =>
        el("tr", {}, el("th", { scope: "row" }, name), shares.map(number("td"))),
      ),
    ),
  );
}

/** What the run stored comes first, so that the page agrees with the terminal. */
export function showShares({ entry, score }) {
  const isStored = entry?.branches?.length || entry?.agreement?.length;
  const source = isStored ? entry : score;
  const { branches = [], agreement = [] } = source ?? {};
  const states = isStored ? "held-out states" : "test states";
  const taken = branches.map(({ condition, then, otherwise }) => [
    el("code", {}, condition),
    percent(then),
    percent(otherwise),
  ]);
  const matched = agreement.map(({ action, share, agreement }) => [
    action,
    percent(share),
    percent(agreement),
  ]);
  const tables = [
    taken.length && table("branches", [`Share of ${states}`, "Then", "Else"], taken),
    matched.length &&
      table("agreement", ["The oracle's action", `Of ${states}`, "Program agrees"], matched),
  ].filter(Boolean);
  // Until the next program's figures come, the old ones keep their room, so that nothing jumps.
  byId("shares").style.visibility = source ? "" : "hidden";
  if (!source) return;
  byId("shares").hidden = !tables.length;
  byId("shares").replaceChildren(...tables);
}
