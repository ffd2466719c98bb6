// One program as a formula and a tree, with its changed, selected and live parts marked in both.

import { drawTree, focusNode, isWithin } from "@/inspector/tree.js";
import { el, keepFitted } from "@/js/dom.js";

const TREE_HEIGHT = 270;
const BRIEF_CHARACTERS = 160;

/** Whether the edits are few and small enough to be read one by one. */
export const areBrief = (edits) =>
  edits.every(({ path }) => path) &&
  edits.map(({ before, after }) => before + after).join("").length <= BRIEF_CHARACTERS;

export const describeEdit = ({ before, after }) =>
  el("span", {}, el("code", {}, before), " became ", el("mark", {}, el("code", {}, after)));

/** The server escapes every name that goes into the MathML. */
function typeset(mathml, attributes = {}) {
  const holder = el("span", attributes);
  holder.innerHTML = mathml;
  return holder;
}

/** A sum is set term by term, so that it can break between them. */
const drawTerms = ({ terms }) =>
  el(
    "span",
    { class: "line-terms" },
    terms.map((term) => typeset(term)),
  );

const drawLine = (line) => [
  typeset(`${line.name}<math><mo form="infix">=</mo></math>`, {
    class: "line-name",
    "data-path": line.path,
  }),
  drawTerms(line),
];

/** A sum that wraps, or a `let`, has no element of its own, so its outermost parts stand for it. */
function isShownBy(part, path) {
  const isOutermost = !part.parentElement.closest("[data-path]");
  return isOutermost ? isWithin(part.dataset.path, path) : part.dataset.path === path;
}

export class ProgramView {
  program = null;
  marks = {};
  opened = new Set();

  constructor(formula, tree, onSelect) {
    this.formula = formula;
    this.tree = tree;
    this.fit = keepFitted(formula);
    this.definitions = el("div", { class: "definitions" });
    formula.after(this.definitions);
    if (!onSelect) return;
    for (const element of [formula, tree]) {
      element.classList.add("selectable");
      element.addEventListener("click", ({ target }) => {
        const part = target.closest("[data-path]");
        if (part) onSelect(part.dataset.path);
      });
    }
  }

  /** @param {import("@/inspector/answers.d.ts").Description} description */
  show({ program, lines, tree, definitions, is_long: isLong }) {
    if (program === this.program) return;
    this.program = program;
    this.root = tree;
    this.marks = {};
    this.formula.classList.toggle("wraps", isLong);
    const isAlone = lines.length === 1 && !isLong;
    this.formula.replaceChildren(
      isAlone ? drawTerms(lines[0]) : el("div", { class: "lines-apart" }, lines.flatMap(drawLine)),
    );
    this.definitions.hidden = !definitions.length;
    this.definitions.replaceChildren(
      el("p", { class: "help" }, "where, in its DSL,"),
      el("div", { class: "lines-apart" }, definitions.flatMap(drawLine)),
    );
    this.drawTree();
    this.fit();
  }

  drawTree() {
    const frame = { width: this.formula.clientWidth, height: TREE_HEIGHT };
    const folding = { opened: this.opened, onFold: (path) => this.fold(path) };
    this.tree.replaceChildren(drawTree(this.root, frame, folding));
  }

  fold(path) {
    if (!this.opened.delete(path)) this.opened.add(path);
    this.drawTree();
    for (const marked of Object.entries(this.marks)) this.mark(...marked);
    focusNode(this.tree, this.tree.querySelector(`[data-path="${path}"]`));
  }

  /** Give the subexpressions at `paths` a class. */
  mark(name, paths) {
    this.marks[name] = paths;
    for (const part of this.formula.querySelectorAll("[data-path]")) {
      part.classList.toggle(
        name,
        paths.some((path) => isShownBy(part, path)),
      );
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
