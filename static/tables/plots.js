// The three charts of a fit's page.

import { chart, cursor, line, plain, wholeTicks } from "../js/charts.js";
import { colour, seriesColour, translucent } from "../js/theme.js";

/** A logarithmic axis where errors span decades. Exact fits sit at its foot, since it has no 0. */
function errorScale(errors) {
  const positive = errors.filter((error) => error > 0);
  const [least, most] = [Math.min(...positive), Math.max(...positive)];
  if (!(most > 100 * least))
    return {
      place: (error) => error,
      axis: { type: "linear", rangemode: "tozero", exponentformat: "e" },
    };
  const foot = positive.length < errors.length ? least / 10 : least;
  const axis = {
    type: "log",
    exponentformat: "power",
    dtick: Math.ceil(Math.log10(most / foot) / 6),
  };
  return { place: (error) => (error == null ? null : Math.max(error, foot)), axis };
}

function errorLine(name, x, errors, scale, ink, options) {
  const hover = { customdata: errors, hovertemplate: "%{x}: %{customdata:.4~g}<extra></extra>" };
  return line(name, x, errors.map(scale.place), ink, { ...hover, ...options });
}

export function drawFront(element, front, chosen) {
  const errors = front.map((entry) => entry.loss);
  const sizes = front.map((entry) => entry.tokens);
  const scale = errorScale(errors);
  return chart(element, () => ({
    traces: [
      errorLine("Front", sizes, errors, scale, seriesColour(0), {
        mode: "lines+markers",
        line: { shape: "hv", color: seriesColour(0), width: 1.5 },
        marker: {
          size: front.map((entry) => (entry === chosen ? 14 : 8)),
          color: front.map((entry) => seriesColour(entry === chosen ? 1 : 0)),
          opacity: 1,
          line: { color: colour("surface") },
        },
      }),
    ],
    x: "Tokens",
    y: "Error",
    xaxis: wholeTicks(sizes.at(-1)),
    yaxis: scale.axis,
  }));
}

export function drawHistory(element, { iterations, heldOut: hasHeldOut }, index) {
  const x = iterations.map((_, at) => at + 1);
  const training = iterations.map((step) => step.train_loss);
  const heldOut = iterations.map((step) => step.front[step.recommended].loss);
  const scale = errorScale([...training, ...heldOut]);
  return chart(element, () => ({
    traces: [
      errorLine("Training", x, training, scale, seriesColour(2)),
      // A small table has no rows held out.
      ...(hasHeldOut ? [errorLine("Held out", x, heldOut, scale, seriesColour(0))] : []),
    ],
    x: "Iteration",
    y: "Error",
    xaxis: wholeTicks(x.length),
    yaxis: scale.axis,
    layout: { shapes: [cursor(index + 1)] },
  }));
}

export function drawPredictions(element, target, classes, actual, predicted) {
  const titles = { x: `Actual ${target}`, y: `Predicted ${target}` };
  return chart(element, () => ({
    ...titles,
    ...(classes ? confusion(classes, actual, predicted) : scatter(actual, predicted)),
  }));
}

function scatter(actual, predicted) {
  const ends = [Math.min(...actual), Math.max(...actual)];
  // Timestamps differ only in their last digits, and 1e-27 has no prefix that people know.
  const size = Math.max(...ends.map(Math.abs));
  const digits = Math.ceil(Math.log10(size / (ends[1] - ends[0] || size) || 1)) + 3;
  const ticks = {
    tickformat: `.${size < 1e13 ? 13 : Math.min(digits, 15)}~g`,
    nticks: digits > 6 ? 4 : 0,
  };
  const diagonal = { color: colour("muted"), width: 1, dash: "dot" };
  return {
    traces: [
      { type: "scatter", mode: "lines", x: ends, y: ends, line: diagonal, hoverinfo: "skip" },
      {
        type: "scatter",
        mode: "markers",
        x: actual,
        y: predicted,
        marker: { size: 5, color: translucent(seriesColour(0), 0.6) },
        hovertemplate: "actual %{x:.12~g}, predicted %{y:.12~g}<extra></extra>",
      },
    ],
    xaxis: ticks,
    yaxis: ticks,
    layout: { showlegend: false, uirevision: ends.join() },
  };
}

function confusion(classes, actual, predicted) {
  const counts = classes.map(() => classes.map(() => 0));
  actual.forEach((value, row) => (counts[predicted[row]][value] += 1));
  const ticks = {
    tickvals: classes.map((_, at) => at),
    ticktext: classes.map(plain),
    showgrid: false,
  };
  return {
    traces: [
      {
        type: "heatmap",
        z: counts,
        zmin: 0,
        xgap: 2,
        ygap: 2,
        colorscale: [
          [0, translucent(seriesColour(0), 0.05)],
          [1, translucent(seriesColour(0), 0.55)],
        ],
        showscale: false,
        texttemplate: classes.length <= 12 ? "%{z}" : "",
        textfont: { color: colour("text"), size: 13 },
        hovertemplate: "%{z} rows<extra></extra>",
      },
    ],
    xaxis: ticks,
    yaxis: ticks,
  };
}
