// In a run that started from a program: that program beside the one shown, on the same episodes.

import { byId, el, fixed } from "../js/dom.js";
import { ask, page } from "./data.js";
import { withMargin } from "./wording.js";

const start = { program: page.start_program };

function row(label, formula, estimate, fidelity) {
  const earned = estimate ? withMargin(estimate) : "–";
  return el(
    "tr",
    {},
    el("th", { scope: "row" }, label),
    el("td", {}, el("code", {}, formula ?? "")),
    el("td", { class: "number" }, earned),
    page.has_oracle && el("td", { class: "number" }, fixed(fidelity, 2)),
  );
}

async function loadBefore() {
  const { formula } = await ask("program", start);
  byId("before-rows").replaceChildren(row("Before", formula));
  const { estimate, fidelity } = await ask("score", start);
  byId("before-rows").replaceChildren(row("Before", formula, estimate, fidelity));
}

let before;

export function showBeforeAndAfter({ description, score, tested }) {
  if (!start.program) return;
  before ??= loadBefore();
  const isWhole = score?.estimate?.episodes === page.task.episodes;
  const estimate = isWhole ? score.estimate : tested?.own;
  byId("after-rows").replaceChildren(row("After", description.formula, estimate, score?.fidelity));
}
