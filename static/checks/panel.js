// The run page's checks: asking for them, following them, and showing those of the program on screen.

import { drawStress } from "@/checks/stress.js";
import { importedNote, rangesNote, verdictCards } from "@/checks/verdicts.js";
import { onProgram, paintRegions, playScenario, showObservation } from "@/inspector/screen.js";
import { byId, el, formById, readJson } from "@/js/dom.js";
import { getJson, poll, postJson, withQuery } from "@/js/http.js";

const page = readJson("checks-page");
const form = formById("checks-form");
let { checks, awaited } = page;
let onScreen = null;
let painted = null;
let isPolling = false;

const isActive = (check) => Boolean(check?.progress?.active);
const button = (text, onclick, attributes = {}) =>
  el("button", { type: "button", class: "small", onclick, ...attributes }, text);

/** The newest check of the program on screen with anything to show, or else of any program. */
function chosen(what) {
  const own = (check) => check.program === onScreen.program && !onScreen.isStale;
  const all = checks.filter((check) => check.what === what);
  const shown = all.filter((check) => check.results.length || isActive(check));
  const check = shown.find(own) ?? shown[0];
  return {
    check,
    isStale: Boolean(check) && !own(check),
    latest: all.find(isActive) ?? all.find(own),
  };
}

function status(check) {
  if (!check?.progress?.text) return [];
  const { active, done, planned, text, status: word, stopping } = check.progress;
  if (!active) return [el("p", { class: word === "failed" ? "notice error" : "help" }, text)];
  const stop = async () => update(await postJson(page.urls.stop, { what: check.what }));
  return [
    el(
      "div",
      { class: "row", role: "status" },
      el("span", { class: "small" }, text),
      el("progress", { max: planned, value: done }),
      form && !stopping && button("Stop", stop),
    ),
  ];
}

function paint(verdict, control) {
  painted?.setAttribute("aria-pressed", "false");
  painted = painted === control ? null : control;
  painted?.setAttribute("aria-pressed", "true");
  if (!painted) return paintRegions(null);
  const { names, boxes } = verdict.region;
  byId("maps").scrollIntoView({ block: "center" });
  const label = `Proved: ${verdict.requirement}`;
  return paintRegions({ label, names, boxes: boxes.map(([low, high]) => ({ low, high })) });
}

function controls(verdict) {
  const buttons = verdict.counterexamples.map(({ scenario, observation, step, text }, index) => {
    const label = `Counterexample to ${verdict.requirement}`;
    const first = scenario ? "Play the counterexample" : "Show the counterexample";
    const show = () =>
      scenario ? playScenario(scenario, { label, step }) : showObservation(observation);
    return button(index ? `No. ${index + 1}` : first, show, { title: text });
  });
  if (verdict.region?.names.length) {
    const toggle = (event) => paint(verdict, event.currentTarget);
    buttons.push(button("Paint the proved part", toggle, { "aria-pressed": "false" }));
  }
  return buttons.length ? [el("div", { class: "row" }, buttons)] : [];
}

function staleNote(what) {
  const results = what === "verify" ? "These verdicts are" : "This stress is";
  return el(
    "p",
    { class: "notice warning" },
    `${results} stale: the program on screen is not the one checked.`,
  );
}

/** Rebuild an element's children only when `key` changes, so that focus and zoom survive a poll. */
function refill(element, key, build) {
  if (element.dataset.key === JSON.stringify(key)) return;
  element.dataset.key = JSON.stringify(key);
  delete element.dataset.parts;
  element.replaceChildren(...build().filter(Boolean));
}

function showPart(what) {
  const { check, isStale, latest } = chosen(what);
  const parent = byId(`checks-${what}`);
  if (!check && !latest) return parent.replaceChildren();
  if (!parent.children.length)
    parent.append(el("div", { class: "part" }), el("div", { class: "part stack tight" }));
  const [head, body] = parent.children;
  refill(head, latest?.progress ?? null, () => status(latest));
  if (!check) return refill(body, null, () => []);
  const notes = () => [isStale && staleNote(what), importedNote(check)];
  if (what === "verify") {
    return refill(body, [check.id, check.results.length, isActive(check), isStale], () => {
      if (painted) paint(null, painted);
      return [...notes(), rangesNote(check), ...verdictCards(check, { controls, isStale })];
    });
  }
  refill(body, [check.id, isStale], notes);
  const locate = ({ observation }) => button("Show", () => showObservation(observation));
  if (!isStale) drawStress(body, check.results, locate);
}

function show() {
  if (!onScreen) return;
  byId("checks").hidden = !form && !checks.length;
  for (const submit of form?.querySelectorAll("button") ?? []) submit.disabled = onScreen.isStale;
  if (page.urls)
    byId("checks-report").href = withQuery(page.urls.report, { program: onScreen.program });
  showPart("verify");
  showPart("stress");
}

function update(answer) {
  checks = answer.checks;
  awaited &&= answer.awaited ?? true;
  show();
  const isPending = () => awaited || checks.some(isActive);
  if (isPolling || !isPending() || !page.urls) return;
  isPolling = true;
  poll(
    async () => {
      update(await getJson(page.urls.index));
      return (isPolling = isPending());
    },
    {
      every: 700,
      onTrouble(error) {
        if (error?.status < 500) isPolling = false;
      },
    },
  );
}

function showProblem(problem) {
  const box = byId("checks-problem");
  box.hidden = !problem;
  for (const name of ["requirements", "vary"])
    form.elements[name].setAttribute("aria-invalid", problem?.field === name);
  if (!problem) return;
  // Spans count code points, as Python does.
  const characters = [...(problem.line ?? "")];
  const piece = (start, end) => characters.slice(start, end).join("");
  const [start, end] = problem.span ?? [0, 0];
  const marked = el("pre", {}, piece(0, start), el("mark", {}, piece(start, end)), piece(end));
  box.replaceChildren(problem.message, problem.line ? marked : "");
}

form?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const wish = { ...Object.fromEntries(new FormData(form)), what: event.submitter.value };
  event.submitter.disabled = true;
  try {
    const answer = await postJson(page.urls.start, { ...wish, program: onScreen.program });
    showProblem(answer.problem);
    if (!answer.problem) update(answer);
  } catch (error) {
    showProblem({ message: error.message });
  }
  show();
});

onProgram((now) => {
  onScreen = now;
  show();
});
update(page);
