// The compare page: two to four policies side by side, on the same episodes.

import { Curves } from "@/inspector/curves.js";
import { ask, offline, page } from "@/inspector/data.js";
import { Maps } from "@/inspector/maps.js";
import { GLANCE } from "@/inspector/measures.js";
import { Player } from "@/inspector/player.js";
import { areBrief, describeEdit, ProgramView } from "@/inspector/program.js";
import { amount, signed, withMargin } from "@/inspector/wording.js";
import { byId, el, fixed, toast } from "@/js/dom.js";

const TRUTH_WAIT = 3000;

const sides = page.sides.map(({ letter, label, run }, of) => ({
  letter,
  run,
  label: `${letter} · ${label}`,
  ink: `series-${of}`,
  query: { of },
}));

function showPrograms(programs) {
  const base = programs.findIndex(Boolean);
  return programs.map((program, index) => {
    if (!program) return null;
    const [formula, tree, edits] = document
      .querySelectorAll(".side")
      [index].querySelectorAll(".formula, .tree-frame, .edits");
    const view = new ProgramView(formula, tree);
    view.show(program);
    view.markEdits(program.edits);
    const { letter } =
      sides[index === base ? programs.findIndex((other, at) => other && at > base) : base] ?? {};
    if (!letter) return view;
    if (!program.edits.length) edits.append(`The same program as ${letter}.`);
    else if (index === base || !areBrief(program.edits))
      edits.append(`Highlighted: where it differs from ${letter}.`);
    else edits.append(`From ${letter}:`, ...program.edits.map(describeEdit));
    return view;
  });
}

function verdict({ low, high }) {
  if (low > 0) return el("span", { class: "badge success" }, "better than A");
  if (high < 0) return el("span", { class: "badge error" }, "worse than A");
  return el("span", { class: "badge" }, low === high ? "the same as A" : "no clear difference");
}

function returnsRow(side, program, score, exact) {
  const figure = (text) => el("td", { class: "number" }, text);
  const swatch = el("i", { class: "swatch", style: `--swatch: var(--${side.ink})` });
  const optimal = exact?.optimal && el("span", { class: "badge success" }, "optimal");
  const start = [
    el("th", { scope: "row", class: "nowrap" }, swatch, side.label, " ", optimal),
    figure(program?.tokens ?? "–"),
  ];
  if (!score?.estimate) {
    return el(
      "tr",
      {},
      start,
      el("td", { colspan: 6, class: "muted" }, score?.unavailable ?? "Measuring…"),
    );
  }
  const { estimate, fidelity, gap } = score;
  const own = [program ? fixed(fidelity, 2) : "–", withMargin(estimate)];
  const paired = [
    signed(gap.mean),
    `${signed(gap.low)} to ${signed(gap.high)}`,
    `${gap.wins}, ${gap.losses}`,
  ];
  const isFirst = side === sides[0];
  const cells = [...own, ...paired.map((text) => (isFirst ? "" : text))].map(figure);
  return el("tr", {}, start, cells, el("td", {}, !isFirst && verdict(gap)));
}

function histories(points) {
  return Object.entries(Object.groupBy(sides, ({ run }) => run)).map(([run, ofRun]) => ({
    label: `Run of ${ofRun.map(({ letter }) => letter).join(", ")}`,
    ink: ofRun[0].ink,
    points: points[run],
  }));
}

async function start() {
  const [space, summary] = await Promise.all([ask("space"), ask("summary")]);
  const trouble = space.unavailable ?? summary.unavailable;
  if (trouble) return toast(trouble);
  const views = showPrograms(summary.programs);
  let truths = [];
  const scores = [];
  const maps = new Maps(space, { onStart: (state) => player.playState(state) });
  maps.sides = sides;
  const player = new Player(space, sides, {
    worst: () => scores[0],
    onStep(episodes, step) {
      maps.moveDots(episodes, step);
      if (!player.playing) maps.rememberUntil(player.start, step);
      views.forEach((view, index) =>
        view?.light(episodes[index], player.playing || step ? step : null),
      );
    },
  });

  function showReturns() {
    const row = (side, index) =>
      returnsRow(side, summary.programs[index], scores[index], truths[index]?.exact);
    byId("returns").replaceChildren(...sides.map(row));
    byId("worst").disabled = !scores[0]?.estimate;
  }

  async function measure() {
    showReturns();
    for (const { query } of sides) maps.scores.push(await ask("score", { ...query, ...GLANCE }));
    maps.layOver();
    for (const { query } of sides) {
      scores.push(await ask("score", query));
      showReturns();
    }
  }

  async function showTruth() {
    truths = await Promise.all(sides.map(({ query }) => ask("truth", query)));
    const [{ best, pending }] = truths;
    if (pending && !offline) setTimeout(showTruth, TRUTH_WAIT);
    if (pending && !offline)
      byId("best-known").textContent = "The best known return is being computed.";
    if (best?.status !== "ready") return;
    byId("best-known").textContent =
      `Best known return: ${amount(best.best_return)} (${best.label}).`;
    showReturns();
    await maps.showRegret([...sides.keys()], best.label);
  }

  await Promise.all([
    maps.refresh(),
    player.refresh(),
    measure(),
    showTruth(),
    new Curves().draw(histories(summary.points)),
  ]);
  byId("results").dataset.drawn = "";
}

start();
