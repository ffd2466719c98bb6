// The table of a run's saved edits.

import { page } from "@/inspector/data.js";
import { byId, el, replaceRows, toast } from "@/js/dom.js";
import { postJson } from "@/js/http.js";

export class SavedEdits {
  all = page.saved;

  constructor({ onPick, onRemoved }) {
    this.onPick = onPick;
    this.onRemoved = onRemoved;
  }

  show(current) {
    byId("saved").hidden = !this.all.length;
    replaceRows(
      byId("saved-rows"),
      this.all.map((saved) => this.row(saved, saved === current)),
    );
  }

  row(saved, isCurrent) {
    const pick = { type: "button", class: "formula-text", onclick: () => this.onPick(saved) };
    const remove = {
      type: "button",
      class: "small quiet danger",
      "aria-label": `Delete ${saved.name}`,
      onclick: () => this.remove(saved),
    };
    return el(
      "tr",
      { "aria-current": String(isCurrent) },
      el("th", { scope: "row" }, saved.name),
      el("td", {}, el("button", pick, el("span", {}, saved.formula))),
      el("td", { class: "number" }, page.urls && el("button", remove, "Delete")),
    );
  }

  async remove({ id, name }) {
    if (!confirm(`Delete the edit “${name}”?`)) return;
    const answer = await postJson(page.urls.forget, { id }).catch(({ message }) => toast(message));
    if (!answer) return;
    this.all = answer.saved;
    this.onRemoved(id);
  }
}
