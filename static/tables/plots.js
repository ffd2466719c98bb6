// A fit's predictions against the actual values: as a scatter, or as counts for classes.

import { chart, plain } from "@/js/charts.js";
import { colour, seriesColour, translucent } from "@/js/theme.js";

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
