// A fit's page: one iteration and one program of its front are chosen, and every panel follows.

import { showMissing } from "@/inspector/captions.js";
import { CodeView } from "@/inspector/code.js";
import { persistently } from "@/inspector/connection.js";
import { Curves } from "@/inspector/curves.js";
import { Front, MEASURES } from "@/inspector/front.js";
import { ProgramView } from "@/inspector/program.js";
import { showShares } from "@/inspector/shares.js";
import { Weights } from "@/inspector/weights.js";
import { likeness } from "@/inspector/wording.js";
import { byId, el, fixed, fromUrl, keepInUrl, readJson, significant } from "@/js/dom.js";
import { getJson, withQuery } from "@/js/http.js";
import { isFile, keepUpToDate, NOT_IN_FILE, showStatus } from "@/js/status.js";
import { Stepper } from "@/js/stepper.js";
import { latestOnly, whileBusy } from "@/js/waiting.js";
import { drawPredictions } from "@/tables/plots.js";

/** @import { Iteration } from "@/inspector/answers.d.ts" */

const fit = readJson("fit-data");
const ERROR = { ...MEASURES.loss, title: "Error" };

/** @param {Iteration} step */
function pointOf({ front, recommended, train_loss }) {
  const { loss, ...best } = front[recommended];
  // A small table has no rows held out.
  return { ...best, train_loss, loss: fit.heldOut ? loss : null };
}

function showFigures(step, entry) {
  byId("loss").textContent = significant(entry.loss);
  byId("fidelity").textContent = likeness(entry.fidelity);
  byId("tokens").textContent = entry.tokens;
  byId("scored").textContent = fixed(step.scored, 0);
  byId("reason").textContent = step.stop_reason;
  const isRecommended = entry === step.front[step.recommended];
  byId("origin").textContent = isRecommended ? "recommended" : "from the front";
  byId("origin").classList.toggle("info", isRecommended);
  byId("back").hidden = isRecommended;
}

async function showPredictions({ predicted }) {
  if (!predicted) return;
  const { actual, unknown } = fit.sample;
  const known = actual[0].length;
  const cell = (value) => el("td", {}, fit.classes?.[value] ?? significant(value, 12));
  const row = (number, at) =>
    el(
      "tr",
      {},
      el("td", { class: "number" }, number),
      predicted.map((values) => cell(values[known + at])),
    );
  byId("unknown-rows")?.replaceChildren(...unknown.map(row));
  const target = byId("target")?.selectedIndex ?? 0;
  const values = [actual[target], predicted[target].slice(0, known)];
  await drawPredictions(byId("predicted"), fit.targets[target], fit.classes, values[0], values[1]);
}

class FitPage {
  /** @type {Iteration[]} */
  iterations = [];
  isActive = fit.progress.active;
  // The size of the chosen program. Null follows the recommended one.
  tokens = Number(fromUrl("tokens")) || null;
  isShown = false;

  view = new ProgramView(byId("formula"), byId("tree"));
  weights = new Weights((path) => this.view.select(path));
  code = new CodeView(async (program) => fit.programs[program].code);
  stepper = new Stepper(byId("stepper"), { onChange: (index) => this.changeIteration(index) });
  curves = new Curves((index) => this.stepper.choose(index));
  front = new Front({
    charted: [ERROR],
    listed: [ERROR, MEASURES.fidelity],
    onPick: ({ tokens }) => this.pick(tokens),
  });
  draw = latestOnly((isWanted) => this.show(isWanted));

  /** Whoever picks a program stops following the newest iteration. */
  pick(tokens) {
    if (this.isActive) this.stepper.pin(this.stepper.index);
    this.tokens = tokens;
    return this.draw();
  }

  changeIteration(index) {
    this.curves.point(index);
    if (this.isShown) this.tokens = null;
    return this.draw();
  }

  /** An ended run's address names its iteration, so that a bookmark outlasts Continue. */
  keepAddress() {
    keepInUrl({ tokens: this.tokens });
    if (!this.isActive && this.stepper.count) keepInUrl({ iteration: this.stepper.index + 1 });
  }

  async describe({ program }, query) {
    if (isFile()) return fit.programs[program] ?? NOT_IN_FILE;
    fit.programs[program] ??= await persistently(() => getJson(fit.programUrl, query));
    return fit.programs[program];
  }

  async show(isWanted) {
    const { index, lost } = this.stepper;
    const step = this.iterations[index];
    const picked = step.front.find(({ tokens }) => tokens === this.tokens);
    const entry = picked ?? step.front[step.recommended];
    const query = { iteration: index + 1, tokens: entry.tokens };
    this.keepAddress();
    for (const link of document.querySelectorAll("[data-export]"))
      link.href = withQuery(link.pathname, query);
    const described = await whileBusy(byId("results"), this.describe(entry, query)).catch(
      ({ message }) => ({ unavailable: `This program could not be loaded. ${message}` }),
    );
    if (!isWanted()) return;
    byId("results").classList.toggle("outdated", Boolean(described.unavailable));
    if (described.unavailable) return showMissing(described.unavailable);
    const isLost = this.tokens && !picked;
    const missing =
      lost || (isLost && `Iteration ${index + 1} has no program of ${this.tokens} tokens.`);
    showMissing(missing, !picked && index);
    this.isShown = true;
    showFigures(step, entry);
    showShares(entry, { states: "rows", choice: "Class" });
    this.view.show(described);
    this.weights.show(described);
    this.code.show(entry.program);
    await Promise.all([this.front.draw(step, entry.program), showPredictions(described)]);
    byId("results").dataset.drawn = String(index + 1);
  }

  async take({ progress, iterations }) {
    showStatus(progress);
    this.isActive = progress.active;
    if (iterations.length) {
      this.iterations.push(...iterations);
      for (const element of document.querySelectorAll("[data-needs-results]"))
        element.hidden = false;
      await this.stepper.setCount(this.iterations.length);
      await this.curves.draw([
        { label: "Program", ink: "series-0", points: this.iterations.map(pointOf) },
      ]);
    }
    this.keepAddress();
    return this.isActive;
  }

  async start() {
    byId("back").addEventListener("click", () => this.pick(null));
    byId("target")?.addEventListener("change", this.draw);
    if (fit.sample) byId("sample").textContent = `${fixed(fit.sample.actual[0].length, 0)} rows`;
    const news = () => getJson(fit.newsUrl, { since: this.iterations.length });
    if (await this.take(fit)) keepUpToDate(async () => this.take(await news()));
  }
}

new FitPage().start();
