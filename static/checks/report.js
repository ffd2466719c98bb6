// The printable report.

import { drawStress } from "@/checks/stress.js";
import { drawHistory, importedNote, rangesNote, verdictCards } from "@/checks/verdicts.js";
import { byId, el, readJson } from "@/js/dom.js";

const { checks } = readJson("checks-page");
const [verify, stress] = ["verify", "stress"].map((what) => checks.find((c) => c.what === what));
const nothing = (text) => el("p", { class: "muted" }, text);

function showVerdicts(parent) {
  const cards = verdictCards(verify);
  parent.append(...[importedNote(verify), rangesNote(verify), ...cards].filter(Boolean));
  return verify.results.flatMap(({ counterexamples: [first, ...others] }, index) => {
    const list = cards[index].querySelector("ul");
    list.firstChild?.after(
      ...others.map(({ text }) => el("li", {}, `Another counterexample: ${text}.`)),
    );
    return first ? drawHistory(cards[index], first) : [];
  });
}

byId("print").addEventListener("click", () => print());
if (!verify)
  byId("report-verify").append(nothing("No requirement has been checked for this program."));
if (!stress) byId("report-stress").append(nothing("This program has not been stressed."));
else if (stress.imported) byId("report-stress").append(importedNote(stress));
await Promise.all([
  ...(verify ? showVerdicts(byId("report-verify")) : []),
  stress && drawStress(byId("report-stress"), stress.results),
]);
document.querySelector("main").dataset.drawn = "";
