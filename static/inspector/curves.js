// Loss, return and size by iteration, and the front of size against score.

import { band, chart, line, plain, wholeTicks } from "../js/charts.js";
import { byId, el, fixed, replaceRows, significant } from "../js/dom.js";
import { colour } from "../js/theme.js";
import { amount } from "./wording.js";

// "Only the best" keeps this share of the front's range.
const BEST_SHARE = 0.1;

const numbered = (points) => points.map((_, index) => index + 1);

function returnTraces(name, estimates, ink, options) {
  const x = numbered(estimates).filter((number) => estimates[number - 1]);
  const edge = (side) =>
    estimates.filter(Boolean).map(({ mean, margin }) => mean + side * margin);
  return [band(x, edge(-1), edge(1), ink), line(name, x, edge(0), ink, options)];
}

export class Curves {
  constructor(onPick) {
    this.onPick = onPick;
    this.charts = ["return", "loss", "size"].map((name) => ({
      name,
      plot: byId(`${name}-curve`),
      cursor: el("i", { class: "curve-cursor", hidden: true }),
    }));
  }

  /** Each history is {label, ink, points}. One alone is drawn with its oracle and training loss. */
  async draw(histories) {
    const isAlone = histories.length === 1;
    const each = (traces) => () =>
      histories.flatMap(({ label, ink, points }) => {
        const curve = (name, key, shade, options) =>
          line(
            name,
            numbered(points),
            points.map((point) => point[key]),
            colour(shade),
            options,
          );
        return traces({ label, ink, curve, column: (key) => points.map((point) => point[key]) });
      });
    const dashed = (shade) => ({
      mode: "lines",
      line: { color: colour(shade), width: 2, dash: "dash" },
    });
    const figures = {
      return: [
        "Validation return",
        each(({ label, ink, column }) => [
          ...(isAlone
            ? returnTraces("Oracle", column("oracle"), colour("oracle"), dashed("oracle"))
            : []),
          ...returnTraces(label, column("validation"), colour(ink)),
        ]),
      ],
      loss: [
        "Imitation loss",
        each(({ label, ink, curve }) => [
          curve(isAlone ? "Held-out" : label, "loss", ink),
          ...(isAlone ? [curve("Training", "train_loss", "series-1", dashed("series-1"))] : []),
        ]),
      ],
      size: [
        "Tokens",
        each(({ label, ink, curve }) => [
          curve(label, "tokens", ink, { line: { color: colour(ink), width: 2, shape: "hv" } }),
        ]),
      ],
    };
    const count = Math.max(...histories.map(({ points }) => points.length));
    for (const { name, plot, cursor } of this.charts) {
      const [y, traces] = figures[name];
      const yaxis = { rangemode: name === "return" ? "normal" : "tozero" };
      const layout = { showlegend: true, hovermode: "x" };
      await chart(plot, () => ({
        traces: traces(),
        x: "Iteration",
        y,
        xaxis: wholeTicks(count),
        yaxis,
        layout,
      }));
      if (cursor.isConnected) continue;
      plot.after(cursor);
      plot.on("plotly_afterplot", () => this.point(this.index));
      plot.on("plotly_click", ({ points }) => this.onPick?.(points[0].x - 1));
    }
    this.point(this.index);
  }

  /** The cursor is an element of its own, so that moving it redraws no curve. */
  point(index) {
    this.index = index;
    for (const { plot, cursor } of this.charts) {
      const { xaxis, yaxis } = plot._fullLayout ?? {};
      if (!xaxis || index == null) continue;
      const x = xaxis.l2p(index + 1);
      cursor.hidden = x < 0 || x > xaxis._length;
      cursor.style.cssText = `left: ${xaxis._offset + x}px; top: ${yaxis._offset}px; height: ${yaxis._length}px`;
    }
  }
}

export class Front {
  constructor(goal, onPick) {
    Object.assign(this, { goal, onPick, plot: byId("front-chart") });
    byId("front-best").addEventListener("change", () => this.draw(...this.drawn));
  }

  async draw(iteration, shown) {
    this.drawn = [iteration, shown];
    this.list(iteration, shown);
    const isFirst = !this.plot.on;
    await chart(this.plot, () => this.figure(iteration, shown));
    if (isFirst) this.plot.on("plotly_click", ({ points }) => this.onPick(points[0].x));
  }

  figure({ front, recommended, oracle_validation: oracle }, shown) {
    const byReturn = this.goal === "return" && front.every((entry) => entry.validation);
    const y = byReturn ? "Validation return" : "Fidelity";
    const height = (entry) => (byReturn ? entry.validation.mean : entry.fidelity);
    const onlyBest = byId("front-best").checked;
    const [worst, best] = [height(front[0]), height(front.at(-1))];
    const isPlotted = (entry) =>
      !onlyBest ||
      entry.program === shown ||
      height(entry) >= best - BEST_SHARE * Math.abs(best - worst);
    const plotted = front.filter((entry) => entry === front[recommended] || isPlotted(entry));
    const ringed = front.filter((entry) => entry.program === shown);
    const styles = [
      ...plotted.map((entry) =>
        entry === front[recommended] ? ["star", 14, "series-1"] : ["circle", 8, "series-0"],
      ),
      ...ringed.map(() => ["circle-open", 20, "text"]),
    ];
    const at = (entries) => [entries.map((entry) => entry.tokens), entries.map(height)];
    const marker = {
      symbol: styles.map(([symbol]) => symbol),
      size: styles.map(([, size]) => size),
      color: styles.map(([, , ink]) => colour(ink)),
      opacity: 1,
      line: { width: styles.map(([symbol]) => (symbol === "circle-open" ? 1.5 : 0)) },
    };
    const stroke = (xy, ink, style) =>
      line("", ...xy, null, {
        mode: "lines",
        hoverinfo: "skip",
        line: { color: colour(ink), width: 1.5, ...style },
      });
    const hovertemplate = `%{x} tokens<br>${plain(y)} %{y:.4~g}<extra></extra>`;
    const traces = [
      stroke(at(plotted), "series-0", { shape: "hv" }),
      line("Front", ...at([...plotted, ...ringed]), null, {
        mode: "markers",
        marker,
        hovertemplate,
      }),
    ];
    byId("front-oracle").hidden = !(byReturn && oracle);
    if (byReturn && oracle) {
      const ends = [plotted[0].tokens - 1, plotted.at(-1).tokens + 1];
      traces.unshift(stroke([ends, [oracle.mean, oracle.mean]], "oracle", { dash: "dash" }));
    }
    // Fixed margins and a legend outside the chart spare Plotly from measuring text at each change.
    const fixedMargin = { automargin: false };
    const margin = { l: 62, r: 4, t: 4, b: 40 };
    const layout = { margin, showlegend: false, hoverdistance: 30, uirevision: String(onlyBest) };
    return {
      traces,
      x: "Tokens",
      y,
      xaxis: { ...wholeTicks(front.at(-1).tokens), ...fixedMargin },
      yaxis: fixedMargin,
      layout,
    };
  }

  list({ front, recommended }, shown) {
    const figure = (text) => el("td", { class: "number" }, text);
    const rows = front.map(
      ({ program, tokens, formula, validation, test, fidelity, loss }, index) => {
        const button = {
          type: "button",
          class: "formula-text",
          onclick: () => this.onPick(tokens),
        };
        const badge = index === recommended && el("span", { class: "badge info" }, "recommended");
        return el(
          "tr",
          { "aria-current": String(program === shown) },
          figure(tokens),
          el("td", {}, el("button", button, formula), " ", badge),
          ...[
            amount(validation?.mean),
            amount(test?.mean),
            fixed(fidelity, 2),
            significant(loss),
          ].map(figure),
        );
      },
    );
    replaceRows(byId("front-rows"), rows);
  }
}
