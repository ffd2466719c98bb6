// One program as a formula and a tree, with its changed, selected and live parts marked in both.

import { el, keepFitted } from "../js/dom.js";
import { drawTree, isWithin } from "./tree.js";

const TREE_HEIGHT = 270;

export const describeEdit = ({ before, after }) =>
  el("span", {}, el("code", {}, before), " became ", el("mark", {}, el("code", {}, after)));

export class ProgramView {
  constructor(formula, tree, onSelect) {
    Object.assign(this, { formula, tree, program: null });
    this.fit = keepFitted(formula);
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
    if (description.tree.label === "tuple") this.splitActions(description.tree.children);
    const frame = { width: this.formula.clientWidth, height: TREE_HEIGHT };
    this.tree.replaceChildren(drawTree(description.tree, frame));
    this.fit();
  }

  /** Give each of several actions a line of its own. */
  splitActions(actions) {
    const whole = this.formula.querySelector("math");
    const lines = actions.flatMap(({ path, role }) => {
      const line = whole.cloneNode();
      line.append(whole.querySelector(`[data-path="${path}"]`));
      return [el("span", { class: "help" }, `${role} =`), line];
    });
    whole.replaceWith(el("div", { class: "actions-apart" }, lines));
  }

  /** Give the subexpressions at `paths` a class. */
  mark(name, paths) {
    for (const part of this.formula.querySelectorAll("[data-path]")) {
      part.classList.toggle(name, paths.includes(part.dataset.path));
    }
    for (const node of this.tree.querySelectorAll("[data-path]")) {
      node.classList.toggle(
        name,
        paths.some((path) => isWithin(node.dataset.path, path)),
      );
    }
  }

  markEdits(edits) {
    this.mark(
      "changed",
      edits.map(({ path }) => path),
    );
    this.mark(
      "reused",
      edits.flatMap(({ reused }) => reused),
    );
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
      taken
        .filter(([, flags]) => flags[Math.min(step, flags.length - 1)] === flag)
        .map(([path]) => path);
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
