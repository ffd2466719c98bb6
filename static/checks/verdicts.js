// Verdicts, for the run page and the report.

import { chart, cursor, line } from "@/js/charts.js";
import { el } from "@/js/dom.js";
import { seriesColour } from "@/js/theme.js";

const BADGES = { proved: "success", refuted: "error", tested: "warning" };
const MOST_HISTORIES = 4;

export function rangesNote({ vary }) {
  const ranges = vary.map(([name, low, high]) => `${name} from ${low} to ${high}`);
  return ranges.length ? el("p", { class: "help" }, `Over ${ranges.join(", ")}.`) : null;
}

export const importedNote = (check) =>
  check.imported
    ? el(
        "p",
        { class: "notice warning" },
        "These results came in a file. Check again to confirm them.",
      )
    : null;

/** A list, in which a sentence that ends in a colon holds the rest. */
function sentences(lines) {
  const end = lines.findIndex((text) => text.endsWith(":")) + 1 || lines.length;
  const items = lines.slice(0, end).map((text) => el("li", {}, text));
  if (end < lines.length) items.at(-1).append(sentences(lines.slice(end)));
  return el("ul", {}, items);
}

/**
 * One card for each requirement. `controls(verdict)` gives its buttons. A stale verdict is about
 * another program, and so loses its colour.
 */
export function verdictCards(check, { controls = (_verdict) => [], isStale = false } = {}) {
  return check.requirements.map((requirement, index) => {
    const verdict = check.results[index];
    const word = verdict?.verdict ?? (check.progress?.active ? "waiting" : "not checked");
    const badge = isStale && verdict ? `stale: was ${word}` : word;
    return el(
      "article",
      { class: "verdict" },
      el(
        "h3",
        { class: "row" },
        el("span", { class: `badge ${isStale ? "" : (BADGES[word] ?? "")}` }, badge),
        el("code", {}, requirement),
      ),
      verdict && !isStale ? [sentences(verdict.lines), ...controls(verdict)] : null,
    );
  });
}

/** Plot what the condition reads over the failing episode, in charts added to `parent`. */
export function drawHistory(parent, { history, step, steps }) {
  const series = Object.entries(history).slice(0, MOST_HISTORIES);
  return series.map(([name, values], index) => {
    const plot = parent.appendChild(el("div", { class: "chart" }));
    const moments = values.map((_, at) => steps + 1 - values.length + at);
    return chart(plot, () => ({
      traces: [line(name, moments, values, seriesColour(index))],
      x: "step",
      y: name,
      layout: { showlegend: false, shapes: [cursor(step)] },
    }));
  });
}
