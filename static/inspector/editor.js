// Editing the shown program in place, and what can be done with the result.

import { persistently } from "@/inspector/connection.js";
import { page } from "@/inspector/data.js";
import { Typing } from "@/inspector/typing.js";
import { byId, el } from "@/js/dom.js";
import { postJson } from "@/js/http.js";
import { latestOnly } from "@/js/waiting.js";

const TYPING_PAUSE = 150;
const CONTEXT_CHARACTERS = 40;

export class Editor {
  draft = null;
  text = byId("editor-text");

  /**
   * `onDraft(description)` hears of each valid program, and of null when editing ends.
   * `onValidity()` hears when the text becomes a program, or stops being one.
   */
  constructor({ onDraft, onSaved, onValidity }) {
    this.onDraft = onDraft;
    this.onValidity = onValidity;
    this.typing = new Typing(`typing ${page.data_url}`);
    this.check = latestOnly((isWanted) => this.read(isWanted));
    this.text.addEventListener("input", () => {
      this.typing.type(this.text.value);
      this.allow(false);
      clearTimeout(this.timer);
      this.timer = setTimeout(this.check, TYPING_PAUSE);
    });
    byId("editor-close").addEventListener("click", () => {
      this.typing.replace(null);
      this.close();
      onDraft(null);
    });
    byId("restore").addEventListener("click", () => this.show(this.typing.restore()));
    for (const button of byId("editor-spelling").children) {
      button.addEventListener("click", () =>
        this.show(this.typing.respell(this.draft[button.value])),
      );
    }
    byId("save-form").addEventListener("submit", async () => {
      const saved = await this.send(page.urls.save, { name: byId("save-name").value });
      if (!saved) return;
      byId("save-name").value = "";
      this.typing.forget();
      this.close();
      onSaved(saved);
    });
    byId("search-from")?.addEventListener("click", () => this.launch({}));
    byId("tune-form").addEventListener("submit", ({ target }) =>
      this.launch({ constants_only: true, goal: new FormData(target).get("goal") }),
    );
  }

  /** Whether the text says something other than the program that the panels show. */
  get isAhead() {
    return Boolean(this.isOpen && !this.isValid);
  }

  async launch(fields) {
    const launched = await this.send(page.urls.search, fields);
    if (!launched) return;
    this.typing.forget();
    location.assign(launched.url);
  }

  resume() {
    if (this.typing.text != null && !this.isOpen) this.show(this.typing.text);
    else this.reveal(Boolean(this.isOpen));
  }

  open(text) {
    this.typing.replace(text);
    return this.show(text);
  }

  show(text) {
    this.reveal(true);
    this.text.value = text;
    this.text.focus({ preventScroll: true });
    this.allow(false);
    return this.check();
  }

  close() {
    clearTimeout(this.timer);
    this.reveal(false);
    this.draft = null;
    byId("edit").focus({ preventScroll: true });
  }

  reveal(isOpen) {
    this.isOpen = isOpen;
    byId("editor").hidden = !isOpen;
    byId("edit").hidden = isOpen;
    byId("restore").hidden = !this.typing.earlier.length;
  }

  allow(isValid) {
    this.isValid = isValid;
    for (const button of byId("editor").querySelectorAll("[data-needs-program]"))
      button.disabled = !isValid;
    this.onValidity();
  }

  async read(isWanted) {
    const text = this.text.value;
    const answer = await persistently(() => postJson(page.urls.read, { text })).catch(
      ({ message }) => ({ problem: { message } }),
    );
    if (!isWanted() || !this.isOpen || text !== this.text.value) return;
    this.report(answer.problem, text);
    if (answer.problem) return;
    this.draft = answer;
    const spelling =
      text.trim() === answer.program
        ? "program"
        : text.trim() === answer.editable
          ? "editable"
          : null;
    for (const button of byId("editor-spelling").children) {
      if (spelling) button.setAttribute("aria-pressed", button.value === spelling);
    }
    this.onDraft(answer);
    this.allow(true);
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
