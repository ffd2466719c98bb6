// Return, fidelity, loss and size by iteration.

import { band, chart, line, wholeTicks } from "../js/charts.js";
import { byId, el } from "../js/dom.js";
import { colour } from "../js/theme.js";

const numbered = (points) => points.map((_, index) => index + 1);

function returnTraces(name, estimates, ink, options) {
  const x = numbered(estimates).filter((number) => estimates[number - 1]);
  const edge = (side) => estimates.filter(Boolean).map(({ mean, margin }) => mean + side * margin);
  return [band(x, edge(-1), edge(1), ink), line(name, x, edge(0), ink, options)];
}

export class Curves {
  constructor(onPick) {
    this.onPick = onPick;
    const names = ["return", "fidelity", "loss", "size"].filter((name) => byId(`${name}-curve`));
    this.charts = names.map((name) => ({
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
          ...(isAlone && column("oracle").some(Boolean)
            ? returnTraces("Oracle", column("oracle"), colour("oracle"), dashed("oracle"))
            : []),
          ...returnTraces(label, column("validation"), colour(ink)),
        ]),
      ],
      fidelity: ["Fidelity", each(({ label, ink, curve }) => [curve(label, "fidelity", ink)])],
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
      const yaxis = { rangemode: ["loss", "size"].includes(name) ? "tozero" : "normal" };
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
