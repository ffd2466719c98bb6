// The tabs that show a program as a tree or as code. The page's address keeps the choice.

import { byId, fromUrl, keepInUrl } from "@/js/dom.js";
import { latestOnly, whileBusy } from "@/js/waiting.js";

export class CodeView {
  tabs = [...byId("views").children];
  chosen = this.tabs.find((tab) => tab.value === fromUrl("view")) ?? this.tabs[0];
  program = null;
  write = latestOnly((isWanted) => this.load(isWanted));

  /** `exportsOf(program)` gives its code by the tabs' names, or says why it is `unavailable`. */
  constructor(exportsOf) {
    this.exportsOf = exportsOf;
    for (const tab of this.tabs) tab.addEventListener("click", () => this.choose(tab));
  }

  choose(tab) {
    this.chosen = tab;
    keepInUrl({ view: tab.value === "tree" ? null : tab.value });
    if (this.program) this.show(this.program);
  }

  show(program) {
    this.program = program;
    for (const tab of this.tabs) tab.setAttribute("aria-pressed", tab === this.chosen);
    const isTree = this.chosen.value === "tree";
    byId("tree").hidden = !isTree;
    byId("code-view").hidden = isTree;
    if (!isTree) this.write();
  }

  async load(isWanted) {
    const { program, chosen } = this;
    const all =
      chosen.value === "program"
        ? { program }
        : await whileBusy(byId("code-view"), this.exportsOf(program));
    const code = all[chosen.value] ?? all.unavailable;
    // Writing the same text again would drop what the reader has selected in it.
    if (isWanted() && byId("code").textContent !== code) byId("code").textContent = code;
  }
}
