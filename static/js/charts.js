// Plotly charts in the page's theme. The page must include partials/plotly.html.

import { colour, onThemeChange, translucent } from "@/js/theme.js";

const CONFIG = {
  responsive: true,
  displaylogo: false,
  showSendToCloud: false,
};
const BUTTONS = ["zoom2d", "pan2d", "resetScale2d", "toImage"];

const builders = new Map();

onThemeChange(() => {
  for (const [element, build] of builders) {
    if (element.isConnected) chart(element, build);
    else builders.delete(element);
  }
});

/** Plotly reads some HTML in labels, so users' text goes through this first. */
export const plain = (text) =>
  String(text).replace(/[&<>%]/g, (character) => `&#${character.charCodeAt(0)};`);

export function axis(title, options = {}) {
  return {
    title: { text: plain(title), standoff: 8 },
    gridcolor: colour("line"),
    linecolor: colour("line-strong"),
    zeroline: false,
    automargin: true,
    ...options,
  };
}

/**
 * Draw or update a chart, keeping its zoom. `build` gives `{traces, x, y, xaxis, yaxis, layout}`,
 * where `x` and `y` are the axes' titles. It is called again when the theme changes.
 */
export function chart(element, build) {
  builders.set(element, build);
  const { traces, x, y, xaxis, yaxis, layout, buttons = BUTTONS } = build();
  element.setAttribute("role", "figure");
  element.setAttribute("aria-label", element.dataset.label ?? `${y} against ${x}`);
  const themed = {
    uirevision: "kept",
    margin: { l: 52, r: 12, t: 28, b: 44 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: colour("sans"), size: 12, color: colour("muted") },
    colorway: [0, 1, 2, 3].map((index) => colour(`series-${index}`)),
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    hovermode: "closest",
    hoverlabel: {
      bgcolor: colour("surface"),
      bordercolor: colour("line-strong"),
      font: { color: colour("text") },
    },
    // Upright at the right edge, because along the top it covers the legend on a narrow screen.
    modebar: {
      orientation: "v",
      bgcolor: colour("surface"),
      color: colour("muted"),
      activecolor: colour("accent"),
    },
    xaxis: axis(x, xaxis),
    yaxis: axis(y, yaxis),
    ...layout,
  };
  return Plotly.react(element, traces, themed, { ...CONFIG, modeBarButtons: [buttons] });
}

export function line(name, x, y, ink, options = {}) {
  const mode = x.length > 40 ? "lines" : "lines+markers";
  const style = { line: { color: ink, width: 2 }, marker: { size: 5, color: ink } };
  return { type: "scatter", name: plain(name), x, y, mode, ...style, ...options };
}

/** A shaded interval, to go before its line among the traces. */
export function band(x, low, high, ink) {
  return {
    type: "scatter",
    x: [...x, ...x.toReversed()],
    y: [...high, ...low.toReversed()],
    mode: "none",
    fill: "toself",
    fillcolor: translucent(ink, 0.15),
    hoverinfo: "skip",
    showlegend: false,
  };
}

/** A shape for `layout.shapes` that marks one x. */
export function cursor(x) {
  const style = { color: colour("muted"), width: 1, dash: "dot" };
  return { type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: style };
}

/** Axis options for counts, whose ticks must not fall between whole numbers. */
export const wholeTicks = (count) => (count <= 12 ? { dtick: 1 } : {});
