// The page of a solve. One stepper moves through the sweeps of every method that it shows.

import { chart, cursor, line } from "@/js/charts.js";
import { byId, el, fixed, fromUrl, keepInUrl, readJson, significant } from "@/js/dom.js";
import { getJson } from "@/js/http.js";
import { keepUpToDate, showStatus } from "@/js/status.js";
import { Stepper } from "@/js/stepper.js";
import { seriesColour } from "@/js/theme.js";
import { Board } from "@/mdps/board.js";

const page = readJson("solve-page");

const counted = (count, noun) => `${fixed(count, 0)} ${noun}${count === 1 ? "" : "s"}`;

function roundedUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  const rounded = Math.ceil(value / unit) * unit;
  return rounded >= 0.01 && rounded < 1e6 ? significant(rounded, 1) : rounded.toExponential(0);
}

async function reloadOnNews() {
  const progress = await getJson(page.status_url);
  if (progress.active && progress.done === page.progress.done) return showStatus(progress);
  location.reload();
  return false;
}

function showFigures({ board, start_value: startValue, error_bound: bound }) {
  const { earned } = page;
  const figures = [
    ["States", fixed(board.states, 0), counted(board.actions.length, "action")],
    startValue != null && [
      "Value at the start",
      significant(startValue, 7),
      "mean over start states",
    ],
    bound != null && [
      "Error of any value",
      bound ? `≤ ${roundedUp(bound).replace("-", "−")}` : "0",
      board.grid ? "from the grid's optimum" : "from the optimum",
    ],
    earned && [
      "Return",
      [fixed(earned.mean), el("small", {}, ` ± ${fixed(earned.margin)}`)],
      `${earned.episodes} test episodes, Gymnasium's starts; 95% interval`,
    ],
  ];
  for (const [name, value, help] of figures.filter(Boolean)) {
    byId("figures").append(
      el("div", {}, el("dt", {}, name), el("dd", {}, value), el("dd", { class: "help" }, help)),
    );
  }
}

function caption({ method, converged, sweeps }, frame) {
  if (frame.phase === "start") return ["Start.", "The first values and the first policy."];
  const change = `largest change of a value was ${significant(frame.error)}.`;
  const end = frame.sweep === sweeps && converged ? " This policy is optimal." : "";
  if (frame.phase === "evaluation") {
    const how =
      method === "linear" ? "by a linear solve" : `sweep ${fixed(frame.sweep_of_round, 0)}`;
    return [`Evaluation ${frame.round}, ${how}.`, `The ${change}`];
  }
  const changed = frame.changed
    ? `${counted(frame.changed, "action")} changed.`
    : "No action changed.";
  if (method === "value")
    return [`Sweep ${fixed(frame.sweep, 0)}.`, `${changed} The ${change}${end}`];
  return [`Improvement ${frame.round}.`, `${changed}${end}`];
}

function errorTraces(outcomes) {
  // A logarithmic axis has no place for 0, so that is drawn below all else.
  const positive = outcomes.flatMap(({ curve }) => curve.errors.filter(Boolean));
  const floor = Math.min(Number(byId("errors").dataset.tolerance), ...positive) / 10;
  const hover = { hovertemplate: "sweep %{x}: %{customdata}<extra></extra>" };
  return outcomes.flatMap(({ label, method, curve }, side) => {
    const ink = seriesColour(side);
    const errors = curve.errors.map((error) => error || floor);
    const marked = method === "value" ? [] : curve.improvements;
    const marker = { color: ink, size: marked.length > 40 ? 4 : 9, symbol: "diamond" };
    const heights = marked.map((sweep) => errors[curve.sweeps.indexOf(sweep)]);
    return [
      line(label, curve.sweeps, errors, ink, {
        showlegend: true,
        customdata: curve.errors,
        ...hover,
      }),
      line("Improvement", marked, heights, ink, {
        mode: "markers",
        marker,
        showlegend: false,
        hoverinfo: "skip",
      }),
    ];
  });
}

/** The sweeps at which every method has a frame or has ended, so that none is shown behind another. */
function sharedSweeps(outcomes) {
  const kept = outcomes.map(({ frames }) => new Set(frames.map(({ sweep }) => sweep)));
  const isShared = (sweep) =>
    outcomes.every(({ sweeps }, side) => sweep > sweeps || kept[side].has(sweep));
  return [...new Set(kept.flatMap((sweeps) => [...sweeps]))].filter(isShared).sort((a, b) => a - b);
}

function show(outcomes) {
  const board = new Board(outcomes[0].board);
  const sweeps = sharedSweeps(outcomes);
  const tabs = [...byId("colouring").children];
  const panel = byId("panel");
  let byAction = fromUrl("colour") === "actions";

  function draw() {
    const sweep = sweeps[stepper.index];
    tabs.forEach((tab) => tab.setAttribute("aria-pressed", (tab.value === "actions") === byAction));
    const places = outcomes.map(({ frames }) =>
      frames.findLastIndex((frame) => frame.sweep <= sweep),
    );
    // One scale for all sides, which spans the values now and at the end.
    const values = outcomes.flatMap(({ frames }, side) => [
      ...frames[places[side]].values,
      ...frames.at(-1).values,
    ]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    board.range = [low, high > low ? high : low + 1];
    const drawn = outcomes.map((outcome, side) => {
      const card = document.querySelector(`[data-side="${side}"]`);
      const [frame, before] = [outcome.frames[places[side]], outcome.frames[places[side] - 1]];
      const [title, text] = caption(outcome, frame);
      card.querySelector(".solve-caption").replaceChildren(el("b", {}, title), ` ${text}`);
      return board.draw(card.querySelector(".solve-board"), {
        frame,
        before,
        byAction,
        panel: Number(panel?.value ?? 0),
      });
    });
    const errors = chart(byId("errors"), () => ({
      traces: errorTraces(outcomes),
      x: "sweep",
      y: "largest change Δ",
      yaxis: { type: "log", exponentformat: "power" },
      layout: { shapes: [cursor(sweep)] },
    }));
    return Promise.all([errors, ...drawn]);
  }

  const stepper = new Stepper(byId("stepper"), {
    onChange: draw,
    label: "Step",
    parameter: "step",
    delay: 450,
  });
  if (panel) {
    panel.selectedIndex = Math.min(
      Math.max(Number(fromUrl("panel")) || 0, 0),
      panel.options.length - 1,
    );
    panel.addEventListener("change", () => {
      keepInUrl({ panel: panel.value });
      draw();
    });
  }
  for (const tab of tabs) {
    tab.addEventListener("click", () => {
      byAction = tab.value === "actions";
      keepInUrl({ colour: byAction ? "actions" : null });
      draw();
    });
  }
  showFigures(outcomes[0]);
  byId("thinned").hidden = sweeps.length > sweeps.at(-1);
  stepper.setCount(sweeps.length).then(() => {
    byId("errors").on("plotly_click", ({ points }) =>
      stepper.choose(sweeps.findLastIndex((sweep) => sweep <= points[0].x)),
    );
    addEventListener("resize", draw);
  });
}

showStatus(page.progress);
if (page.progress.active) keepUpToDate(reloadOnNews);
if (page.outcomes.length) show(page.outcomes);
