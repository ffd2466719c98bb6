// How often each branch is taken, and how often the program makes each choice right.

import { byId, el, percent } from "@/js/dom.js";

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

/**
 * `states` names what was counted, and `choice` what is agreed with.
 * @param {import("@/inspector/answers.d.ts").Shares} source Nothing, while it is being measured.
 */
export function showShares(source, { states, choice }) {
  const { branches = [], agreement = [] } = source ?? {};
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
    matched.length && table("agreement", [choice, `Of ${states}`, "Program agrees"], matched),
  ].filter(Boolean);
  // Until the next program's figures come, the old ones keep their room, so that nothing jumps.
  byId("shares").style.visibility = source ? "" : "hidden";
  if (!source) return;
  byId("shares").hidden = !tables.length;
  byId("shares").replaceChildren(...tables);
}
