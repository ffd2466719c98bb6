// A fit's page: one iteration and one program of its front are chosen, and every panel follows.

import { byId, el, fixed, fromUrl, keepFitted, keepInUrl, readJson, significant, toast } from "../js/dom.js";
import { getJson } from "../js/http.js";
import { keepUpToDate, showStatus } from "../js/status.js";
import { Stepper } from "../js/stepper.js";
import { drawFront, drawHistory, drawPredictions } from "./plots.js";

const fit = readJson("fit-data");
const fitFormula = keepFitted(byId("typeset"));
// Null follows the recommended program.
let tokens = parseInt(fromUrl("tokens"), 10) || null;
let view = "formula";
let shown = null;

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
  byId("measured").textContent = step.rows < fit.rows ? "on held-out rows" : "on the training rows";
  byId("fidelity").textContent = fixed(entry.fidelity, 3);
  byId("tokens").textContent = entry.tokens;
  byId("scored").textContent = fixed(step.scored, 0);
  byId("reason").textContent = step.stop_reason;
  for (const link of document.querySelectorAll("[data-export]")) link.search = new URLSearchParams(query);
  showFront(step, entry);
  drawFront(byId("front-chart"), step.front, entry);
  drawHistory(byId("history"), fit, stepper.index);
  try {
    fit.programs[entry.program] ??= await getJson(fit.programUrl, query);
  } catch (error) {
    return toast(error.message);
  }
  if (shown !== entry) return undefined;
  showProgram();
  return drawPredictions(byId("predicted"), fit, fit.programs[entry.program].predicted);
}

function showProgram() {
  const program = fit.programs[shown.program];
  if (!program) return;
  // The server has escaped every name in it.
  byId("typeset").innerHTML = program.mathml;
  byId("typeset").hidden = view !== "formula";
  fitFormula();
  byId("code").textContent = program.code[view] ?? shown.program;
}

function showFront(step, chosen) {
  const body = byId("front");
  const hadFocus = body.contains(document.activeElement);
  const number = (text) => el("td", { class: "number" }, text);
  const row = (entry, index) =>
    el(
      "tr",
      { "aria-current": String(entry === chosen), onclick: () => choose(entry) },
      number(entry.tokens),
      number(significant(entry.loss)),
      number(fixed(entry.fidelity, 3)),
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

async function fetchNews() {
  const news = await getJson(fit.newsUrl, { since: fit.iterations.length });
  showStatus(news.progress);
  fit.iterations.push(...news.iterations);
  Object.assign(fit.formulas, news.formulas);
  if (news.iterations.length) await showIterations();
  return news.progress.active;
}

byId("views").addEventListener("click", ({ target }) => {
  if (!target.value) return;
  view = target.value;
  for (const tab of byId("views").children) tab.setAttribute("aria-pressed", tab === target);
  showProgram();
});
byId("sample").textContent = `${fit.actual.length} rows`;
showStatus(fit.progress);
if (fit.iterations.length) showIterations();
if (fit.progress.active) keepUpToDate(fetchNews);
