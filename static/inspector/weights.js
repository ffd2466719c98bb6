// A long program's linear terms, as a table of weights by input.

import { byId, el, significant } from "@/js/dom.js";

function cell(weight, onSelect) {
  if (!weight) return el("td");
  const button = {
    type: "button",
    class: weight.value < 0 ? "negative" : "positive",
    onclick: () => onSelect(weight.path),
  };
  return el("td", { class: "number" }, el("button", button, significant(weight.value)));
}

function fill({ columns, rows }, onSelect) {
  const heading = ({ name, note }) =>
    el("th", { class: "number" }, name, note && el("small", {}, note));
  const row = (name) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, name || "constant"),
      columns.map((column) =>
        cell(
          column.weights.find((one) => one.of === name),
          onSelect,
        ),
      ),
    );
  byId("weights-table").replaceChildren(
    el("thead", {}, el("tr", {}, el("th", {}, "Weight of"), columns.map(heading))),
    el("tbody", {}, rows.map(row)),
  );
}

export class Weights {
  shown = null;

  constructor(onSelect) {
    this.onSelect = onSelect;
  }

  /** @param {import("@/inspector/answers.d.ts").Description} description */
  show({ weights }) {
    byId("weights").hidden = !weights;
    if (weights && weights !== this.shown) fill(weights, this.onSelect);
    this.shown = weights;
  }
}
