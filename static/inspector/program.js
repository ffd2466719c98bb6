// One program as a formula and a tree, with its changed, selected and live parts marked in both.

import { el } from "../js/dom.js";
import { drawTree, isWithin } from "./tree.js";

const SMALLEST_FORMULA_SCALE = 0.7;

export const describeEdit = ({ before, after }) =>
  el("p", {}, el("code", {}, before), " became ", el("mark", {}, el("code", {}, after)));

export class ProgramView {
  constructor(formula, tree, onSelect) {
    Object.assign(this, { formula, tree, program: null });
    new ResizeObserver(() => requestAnimationFrame(() => this.fit())).observe(formula);
    if (!onSelect) return;
    for (const element of [formula, tree]) {
      element.classList.add("selectable");
      element.addEventListener("click", ({ target }) => {
        const part = target.closest("[data-path]");
        if (part) onSelect(part.dataset.path);
      });
    }
  }

  show(description) {
    if (description.program === this.program) return;
    this.program = description.program;
    // The server escapes every name that goes into the MathML.
    this.formula.innerHTML = description.mathml;
    this.tree.replaceChildren(drawTree(description.tree));
    this.fit();
  }

  fit() {
    const math = this.formula.querySelector("math");
    if (!math) return;
    math.style.fontSize = "";
    const scale = (this.formula.clientWidth - 16) / math.getBoundingClientRect().width;
    if (scale < 1) math.style.fontSize = `${Math.max(scale, SMALLEST_FORMULA_SCALE)}em`;
  }

  /** Give the subexpressions at `paths` a class. */
  mark(name, paths) {
    for (const part of this.formula.querySelectorAll("[data-path]")) {
      part.classList.toggle(name, paths.includes(part.dataset.path));
    }
    for (const node of this.tree.querySelectorAll("[data-path]")) {
      node.classList.toggle(name, paths.some((path) => isWithin(node.dataset.path, path)));
    }
  }

  select(path) {
    this.mark("selected", path == null ? [] : [path]);
    for (const node of this.tree.querySelectorAll("[data-path]")) {
      node.setAttribute("aria-selected", node.dataset.path === path);
    }
  }

  /** Light the branches that decide the action at `step` of `episode`; with no step, none. */
  light(episode, step) {
    const isLit = step != null && episode?.program === this.program;
    const taken = Object.entries(isLit ? episode.branches : {});
    const flagged = (flag) =>
      taken.filter(([, flags]) => flags[Math.min(step, flags.length - 1)] === flag).map(([path]) => path);
    const [live, idle] = [flagged("1"), flagged("0")];
    for (const branch of this.tree.querySelectorAll("[data-branch]")) {
      const path = branch.dataset.branch;
      const isIdle = idle.some((ancestor) => isWithin(path, ancestor));
      branch.classList.toggle("idle", isIdle);
      branch.classList.toggle("live", !isIdle && live.some((ancestor) => isWithin(path, ancestor)));
    }
    for (const part of this.formula.querySelectorAll("[data-path]")) {
      part.classList.toggle("idle", idle.includes(part.dataset.path));
    }
  }
}
