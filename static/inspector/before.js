// In a run that started from a program: that program beside the one shown, on the same episodes.

import { ask, page } from "@/inspector/data.js";
import { withMargin } from "@/inspector/wording.js";
import { byId, el, fixed } from "@/js/dom.js";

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

export class BeforeAndAfter {
  constructor(program) {
    this.loadBefore({ program });
  }

  async loadBefore(query) {
    const { formula } = await ask("program", query);
    byId("before-rows").replaceChildren(row("Before", formula));
    const { estimate, fidelity } = await ask("score", query);
    byId("before-rows").replaceChildren(row("Before", formula, estimate, fidelity));
  }

  show({ description, score, tested }) {
    const isWhole = score?.estimate?.episodes === page.task.episodes;
    const estimate = isWhole ? score.estimate : tested?.own;
    byId("after-rows").replaceChildren(
      row("After", description.formula, estimate, score?.fidelity),
    );
  }
}
