// The front: each program's return and fidelity against its size, as a chart and as a table.

import { axis, chart, line, wholeTicks } from "../js/charts.js";
import { byId, el, fixed, replaceRows, significant } from "../js/dom.js";
import { colour } from "../js/theme.js";
import { stretched } from "./stretch.js";
import { amount } from "./wording.js";

const MEASURES = [
  { title: "Validation return", of: (entry) => entry.validation?.mean, write: amount },
  { title: "Fidelity", of: (entry) => entry.fidelity, write: (value) => fixed(value, 3) },
];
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

function figure({ front, recommended, oracle_validation: oracle }, shown) {
  const measures = MEASURES.filter(({ of }) => front.every((entry) => of(entry) != null));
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
  measures.forEach(({ title, of }, row) => {
    const level = of === MEASURES[0].of && oracle ? [oracle.mean] : [];
    const { place, ticks } = stretched([...front.map(of), ...level]);
    const yaxis = row ? "y2" : "y";
    const heights = (entries) => entries.map((entry) => place(of(entry)));
    const stroke = (x, y, ink, style) => {
      const options = { mode: "lines", hoverinfo: "skip", yaxis };
      return line("", x, y, null, {
        ...options,
        line: { color: colour(ink), width: 1.5, ...style },
      });
    };
    const ends = [front[0].tokens - 1, front.at(-1).tokens + 1];
    traces.push(
      ...level.map((mean) => stroke(ends, [place(mean), place(mean)], "oracle", { dash: "dash" })),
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
      tickvals: ticks.map(place),
      ticktext: ticks.map((tick) => significant(tick, 12)),
      automargin: false,
    });
  });
  return {
    traces,
    x: "Tokens",
    y: measures.map(({ title }) => title).join(" and "),
    xaxis: { ...wholeTicks(front.at(-1).tokens), automargin: false, anchor: traces.at(-1)?.yaxis },
    layout: { ...axes, margin: { l: 62, r: 4, t: 4, b: 40 }, showlegend: false, hoverdistance: 30 },
  };
}

export class Front {
  plot = byId("front-chart");

  /** `onPick(entry)` hears of a click on a program. */
  constructor(onPick) {
    this.onPick = onPick;
  }

  async draw(iteration, shown) {
    this.entries = iteration.front;
    this.list(iteration, shown);
    byId("front-oracle").hidden = !iteration.oracle_validation;
    const isFirst = !this.plot.on;
    await chart(this.plot, () => figure(iteration, shown));
    if (!isFirst) return;
    this.plot.on("plotly_click", ({ points: [{ x }] }) =>
      this.onPick(this.entries.find(({ tokens }) => tokens === x)),
    );
  }

  list({ front, recommended }, shown) {
    const cell = (text) => el("td", { class: "number" }, text);
    const rows = front.map((entry, index) => {
      const { program, tokens, formula, validation, test, fidelity, loss } = entry;
      const button = { type: "button", class: "formula-text", onclick: () => this.onPick(entry) };
      const badge = index === recommended && el("span", { class: "badge info" }, "recommended");
      const likeness = fidelity == null ? [] : [fixed(fidelity, 2), significant(loss)];
      return el(
        "tr",
        { "aria-current": String(program === shown) },
        cell(tokens),
        el("td", {}, el("button", button, el("span", {}, formula)), " ", badge),
        [amount(validation?.mean), amount(test?.mean), ...likeness].map(cell),
      );
    });
    replaceRows(byId("front-rows"), rows);
  }
}
