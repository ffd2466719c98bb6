// A fit's page: one iteration and one program of its front are chosen, and every panel follows.

import {
  byId,
  el,
  fixed,
  fromUrl,
  keepFitted,
  keepInUrl,
  percent,
  readJson,
  significant,
} from "../js/dom.js";
import { getJson, isAway, withQuery } from "../js/http.js";
import { keepUpToDate, showStatus } from "../js/status.js";
import { Stepper } from "../js/stepper.js";
import { drawFront, drawHistory, drawPredictions } from "./plots.js";

const fit = readJson("fit-data");
const fitFormula = keepFitted(byId("typeset"));
// Null follows the recommended program.
let tokens = parseInt(fromUrl("tokens"), 10) || null;
let view = "formula";
let shown = null;

const number = (text) => el("td", { class: "number" }, text);
const fidelityText = (fidelity) => (fidelity < -1000 ? significant(fidelity) : fixed(fidelity, 3));

const stepper = new Stepper(byId("stepper"), { onChange: show });

function chosenEntry({ front, recommended }) {
  if (tokens === null) return front[recommended];
  return front.findLast((entry) => entry.tokens <= tokens) ?? front[0];
}

function choose(entry) {
  tokens = entry.tokens;
  keepInUrl({ tokens });
  return show();
}

async function show() {
  const step = fit.iterations[stepper.index];
  const entry = (shown = chosenEntry(step));
  const query = { iteration: stepper.index + 1, tokens: entry.tokens };
  byId("loss").textContent = significant(entry.loss);
  byId("measured").textContent = fit.heldOut
    ? `on held-out ${fit.hasEpisodes ? "episodes" : "rows"}`
    : "on the training rows";
  byId("fidelity").textContent = fidelityText(entry.fidelity);
  byId("tokens").textContent = entry.tokens;
  byId("scored").textContent = fixed(step.scored, 0);
  byId("reason").textContent = step.stop_reason;
  for (const link of document.querySelectorAll("[data-export]"))
    link.href = withQuery(link.pathname, query);
  keepAddress();
  showFront(step, entry);
  showShares(entry);
  drawFront(byId("front-chart"), step.front, entry);
  drawHistory(byId("history"), fit, stepper.index);
  try {
    fit.programs[entry.program] ??= await getJson(fit.programUrl, query);
  } catch (error) {
    return shown === entry ? showUnloaded(error) : undefined;
  }
  if (shown !== entry) return undefined;
  showUnloaded(null);
  showProgram();
  return showPredictions();
}

/** The panels of another program must not stay under this one's figures. */
function showUnloaded(error) {
  byId("results").classList.toggle("fit-unloaded", Boolean(error));
  byId("unloaded").hidden = !error;
  if (error)
    byId("unloaded").firstChild.textContent =
      `This program could not be loaded. ${isAway(error) ? "The server is not answering." : error.message}`;
}

function showRows(id, rows) {
  byId(id).hidden = !rows.length;
  byId(id)
    .querySelector("tbody")
    .replaceChildren(...rows.map((cells) => el("tr", {}, cells)));
}

function showShares({ branches = [], agreement = [] }) {
  const code = (text) => el("td", { class: "mono" }, text);
  showRows(
    "branches",
    branches.map(({ condition, then, otherwise }) => [
      code(condition),
      number(percent(then)),
      number(percent(otherwise)),
    ]),
  );
  showRows(
    "agreement",
    agreement.map((each) => [
      el("th", {}, each.action),
      number(percent(each.share)),
      number(percent(each.agreement)),
    ]),
  );
}

function showPredictions() {
  const predicted = fit.programs[shown.program]?.predicted;
  if (!predicted) return undefined;
  const { actual, unknown } = fit.sample;
  const known = actual[0].length;
  const cell = (value) => el("td", {}, fit.classes?.[value] ?? significant(value, 12));
  if (unknown.length)
    showRows(
      "unknown",
      unknown.map((row, at) => [
        number(row),
        ...predicted.map((values) => cell(values[known + at])),
      ]),
    );
  const target = byId("target")?.selectedIndex ?? 0;
  return drawPredictions(
    byId("predicted"),
    fit.targets[target],
    fit.classes,
    actual[target],
    predicted[target].slice(0, known),
  );
}

function showProgram() {
  const program = fit.programs[shown.program];
  if (!program) return;
  // The server has escaped every name in it.
  const lines = program.equations.map(([name, value]) => `${name}<math><mo>=</mo></math>${value}`);
  byId("typeset").innerHTML = `<div class="fit-lines">${lines.join("")}</div>`;
  byId("typeset").hidden = view !== "formula";
  fitFormula();
  byId("code").textContent = program.code[view] ?? shown.program;
}

function showFront(step, chosen) {
  const body = byId("front");
  const hadFocus = body.contains(document.activeElement);
  const row = (entry, index) =>
    el(
      "tr",
      { "aria-current": String(entry === chosen), onclick: () => choose(entry) },
      number(entry.tokens),
      number(significant(entry.loss)),
      number(fidelityText(entry.fidelity)),
      el(
        "td",
        {},
        el("button", { type: "button" }, fit.formulas[entry.program]),
        index === step.recommended && el("span", { class: "badge success" }, "recommended"),
      ),
    );
  body.replaceChildren(...step.front.map(row));
  if (hadFocus) body.querySelector("[aria-current=true] button").focus({ preventScroll: true });
}

async function showIterations() {
  const isFirst = byId("results").hidden;
  byId("results").hidden = false;
  byId("exports")?.removeAttribute("hidden");
  await (stepper.setCount(fit.iterations.length) ?? show());
  if (!isFirst) return;
  byId("front-chart").on("plotly_click", ({ points }) =>
    choose(fit.iterations[stepper.index].front[points[0].pointIndex]),
  );
  byId("history").on("plotly_click", ({ points }) => stepper.choose(points[0].pointIndex));
}

/** An ended run's address names its iteration, so that a bookmark outlasts Continue. */
function keepAddress() {
  if (!fit.progress.active && stepper.count) keepInUrl({ iteration: stepper.index + 1 });
}

async function fetchNews() {
  const news = await getJson(fit.newsUrl, { since: fit.iterations.length });
  showStatus((fit.progress = news.progress));
  fit.iterations.push(...news.iterations);
  Object.assign(fit.formulas, news.formulas);
  if (news.iterations.length) await showIterations();
  keepAddress();
  return news.progress.active;
}

byId("views").addEventListener("click", ({ target }) => {
  if (!target.value) return;
  view = target.value;
  for (const tab of byId("views").children) tab.setAttribute("aria-pressed", tab === target);
  showProgram();
});
byId("retry").addEventListener("click", show);
byId("target")?.addEventListener("change", showPredictions);
if (fit.sample) byId("sample").textContent = `${fit.sample.actual[0].length} rows`;
showStatus(fit.progress);
if (fit.iterations.length) showIterations();
if (fit.progress.active) keepUpToDate(fetchNews);
