// The front: what each program achieves against its size, as a chart and as a table.

import { isKnown, logarithmic, stretched } from "@/inspector/axes.js";
import { amount, likeness } from "@/inspector/wording.js";
import { axis, chart, line, wholeTicks } from "@/js/charts.js";
import { byId, el, replaceRows, significant } from "@/js/dom.js";
import { colour } from "@/js/theme.js";

/**
 * @import { Entry, Iteration } from "@/inspector/answers.d.ts"
 * @typedef {Pick<Iteration, "front" | "recommended" | "oracle_validation">} Step
 * @typedef {object} Measure
 * @property {string} title
 * @property {(entry: Entry) => number} of
 * @property {(value: number) => string} write
 * @property {(values: number[]) => {place: (value: number) => number, options: object}} [scale]
 * @property {(step: Step) => number} [level] The oracle's, drawn as a dashed line.
 */

// Most of a front may be hopeless.
const nearBest = (values) => stretched(values, 2);

/** @satisfies {Record<string, Measure>} */
export const MEASURES = {
  validation: {
    title: "Validation return",
    of: (entry) => entry.validation?.mean,
    write: amount,
    scale: nearBest,
    level: (step) => step.oracle_validation?.mean,
  },
  test: { title: "Test return", of: (entry) => entry.test?.mean, write: amount },
  fidelity: { title: "Fidelity", of: (entry) => entry.fidelity, write: likeness, scale: nearBest },
  loss: {
    title: "Held-out loss",
    of: (entry) => entry.loss,
    write: significant,
    scale: logarithmic,
  },
};
const DOMAINS = [
  [[0, 1]],
  [
    [0.54, 1],
    [0, 0.46],
  ],
];

function markerOf(front, recommended, ringed) {
  const styles = [
    ...front.map((_, at) =>
      at === recommended ? ["star", 14, "series-1"] : ["circle", 7, "series-0"],
    ),
    ...ringed.map(() => ["circle-open", 20, "text"]),
  ];
  return {
    symbol: styles.map(([symbol]) => symbol),
    size: styles.map(([, size]) => size),
    color: styles.map(([, , ink]) => colour(ink)),
    opacity: 1,
    line: { width: styles.map(([symbol]) => (symbol === "circle-open" ? 1.5 : 0)) },
  };
}

/** @type {(step: Step, shown: string, measures: Measure[]) => object} */
function figure(step, shown, measures) {
  const { front, recommended } = step;
  const ringed = front.filter((entry) => entry.program === shown);
  const marked = [...front, ...ringed];
  const sizes = (entries) => entries.map((entry) => entry.tokens);
  const text = marked.map((entry) =>
    [
      `${entry.tokens} tokens`,
      ...measures.map(({ title, of, write }) => `${title} ${write(of(entry))}`),
    ].join("<br>"),
  );
  const [traces, axes] = [[], {}];
  measures.forEach(({ title, of, scale, level }, row) => {
    const levels = [level?.(step)].filter(isKnown);
    const { place, options } = scale([...front.map(of).filter(isKnown), ...levels]);
    const yaxis = row ? "y2" : "y";
    const heights = (entries) =>
      entries.map(of).map((value) => (isKnown(value) ? place(value) : null));
    const stroke = (x, y, ink, style) =>
      line("", x, y, null, {
        mode: "lines",
        hoverinfo: "skip",
        yaxis,
        line: { color: colour(ink), width: 1.5, ...style },
      });
    const ends = [front[0].tokens - 1, front.at(-1).tokens + 1];
    traces.push(
      ...levels.map((mean) => stroke(ends, [place(mean), place(mean)], "oracle", { dash: "dash" })),
      stroke(sizes(front), heights(front), "series-0", { shape: "hv" }),
      line(title, sizes(marked), heights(marked), null, {
        mode: "markers",
        marker: markerOf(front, recommended, ringed),
        text,
        hovertemplate: "%{text}<extra></extra>",
        yaxis,
      }),
    );
    // Fixed margins and a legend outside the chart spare Plotly from measuring text at each change.
    axes[row ? "yaxis2" : "yaxis"] = axis(title, {
      domain: DOMAINS[measures.length - 1][row],
      automargin: false,
      ...options,
    });
  });
  return {
    traces,
    x: "Tokens",
    y: measures.map(({ title }) => title).join(" and "),
    xaxis: {
      ...wholeTicks(front.at(-1).tokens - front[0].tokens + 3),
      automargin: false,
      anchor: traces.at(-1)?.yaxis,
    },
    layout: { ...axes, margin: { l: 62, r: 4, t: 4, b: 40 }, showlegend: false, hoverdistance: 30 },
  };
}

export class Front {
  plot = byId("front-chart");

  /**
   * One or two measures are `charted`. A measure that no program has is left out.
   * @param {{charted: Measure[], listed: Measure[], onPick: (entry: Entry) => unknown}} options
   */
  constructor({ charted, listed, onPick }) {
    this.charted = charted;
    this.listed = listed;
    this.onPick = onPick;
  }

  /** @type {(step: Step, shown: string) => Promise<void>} */
  async draw(step, shown) {
    this.entries = step.front;
    const isMeasured = ({ of }) => step.front.map(of).some(isKnown);
    this.list(step, shown, this.listed.filter(isMeasured));
    byId("front-oracle").hidden = !step.oracle_validation;
    const isFirst = !this.plot.on;
    await chart(this.plot, () => figure(step, shown, this.charted.filter(isMeasured)));
    if (!isFirst) return;
    this.plot.on("plotly_click", ({ points: [{ x }] }) =>
      this.onPick(this.entries.find(({ tokens }) => tokens === x)),
    );
  }

  /** @type {(step: Step, shown: string, measures: Measure[]) => void} */
  list({ front, recommended }, shown, measures) {
    const number = (tag, text) => el(tag, { class: "number" }, text);
    const rows = front.map((entry, index) => {
      const button = { type: "button", class: "formula-text", onclick: () => this.onPick(entry) };
      const badge = index === recommended && el("span", { class: "badge info" }, "recommended");
      return el(
        "tr",
        { "aria-current": String(entry.program === shown) },
        number("td", entry.tokens),
        el("td", {}, el("button", button, el("span", {}, entry.formula)), " ", badge),
        measures.map(({ of, write }) => number("td", write(of(entry)))),
      );
    });
    const titles = measures.map(({ title }) => number("th", title));
    byId("front-titles").replaceChildren(
      number("th", "Tokens"),
      el("th", {}, "Program"),
      ...titles,
    );
    replaceRows(byId("front-rows"), rows);
  }
}
