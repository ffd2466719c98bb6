// Editing the shown program in place, and what can be done with the result.

import { byId, el } from "../js/dom.js";
import { postJson } from "../js/http.js";
import { latestOnly, page } from "./data.js";

const TYPING_PAUSE = 150;
const CONTEXT_CHARACTERS = 40;

export class Editor {
  /** `onDraft(description)` hears of each valid program, and of null when editing ends. */
  constructor({ onDraft, onSaved }) {
    Object.assign(this, { onDraft, draft: null, text: byId("editor-text") });
    // A draft outlives a reload, so that typing is never lost.
    this.storageKey = `draft ${page.data_url}`;
    this.check = latestOnly((isWanted) => this.read(isWanted));
    this.text.addEventListener("input", () => {
      sessionStorage.setItem(this.storageKey, this.text.value);
      this.allow(false);
      clearTimeout(this.timer);
      this.timer = setTimeout(this.check, TYPING_PAUSE);
    });
    byId("editor-close").addEventListener("click", () => this.close());
    for (const button of byId("editor-spelling").children) {
      button.addEventListener("click", () => this.open(this.draft[button.value]));
    }
    byId("save-form").addEventListener("submit", async () => {
      const saved = await this.send(page.urls.save, { name: byId("save-name").value });
      if (!saved) return;
      byId("save-name").value = "";
      this.close(() => onSaved(saved));
    });
    for (const [id, constantsOnly] of [
      ["tune", true],
      ["search-from", false],
    ]) {
      byId(id).addEventListener("click", async () => {
        const launched = await this.send(page.urls.search, { constants_only: constantsOnly });
        if (!launched) return;
        sessionStorage.removeItem(this.storageKey);
        location.assign(launched.url);
      });
    }
  }

  resume() {
    const text = sessionStorage.getItem(this.storageKey);
    if (text && !this.isOpen) this.open(text);
  }

  open(text) {
    this.reveal(true);
    this.text.value = text;
    sessionStorage.setItem(this.storageKey, text);
    this.text.focus({ preventScroll: true });
    this.allow(false);
    return this.check();
  }

  close(then = () => this.onDraft(null)) {
    clearTimeout(this.timer);
    sessionStorage.removeItem(this.storageKey);
    this.reveal(false);
    this.draft = null;
    byId("edit").focus({ preventScroll: true });
    then();
  }

  reveal(isOpen) {
    this.isOpen = isOpen;
    byId("editor").hidden = !isOpen;
    byId("edit").hidden = isOpen;
  }

  allow(isValid) {
    for (const button of byId("editor").querySelectorAll("[data-needs-program]"))
      button.disabled = !isValid;
  }

  async read(isWanted) {
    const text = this.text.value;
    const answer = await postJson(page.urls.read, { text }).catch(({ message }) => ({
      problem: { message },
    }));
    if (!isWanted() || !this.isOpen || text !== this.text.value) return;
    this.report(answer.problem, text);
    this.allow(!answer.problem);
    if (answer.problem) return;
    this.draft = answer;
    const spelling =
      text.trim() === answer.program
        ? "program"
        : text.trim() === answer.formula
          ? "formula"
          : null;
    for (const button of byId("editor-spelling").children) {
      if (spelling) button.setAttribute("aria-pressed", button.value === spelling);
    }
    this.onDraft(answer);
  }

  async send(url, fields) {
    this.allow(false);
    const answer = await postJson(url, { text: this.text.value, ...fields }).catch(
      ({ message }) => ({ problem: { message } }),
    );
    this.allow(true);
    this.report(answer.problem, this.text.value);
    return answer.problem ? null : answer;
  }

  report(problem, text) {
    this.text.setAttribute("aria-invalid", Boolean(problem?.span));
    const box = byId("editor-problem");
    box.hidden = !problem;
    box.replaceChildren(problem?.message ?? "");
    if (!problem?.span) return;
    // Spans count characters as Python does, not in UTF-16 units.
    const [letters, [start, end]] = [[...text], problem.span];
    const piece = (from, to) => letters.slice(Math.max(from, 0), to).join("");
    const culprit = el("mark", {}, piece(start, end) || " ");
    box.append(
      el(
        "code",
        {},
        start > CONTEXT_CHARACTERS && "…",
        piece(start - CONTEXT_CHARACTERS, start),
        culprit,
        piece(end, end + CONTEXT_CHARACTERS),
        end + CONTEXT_CHARACTERS < letters.length && "…",
      ),
    );
  }
}
