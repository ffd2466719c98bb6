// The selected subexpression: its own heatmap, and what the program earns without it.

import { ask } from "@/inspector/data.js";
import { Heatmap } from "@/inspector/heatmap.js";
import { partScale } from "@/inspector/scales.js";
import { amount, describeGap } from "@/inspector/wording.js";
import { byId, el } from "@/js/dom.js";
import { latestOnly, whileBusy } from "@/js/waiting.js";

export class Part {
  query = null;

  constructor(maps, onTry) {
    this.maps = maps;
    this.onTry = onTry;
    this.heatmap = new Heatmap(byId("part-map"), maps.onPick);
    this.drawMap = latestOnly((isWanted) => whileBusy(byId("part-map"), this.loadMap(isWanted)));
    this.measure = latestOnly((isWanted) => this.loadAblation(isWanted));
  }

  show(program, path) {
    if (this.query?.program === program && this.query.path === path) return;
    this.query = path == null ? null : { program, path };
    byId("part").hidden = !this.query;
    byId("front").classList.toggle("covered", Boolean(this.query));
    this.drawMap();
    this.measure();
  }

  async loadMap(isWanted) {
    if (!this.query) return;
    const map = await this.maps.fetch(this, "part");
    if (!isWanted()) return;
    byId("part-formula").textContent = map.formula ?? "";
    const title = { Bool: "Where it holds", Action: "What it chooses" }[map.type] ?? "Its value";
    await this.heatmap.draw(title, map, map.z && partScale(map), {
      ...this.maps.slice,
      ...map.along,
    });
  }

  async loadAblation(isWanted) {
    if (!this.query) return;
    const result = byId("part-ablation");
    result.replaceChildren(el("p", { class: "muted" }, "Playing the program without it…"));
    const without = await ask("ablation", this.query);
    if (!isWanted()) return;
    if (without.unavailable) {
      result.replaceChildren(el("p", { class: "muted" }, without.unavailable));
      return;
    }
    const { change, mean, gap, formula, episodes } = without;
    const onclick = () => this.onTry(formula);
    result.replaceChildren(
      el(
        "p",
        {},
        `Without it (${change}), the return on the ${episodes} test episodes is `,
        el("strong", {}, amount(mean)),
        `: ${describeGap(gap, "before")}.`,
      ),
      this.onTry
        ? el("button", { type: "button", class: "small", onclick }, "Edit without it")
        : "",
    );
  }
}
