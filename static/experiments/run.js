// The page of one of the paper's experiments, kept up to date while it runs.

import { band, chart, line, wholeTicks } from "@/js/charts.js";
import { byId, el, fixed, readJson } from "@/js/dom.js";
import { getJson } from "@/js/http.js";
import { keepUpToDate, showStatus } from "@/js/status.js";
import { colour, seriesColour } from "@/js/theme.js";

const RELATIVE_ERROR = "Error, as a share of the first";
const SHARE_AXIS = { range: [-0.03, 1.03] };

const countFromOne = (values) => values.map((_, index) => index + 1);
const cell = (text, className = "") => el("td", { class: className }, String(text));

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Many faint lines as one trace, so that they share a legend entry. */
function bundle(name, curves, ink, options) {
  const joined = (axis) => curves.flatMap((curve) => [...curve[axis], null]);
  const style = {
    mode: "lines+markers",
    opacity: 0.5,
    line: { color: ink, width: 1 },
    marker: { size: 3, color: ink },
  };
  return line(name, joined(0), joined(1), ink, { ...style, ...options });
}

function showRecoveries({ recoveries, error_by_iteration: { mean, median: middle, deviation } }) {
  const curves = (fits) =>
    recoveries.filter((r) => r.fits === fits).map((r) => [r.scored, r.relative_errors]);
  chart(byId("by-scored"), () => ({
    traces: [
      bundle("Not fitted", curves(false), seriesColour(1)),
      bundle("Fitted exactly", curves(true), seriesColour(0)),
    ],
    x: "Programs scored",
    y: RELATIVE_ERROR,
    xaxis: { type: "log", dtick: 1 },
    yaxis: SHARE_AXIS,
  }));
  const iterations = countFromOne(mean);
  const edge = (side) => mean.map((value, index) => value + side * deviation[index]);
  chart(byId("by-iteration"), () => ({
    traces: [
      band(iterations, edge(-1), edge(1), seriesColour(0)),
      line("Mean", iterations, mean, seriesColour(0)),
      line("Median", iterations, middle, seriesColour(1)),
    ],
    x: "Iteration",
    y: RELATIVE_ERROR,
    xaxis: wholeTicks(mean.length),
    yaxis: SHARE_AXIS,
  }));
  return recoveries.map(({ truth, found, fits, generalises }) => {
    const [word, tone] = generalises
      ? ["recovered", "success"]
      : fits
        ? ["fits the examples", "info"]
        : ["not fitted", ""];
    return [
      el("td", {}, el("span", { class: `badge ${tone}` }, word)),
      cell(truth, "mono"),
      cell(found, "mono"),
    ];
  });
}

function showImitations({ imitations, baselines }) {
  const methods = [...Map.groupBy(imitations, (trial) => trial.method)];
  const rounds = Math.max(2, ...imitations.map((trial) => trial.returns.length));
  const byRound = (key) =>
    methods.flatMap(([method, trials], index) => {
      const curves = trials.map((trial) => trial[key]);
      const longest = curves.reduce((a, b) => (b.length > a.length ? b : a));
      // A run that has ended keeps its last program.
      const middle = longest.map((_, at) =>
        median(curves.map((curve) => curve[at] ?? curve.at(-1))),
      );
      const seeds = curves.map((curve) => [countFromOne(curve), curve]);
      return [
        bundle(method, seeds, seriesColour(index), {
          showlegend: false,
          mode: "lines",
          opacity: 0.35,
        }),
        line(method, countFromOne(middle), middle, seriesColour(index)),
      ];
    });
  const level = ({ label, earned }, index) => {
    const style = {
      mode: "lines",
      line: { color: colour("oracle"), width: 1.5, dash: index ? "dot" : "dash" },
    };
    return line(label, [1, rounds], [earned.mean, earned.mean], colour("oracle"), style);
  };
  const xaxis = wholeTicks(rounds);
  chart(byId("returns"), () => ({
    traces: [...byRound("returns"), ...baselines.map(level)],
    x: "Round",
    y: "Validation return",
    xaxis,
  }));
  chart(byId("sizes"), () => ({
    traces: byRound("sizes"),
    x: "Round",
    y: "Tokens",
    xaxis,
    yaxis: { rangemode: "tozero" },
  }));
  return imitations.map(({ method, seed, path, round, earned, tokens, program }) => {
    const name = `${method}, seed ${seed}`;
    return [
      el(
        "th",
        { class: "nowrap" },
        path ? el("a", { href: `${path}?iteration=${round}` }, name) : name,
      ),
      cell(round, "number"),
      cell(`${fixed(earned.mean, 1)} ± ${fixed(earned.margin, 1)}`, "number nowrap"),
      cell(tokens, "number"),
      cell(program, "mono"),
    ];
  });
}

function fill(id, rows) {
  byId(id).replaceChildren(...rows.map((cells) => el("tr", {}, ...cells)));
}

let seen = 0;

function show(news) {
  showStatus(news);
  const { report } = news;
  seen = news.done;
  if (report?.figures.length) {
    byId("results").hidden = false;
    fill(
      "figures",
      report.figures.map(({ label, ours, paper }) => [
        el("th", {}, label),
        cell(ours),
        cell(paper || "—"),
      ]),
    );
    fill("trials", byId("by-scored") ? showRecoveries(report) : showImitations(report));
  }
  return news.active;
}

const update = async () => show(await getJson(byId("results").dataset.url, { seen }));
if (show(readJson("news"))) keepUpToDate(update);
