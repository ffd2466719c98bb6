// The run page: follows the run, and hands the selected program to every panel.

import { showCaptions, showMissing } from "@/inspector/captions.js";
import { CodeView } from "@/inspector/code.js";
import { Curves } from "@/inspector/curves.js";
import { ask, askAfresh, askOnce, forgetAnswers, offline, page } from "@/inspector/data.js";
import { Editor } from "@/inspector/editor.js";
import { Front, MEASURES } from "@/inspector/front.js";
import { guardLinks, showLinks } from "@/inspector/links.js";
import { Panels } from "@/inspector/panels.js";
import { ProgramView } from "@/inspector/program.js";
import { SavedEdits } from "@/inspector/saved.js";
import { announce } from "@/inspector/screen.js";
import { describeShown, Selection } from "@/inspector/selection.js";
import { Weights } from "@/inspector/weights.js";
import { byId, keepInUrl, toast } from "@/js/dom.js";
import { RequestError } from "@/js/http.js";
import { keepUpToDate, showStatus, showTrouble } from "@/js/status.js";
import { Stepper } from "@/js/stepper.js";
import { latestOnly, whileBusy } from "@/js/waiting.js";

const PREPARING_PAUSE = 60;

class RunPage {
  points = [];
  tested = new Map();
  selection = new Selection();
  isActive = false;
  // What is on screen. It lags behind the selection while `isLoading`.
  shown = null;
  isLoading = true;
  panels = null;

  view = new ProgramView(byId("formula"), byId("tree"), (path) => this.selectPart(path));
  weights = new Weights((path) => this.selectPart(path));
  stepper = new Stepper(byId("stepper"), { onChange: (index) => this.changeIteration(index) });
  curves = new Curves((index) => this.stepper.choose(index));
  // Not kept, because an export names the verdicts that stand at the moment.
  code = new CodeView((program) => askOnce("code", { program }));
  front = new Front({
    charted: [MEASURES.validation, MEASURES.fidelity],
    listed: Object.values(MEASURES),
    onPick: ({ tokens, program }) => this.pick({ tokens }, program),
  });
  saved = new SavedEdits({
    onPick: ({ id, program }) => this.pick({ edit: id }, program),
    onRemoved: (id) => this.select(this.selection.edit === id ? { edit: null } : {}),
  });
  editor =
    page.urls &&
    new Editor({
      onDraft: (draft) => this.showDraft(draft),
      onSaved: (answer) => this.addSavedEdit(answer),
      onValidity: () => this.announce(),
    });
  draw = latestOnly((isWanted) => this.show(isWanted));

  refresh() {
    this.isLoading = true;
    return this.draw();
  }

  select(changes) {
    this.selection.change(changes);
    return this.refresh();
  }

  /** Whoever picks something to look at stops following the newest iteration. */
  stay() {
    if (this.isActive) this.stepper.pin(this.stepper.index);
  }

  /** An open editor takes the picked `program`. */
  async pick(choice, program) {
    this.stay();
    this.selection.replace(choice);
    if (!(this.editor?.isOpen && program)) return this.refresh();
    this.isLoading = true;
    return this.editor.open((await ask("program", { program })).editable ?? program);
  }

  async selectPart(path) {
    this.stay();
    await this.select({ part: path === this.selection.part ? null : path });
    // Below a long program, or on a phone, the part's panel may be off the screen.
    byId("part").scrollIntoView({ block: "nearest" });
  }

  changeIteration(index) {
    this.curves.point(index);
    const isByHand = this.shown && (this.stepper.chosen != null || !this.isActive);
    if (isByHand) this.selection.replace();
    this.nameIteration();
    return this.refresh();
  }

  /** A run that has ended may be continued, and its address must still name the same program. */
  nameIteration() {
    if (!this.isActive && !offline) keepInUrl({ iteration: this.stepper.index + 1 });
  }

  showDraft(draft) {
    const part = draft?.program === this.shown?.program ? this.selection.part : null;
    return this.select({ draft, part });
  }

  addSavedEdit({ id, saved }) {
    this.saved.all = saved;
    toast("Saved");
    return this.select({ draft: null, tokens: null, edit: id });
  }

  announce() {
    if (!this.shown) return;
    const { program, description, isUnsaved, saved } = this.shown;
    const isStale = Boolean(this.editor?.isAhead);
    announce({ program, formula: description.formula, isEdit: isUnsaved || !!saved, isStale });
  }

  /** Gives what to show, and the panels' promise to draw it. */
  async load() {
    const { selection, panels } = this;
    const [{ index }, { draft }] = [this.stepper, selection];
    const loading = ask("iteration", { index });
    const stored = await selection.stored(index, this.points[index].program, this.saved.all);
    const { program } = draft ?? stored;
    const describing = draft ?? ask("program", { program });
    const drawing = program !== panels.program && panels.load(program);
    const [iteration, description] = await Promise.all([loading, describing]);
    return [{ stored, draft, iteration, description }, drawing];
  }

  async show(isWanted) {
    clearTimeout(this.preparing);
    const [loaded, drawing] = await whileBusy(byId("results"), this.load());
    if (!isWanted()) return;
    const { iteration, description } = loaded;
    const trouble = iteration.unavailable ?? description.unavailable;
    byId("results").classList.toggle("outdated", Boolean(trouble));
    if (trouble) return showMissing(trouble);
    const shown = (this.shown = describeShown(loaded));
    this.isLoading = false;
    const { view, selection } = this;
    showCaptions(shown, this.stepper.lost);
    view.show(description);
    byId("edit")?.removeAttribute("disabled");
    view.markEdits((iteration.index && shown.edits) || []);
    this.weights.show(description);
    view.select(selection.part);
    this.code.show(description.program);
    showLinks(shown);
    this.saved.show(shown.isUnsaved ? null : shown.saved);
    this.panels.show(shown, selection.part);
    this.announce();
    await Promise.all([this.front.draw(iteration, shown.program), drawing]);
    if (!isWanted()) return;
    byId("results").dataset.drawn = iteration.index + 1;
    // Not before this iteration is on the screen, nor while the slider is being dragged.
    if (!selection.draft) this.preparing = setTimeout(() => this.prepare(), PREPARING_PAUSE);
  }

  prepare() {
    const { index } = this.stepper;
    for (const near of [index + 1, index - 1]) {
      if (this.points[near]) this.panels.prepare(near, this.points[near].program);
    }
  }

  async buildPanels() {
    const space = await askAfresh("space");
    if (space.unavailable) throw new RequestError(400, { error: space.unavailable });
    for (const element of document.querySelectorAll("[data-needs-results]")) element.hidden = false;
    const { view, tested, editor } = this;
    this.panels = new Panels(space, { view, tested, onTry: editor?.open.bind(editor) });
  }

  async update() {
    const { points } = this;
    const news = await askAfresh("progress", offline ? {} : { after: points.length });
    showStatus(news);
    if (news.points.length) {
      const isFirst = !points.length;
      if (isFirst) await this.buildPanels();
      points.push(...news.points);
      for (const tested of Object.entries(news.tested)) this.tested.set(...tested);
      this.isActive ||= news.active;
      const hasNewOracle = page.trains_oracle && !isFirst;
      if (hasNewOracle) forgetAnswers();
      await this.stepper.setCount(points.length);
      if (hasNewOracle) await this.panels.load(this.panels.program);
      await this.curves.draw([{ label: "Program", ink: "series-0", points }]);
      if (isFirst) this.editor?.resume();
      else this.panels.showScores();
    }
    const hasEnded = this.isActive && !news.active;
    this.isActive = news.active;
    if (hasEnded && points.length) this.nameIteration();
    return this.isActive;
  }

  listen() {
    const on = (id, type, listener) => byId(id)?.addEventListener(type, listener);
    // Sent from here, because following the form's redirect would lose the selection.
    on("stop", "submit", (event) => {
      event.preventDefault();
      const body = new FormData(event.target);
      fetch(event.target.action, { method: "POST", body, redirect: "manual" }).catch(showTrouble);
    });
    on("follow-steps", "change", ({ target }) => this.pick({ step: target.checked ? 1 : null }));
    on("back", "click", () => this.pick({ step: null }));
    on("part-close", "click", () => this.selectPart(null));
    on("edit", "click", () => {
      this.stay();
      this.editor.open(this.shown.description.editable);
    });
    guardLinks(() => ({
      isLoading: this.isLoading,
      isAhead: this.editor?.isAhead,
      isUnsaved: this.shown?.isUnsaved,
    }));
  }

  async start() {
    this.listen();
    showStatus(page.progress);
    const hasMore = await this.update().catch((error) => {
      showTrouble(error);
      return true;
    });
    if (hasMore) keepUpToDate(() => this.update());
  }
}

new RunPage().start();
