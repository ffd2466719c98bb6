// The run page: keeps the selection, and hands the selected program to every panel.

import { byId, el, fromUrl, keepInUrl, replaceRows, toast } from "../js/dom.js";
import { postJson, RequestError } from "../js/http.js";
import { keepUpToDate, showStatus, showTrouble } from "../js/status.js";
import { Stepper } from "../js/stepper.js";
import { showCaptions, showCode, showLinks } from "./captions.js";
import { Curves, Front } from "./curves.js";
import { ask, askAfresh, forgetAnswers, latestOnly, offline, page } from "./data.js";
import { Editor } from "./editor.js";
import { showFigures, showTruth } from "./figures.js";
import { Maps } from "./maps.js";
import { Part } from "./part.js";
import { Player } from "./player.js";
import { ProgramView } from "./program.js";

const TRUTH_WAIT = 3000;
const PREPARING_PAUSE = 60;
const ORACLE = { label: "Oracle", ink: "oracle", query: {} };
const sideOf = (program) => ({ label: "Program", ink: "series-0", query: { program } });

const numbersInUrl = (...names) =>
  Object.fromEntries(names.map((name) => [name, Number(fromUrl(name)) || null]));

const points = [];
// Returns that the run measured in Gymnasium when it ended, by program.
const tested = new Map();
let savedEdits = page.saved;
// Beyond the iteration: a size on its front, the exact search's step, a saved edit or a draft,
// and a part of that program.
const selection = { ...numbersInUrl("tokens", "edit", "step"), draft: null, part: fromUrl("part") };
let shown = {};
let score = null;
let isActive = false;
let [maps, player, part] = [];

const view = new ProgramView(byId("formula"), byId("tree"), (path) =>
  selectPart(path === selection.part ? null : path),
);
const stepper = new Stepper(byId("stepper"), { onChange: changeIteration });
const curves = new Curves((index) => stepper.choose(index));
const front = new Front(page.goal, pickFromFront);
const editor = page.urls && new Editor({ onDraft: showDraft, onSaved: addSavedEdit });

function select(changes) {
  Object.assign(selection, changes);
  keepInUrl({ ...selection, draft: null });
  return refresh();
}

function changeIteration(index) {
  curves.point(index);
  const isByHand = shown.iteration && (stepper.chosen != null || !isActive);
  return select(isByHand ? { tokens: null, edit: null, part: null } : {});
}

// Whoever picks something to look at stops following the newest iteration.
const stay = () => isActive && stepper.pin(stepper.index);

function pickFromFront(tokens) {
  stay();
  if (editor?.isOpen)
    return editor.open(shown.iteration.front.find((entry) => entry.tokens === tokens).formula);
  return select({ tokens, edit: null, part: null });
}

function selectPart(path) {
  stay();
  return select({ part: path });
}

function showDraft(draft) {
  return select({ draft, part: draft?.program === shown.program ? selection.part : null });
}

function addSavedEdit({ id, saved }) {
  savedEdits = saved;
  toast("Saved");
  return select({ draft: null, edit: id });
}

async function removeSavedEdit({ id, name }) {
  if (!confirm(`Delete the edit “${name}”?`)) return;
  const answer = await postJson(page.urls.forget, { id }).catch(({ message }) => toast(message));
  if (!answer) return;
  savedEdits = answer.saved;
  select({ edit: selection.edit === id ? null : selection.edit });
}

let preparing;
const refresh = latestOnly(async (isWanted) => {
  clearTimeout(preparing);
  const { index } = stepper;
  const saved = savedEdits.find(({ id }) => id === selection.edit);
  const loading = ask("iteration", { index });
  const picked = selection.tokens
    ? (await loading).front?.find(({ tokens }) => tokens === selection.tokens)
    : selection.step && (await loading).current;
  const { program } = selection.draft ?? saved ?? (picked || points[index]);
  const describing = selection.draft ?? ask("program", { program });
  const drawing = program === shown.program ? [] : showProgram(program);
  const [iteration, description] = await Promise.all([loading, describing]);
  const trouble = iteration.unavailable ?? description.unavailable;
  if (trouble) toast(trouble);
  if (trouble || !isWanted()) {
    shown.program = null;
    return;
  }
  const entry = [...iteration.front, iteration.current].find((one) => one?.program === program);
  const isStored = !selection.draft && !saved;
  const isStep = isStored && Boolean(picked) && picked === iteration.current;
  const isRecommended = isStored && !isStep && program === points[index].program;
  const edits = isStep ? picked.edits : isRecommended ? iteration.edits : null;
  shown = { program, iteration, description, entry, picked, saved, edits, isStep, isRecommended };
  view.show(description);
  byId("edit")?.removeAttribute("disabled");
  view.markEdits((index && edits) || []);
  if (selection.part != null && !/^(\d+(\.\d+)*)?$/.test(selection.part)) selection.part = null;
  view.select(selection.part);
  part.show(program, selection.part);
  showCaptions(shown, selection);
  showCode(shown);
  showLinks(shown);
  showSavedEdits();
  showScore();
  maps.states = iteration.states;
  maps.layOver();
  await Promise.all([
    front.draw(iteration, program),
    ...(page.task.simulated ? drawing : drawing.slice(0, 1)),
  ]);
  if (!isWanted()) return;
  byId("results").dataset.drawn = index + 1;
  // Not before this iteration is on the screen, nor while the slider is being dragged.
  preparing = setTimeout(prepare, PREPARING_PAUSE, index);
});

function showProgram(program) {
  maps.sides = player.sides = [ORACLE, sideOf(program)];
  score = null;
  maps.scores = maps.scores.slice(0, 1);
  refreshTruth();
  return [maps.refresh(), player.refresh(), measure()];
}

const measure = latestOnly(async (isWanted) => {
  const scores = await Promise.all(maps.sides.map(({ query }) => ask("score", query)));
  if (!isWanted()) return;
  [maps.scores, score] = [scores, scores[1]];
  maps.layOver();
  if (shown.program === maps.sides[1].query.program) showScore();
});

function showScore() {
  if (!shown.program) return;
  showFigures({
    ...shown,
    tokens: shown.description.tokens,
    score,
    tested: tested.get(shown.program),
  });
  byId("worst").disabled = score?.worst == null;
}

let truthTimer;
let isTruthFinal = false;
const refreshTruth = latestOnly(async (isWanted) => {
  if (isTruthFinal) return;
  clearTimeout(truthTimer);
  const truth = await ask("truth", maps.sides[1].query);
  if (!isWanted()) return;
  showTruth(truth);
  // Only the exact value differs from one program to the next.
  isTruthFinal = truth.exact === null && (!truth.best || truth.best.status === "ready");
  if (truth.pending && !offline) truthTimer = setTimeout(refreshTruth, TRUTH_WAIT);
  if (truth.best?.status === "ready" && !maps.regretOf.length)
    maps.showRegret([1], truth.best.label);
});

/** Fetch what the neighbouring iterations need, where that is cheap. */
function prepare(index) {
  if (!page.task.simulated || offline || selection.draft) return;
  for (const near of [index + 1, index - 1].filter((at) => points[at])) {
    const side = sideOf(points[near].program);
    ask("iteration", { index: near });
    ask("program", side.query);
    ask("score", side.query);
    ask("episode", { ...side.query, ...player.start });
    maps.fetch(side);
    if (maps.regretOf.length) maps.fetch(side, "regret");
  }
}

function showSavedEdits() {
  byId("saved").hidden = !savedEdits.length;
  const rows = savedEdits.map((saved) => {
    const pick = () =>
      editor?.isOpen
        ? editor.open(saved.formula)
        : select({ edit: saved.id, tokens: null, part: null });
    const remove = {
      type: "button",
      class: "small quiet danger",
      "aria-label": `Delete ${saved.name}`,
      onclick: () => removeSavedEdit(saved),
    };
    return el(
      "tr",
      { "aria-current": String(saved === shown.saved) },
      el("th", { scope: "row" }, saved.name),
      el(
        "td",
        {},
        el("button", { type: "button", class: "formula-text", onclick: pick }, saved.formula),
      ),
      el("td", { class: "number" }, editor && el("button", remove, "Delete")),
    );
  });
  replaceRows(byId("saved-rows"), rows);
}

async function buildPanels() {
  const space = await askAfresh("space");
  if (space.unavailable) throw new RequestError(400, { error: space.unavailable });
  for (const element of document.querySelectorAll("[data-needs-results]")) element.hidden = false;
  maps = new Maps(space, {
    onStart: (state) => player.playState(state),
    onSlice: () => part.drawMap(),
  });
  part = new Part(maps, editor && ((text) => editor.open(text)));
  player = new Player(space, [ORACLE, sideOf(null)], {
    worst: () => score.worst,
    onStep(episodes, step) {
      maps.moveDots(episodes, step);
      view.light(episodes[1], player.playing || step ? step : null);
      const states = episodes[1]?.states;
      part.heatmap.lay({ runners: states && part.query ? [{ states, step, ink: "#fff" }] : [] });
    },
  });
}

async function update() {
  const news = await askAfresh("progress", offline ? {} : { after: points.length });
  showStatus(news);
  if (news.points.length) {
    const isFirst = !points.length;
    if (isFirst) await buildPanels();
    points.push(...news.points);
    for (const [program, returns] of Object.entries(news.tested)) tested.set(program, returns);
    isActive ||= news.active;
    const hasNewOracle = page.trains_oracle && !isFirst;
    if (hasNewOracle) forgetAnswers();
    await stepper.setCount(points.length);
    if (hasNewOracle) await Promise.all(showProgram(maps.sides[1].query.program));
    await curves.draw([{ label: "Program", ink: "series-0", points }]);
    if (isFirst) editor?.resume();
    else showScore();
  }
  isActive = news.active;
  return isActive;
}

// Sent from here, because following the form's redirect would lose the selection.
byId("stop")?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  await fetch(form.action, { method: "POST", body: new FormData(form), redirect: "manual" }).catch(
    showTrouble,
  );
});
byId("follow-steps").addEventListener("change", ({ target }) => {
  select({ step: target.checked ? 1 : null, tokens: null, edit: null, part: null });
});
byId("compare")?.addEventListener("click", (event) => {
  if (!selection.draft || shown.entry) return;
  event.preventDefault();
  toast("Save the edit first, to compare it.");
});
byId("part-close").addEventListener("click", () => selectPart(null));
byId("back").addEventListener("click", () =>
  select({ tokens: null, edit: null, step: null, part: null }),
);
byId("edit")?.addEventListener("click", () => {
  stay();
  editor.open(shown.description.formula);
});
for (const tab of byId("views").children) {
  tab.addEventListener("click", () => {
    keepInUrl({ view: tab.previousElementSibling ? tab.value : null });
    if (shown.description) showCode(shown);
  });
}

showStatus(page.progress);
update()
  .catch((error) => {
    showTrouble(error);
    return true;
  })
  .then((more) => more && keepUpToDate(update));
