// Stress results, for the run page and the report.

import { axis, band, chart, cursor, line, plain } from "@/js/charts.js";
import { el, significant } from "@/js/dom.js";
import { colour, SEQUENTIAL, seriesColour } from "@/js/theme.js";

const percent = (share) => `${Math.round(100 * share)}%`;
const players = (sweep) =>
  [
    ["Oracle", sweep.oracle, colour("oracle")],
    ["Program", sweep.program, seriesColour(0)],
  ].filter(([, scores]) => scores.length);

function table(caption, heads, rows) {
  const cells = (tag, texts) =>
    el(
      "tr",
      {},
      texts.map((text) => el(tag, {}, text)),
    );
  const body = el(
    "tbody",
    {},
    rows.map((row) => cells("td", row)),
  );
  return [
    el("h3", {}, caption),
    el("div", { class: "scroll" }, el("table", {}, el("thead", {}, cells("th", heads)), body)),
  ];
}

function overview({ movements, disagreements, episodes, failure }, control) {
  const moved = (each, effort) => {
    const show = each.is_choice ? percent : significant;
    return effort ? `${show(effort.overall)}, then ${show(effort.late)}` : "–";
  };
  const place = ({ inputs }) =>
    Object.entries(inputs)
      .map(([name, value]) => `${name} ${significant(value)}`)
      .join(", ");
  const measure = movements[0].is_choice
    ? "The share of steps that change it"
    : "Its mean change a step";
  return [
    ...table(
      "How much each moves its actuator",
      ["Action", "Program", "Oracle", "Range"],
      movements.map((each) => [
        each.action,
        moved(each, each.program),
        moved(each, each.oracle),
        significant(each.range),
      ]),
    ),
    el("p", { class: "help" }, `${measure}: over whole episodes, then over their second halves.`),
    ...(disagreements.length
      ? table(
          "Where they disagree most",
          ["Observation", "Program", "Oracle", ""],
          disagreements.map((each) => [place(each), each.program, each.oracle, control(each)]),
        )
      : []),
    el("h3", {}, "Return and failure rate"),
    el("p", { class: "help" }, `Each point is ${episodes} episodes in Gymnasium. ${failure}`),
  ];
}

const ticks = (values) => (values.every(Number.isInteger) ? { tickvals: values } : {});

function curve(sweep) {
  const [{ label, values, usual }] = sweep.axes;
  const traces = players(sweep).flatMap(([name, scores, ink]) => {
    const x = values.filter((_, at) => scores[at]);
    const read = (pick) => scores.filter(Boolean).map(pick);
    return [
      band(
        x,
        read((s) => s.mean - s.margin),
        read((s) => s.mean + s.margin),
        ink,
      ),
      line(
        name,
        values,
        scores.map((s) => s?.mean),
        ink,
      ),
      line(
        name,
        values,
        scores.map((s) => s?.failure_rate),
        ink,
        { yaxis: "y2", showlegend: false },
      ),
    ];
  });
  const failures = {
    domain: [0, 0.3],
    range: [-0.08, 1.08],
    tickvals: [0, 0.5, 1],
    tickformat: ".0%",
  };
  const isInside = usual != null && usual > values[0] && usual < values.at(-1);
  return {
    traces,
    x: label,
    y: "return",
    xaxis: { anchor: "y2", ...ticks(values) },
    yaxis: { domain: [0.38, 1] },
    layout: { yaxis2: axis("failures", failures), shapes: isInside ? [cursor(usual)] : [] },
  };
}

function map(sweep, name, scores) {
  const [across, up] = sweep.axes;
  const grid = (pick) =>
    up.values.map((_, row) =>
      across.values.map((_, column) => {
        const score = scores[row * across.values.length + column];
        return score && pick(score);
      }),
    );
  const means = [...sweep.program, ...sweep.oracle].filter(Boolean).map((score) => score.mean);
  const trace = {
    type: "heatmap",
    x: across.values,
    y: up.values,
    z: grid((score) => score.mean),
    text: grid((score) => percent(score.failure_rate)),
    texttemplate: "%{text}",
    hovertemplate: "return %{z:.4g}<br>failures %{text}<extra></extra>",
    zmin: Math.min(...means),
    zmax: Math.max(...means),
    colorscale: SEQUENTIAL,
    colorbar: { thickness: 10, outlinewidth: 0 },
  };
  const title = { text: plain(`${name}: return, with its failure rate`), font: { size: 12 } };
  const [xaxis, yaxis] = [ticks(across.values), ticks(up.values)];
  return { traces: [trace], x: across.label, y: up.label, xaxis, yaxis, layout: { title } };
}

/**
 * Add the parts that `parent` does not show yet, so that those it shows are not drawn again.
 * `control(disagreement)` gives its button. The result waits for the charts.
 */
export function drawStress(parent, parts, control = (_disagreement) => null) {
  const drawn = Number(parent.dataset.parts ?? 0);
  parent.dataset.parts = parts.length;
  const plot = (label, build) => {
    const element = el("div", { class: "chart", "data-label": label });
    parent.querySelector(".stress-plots").append(element);
    return chart(element, build);
  };
  const charts = parts.slice(drawn).flatMap((part) => {
    if (part.kind === "overview") {
      parent.append(...overview(part, control), el("div", { class: "stress-plots" }));
      return [];
    }
    const along = part.axes.map(({ label }) => label).join(" and ");
    if (part.axes.length === 1) return [plot(`Stress along ${along}`, () => curve(part))];
    return players(part)
      .toReversed()
      .map(([name, scores]) => plot(`${name} over ${along}`, () => map(part, name, scores)));
  });
  return Promise.all(charts);
}
