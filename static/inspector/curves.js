// Return, fidelity, loss and size by iteration. A page has those of them that its template holds.

import { fromZero, isKnown, logarithmic, stretched } from "@/inspector/axes.js";
import { band, chart, line, wholeTicks } from "@/js/charts.js";
import { byId, el } from "@/js/dom.js";
import { colour } from "@/js/theme.js";

/**
 * @import { Point } from "@/inspector/answers.d.ts"
 * @typedef {{label: string, ink: string, points: Point[]}} History
 * @typedef {{label: string, ink: string, style?: object, of: (point: Point) => number, margin?: (point: Point) => number}} Series
 */

const DASHED = { dash: "dash" };
const estimated = (key) => ({
  of: (point) => point[key]?.mean,
  margin: (point) => point[key].margin,
});

/** @type {Record<string, {scale: Function, series: (history: History, isAlone: boolean) => Series[]}>} */
const CURVES = {
  return: {
    scale: stretched,
    series: ({ label, ink }, isAlone) => [
      isAlone && { label: "Oracle", ink: "oracle", style: DASHED, ...estimated("oracle") },
      { label, ink, ...estimated("validation") },
    ],
  },
  fidelity: {
    scale: stretched,
    series: ({ label, ink }) => [{ label, ink, of: (point) => point.fidelity }],
  },
  loss: {
    scale: logarithmic,
    series: ({ label, ink }, isAlone) => [
      { label: isAlone ? "Held-out" : label, ink, of: (point) => point.loss },
      isAlone && {
        label: "Training",
        ink: "series-1",
        style: DASHED,
        of: (point) => point.train_loss,
      },
    ],
  },
  size: {
    scale: fromZero,
    series: ({ label, ink }) => [
      { label, ink, style: { shape: "hv" }, of: (point) => point.tokens },
    ],
  },
};

/** The iterations at which the series has a value, those values, and the edges of their interval. */
function measured(/** @type {Series} */ series, /** @type {Point[]} */ points) {
  const { of, margin } = series;
  const x = points.flatMap((point, index) => (isKnown(of(point)) ? index + 1 : []));
  const known = x.map((number) => points[number - 1]);
  const edge = (side) => known.map((point) => of(point) + side * margin(point));
  return { ...series, x, y: known.map(of), edges: margin ? [edge(-1), edge(1)] : [] };
}

function figure(name, title, /** @type {History[]} */ histories) {
  const { scale, series } = CURVES[name];
  const all = histories
    .flatMap((history) =>
      series(history, histories.length === 1)
        .filter(Boolean)
        .map((one) => measured(one, history.points)),
    )
    .filter(({ x }) => x.length);
  const { place, options } = scale(all.flatMap(({ y, edges }) => [y, ...edges].flat()));
  const traces = all.flatMap(({ label, ink, style, x, y, edges }) => [
    ...(edges.length ? [band(x, edges[0].map(place), edges[1].map(place), colour(ink))] : []),
    line(label, x, y.map(place), colour(ink), {
      line: { color: colour(ink), width: 2, ...style },
      customdata: y,
      hovertemplate: "%{customdata:.5~g}",
    }),
  ]);
  const count = Math.max(...histories.map(({ points }) => points.length));
  const layout = { showlegend: true, hovermode: "x" };
  return { traces, x: "Iteration", y: title, xaxis: wholeTicks(count), yaxis: options, layout };
}

export class Curves {
  charts = Object.keys(CURVES)
    .map((name) => ({
      name,
      plot: byId(`${name}-curve`),
      cursor: el("i", { class: "curve-cursor", hidden: true }),
    }))
    .filter(({ plot }) => plot);

  /** `onPick(index)` hears of a click on an iteration. */
  constructor(onPick) {
    this.onPick = onPick;
  }

  /** One history alone is drawn with its oracle and its training loss. */
  async draw(/** @type {History[]} */ histories) {
    for (const { name, plot, cursor } of this.charts) {
      await chart(plot, () => figure(name, plot.dataset.measure, histories));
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
