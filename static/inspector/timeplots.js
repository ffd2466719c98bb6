// Small plots of each action and observation over an episode. There can be dozens, and their
// cursor moves at every frame, so they are plain SVG.

import { page } from "@/inspector/data.js";
import { titled } from "@/inspector/wording.js";
import { el, svg, within } from "@/js/dom.js";

const MOST_PLOTS = 48;
const MOST_TICKS = 5;
const SIZE = 100;

function plot({ name, kind, choices, read }, sides, episodes, steps, onSeek) {
  const series = episodes.map((episode) => (episode.states ? read(episode) : []));
  const isHeld = Boolean(kind);
  const values = series.flat();
  const low = choices ? 0 : values.reduce((a, b) => Math.min(a, b));
  const high = choices ? choices.length - 1 : values.reduce((a, b) => Math.max(a, b));
  const height = (value) =>
    (high > low ? (SIZE * (high - value)) / (high - low) : SIZE / 2).toFixed(1);
  const lines = series.map((one, index) => {
    const moves = one.map((value, step) =>
      isHeld ? `V${height(value)}H${step + 1}` : `L${step},${height(value)}`,
    );
    const d = one.length ? `M0,${height(one[0])}${moves.join("")}` : "";
    return svg("path", { d, style: `stroke: var(--${sides[index].ink})` });
  });
  const onclick = ({ currentTarget, clientX }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    onSeek(Math.round((steps * (clientX - left)) / width));
  };
  const frame = { viewBox: `0 0 ${steps} ${SIZE}`, preserveAspectRatio: "none", role: "img" };
  const tick = (value) => el("span", {}, choices ? choices[value] : within(value, high - low, 2));
  return el(
    "figure",
    { class: "time-plot" },
    el("figcaption", {}, name, el("span", { class: "muted" }, kind && ` · ${kind}`)),
    el(
      "div",
      { class: "ticks up" },
      (choices?.length <= MOST_TICKS ? [...choices.keys()].reverse() : [high, low]).map(tick),
    ),
    el(
      "div",
      { class: "lines", onclick },
      svg("svg", { ...frame, "aria-label": `${name} by step` }, lines),
      el("i"),
    ),
    el(
      "div",
      { class: "ticks" },
      el("span", {}, "0"),
      el("span", {}, "step"),
      el("span", {}, steps),
    ),
  );
}

export function drawTimePlots(element, sides, episodes, steps, onSeek) {
  const { actions, inputs } = page.task;
  const column = (table, index) => (episode) => episode[table].map((row) => row[index]);
  const acted = (name, index) => ({ name, kind: "action", read: column("actions", index) });
  const variables = [
    ...(actions.discrete
      ? [{ ...acted("choice", 0), choices: actions.names }]
      : actions.names.map(acted)),
    ...episodes.flatMap((own) =>
      (own.named ?? []).map(({ name, kind, values }) => ({
        name,
        kind,
        read: (episode) => (episode === own ? values : []),
      })),
    ),
    ...inputs.map(({ symbol }, index) => ({ name: titled(symbol), read: column("inputs", index) })),
  ];
  const shown = steps ? variables.slice(0, MOST_PLOTS) : [];
  element.replaceChildren(
    ...shown.map((variable) => plot(variable, sides, episodes, steps, onSeek)),
  );
  if (variables.length > MOST_PLOTS) {
    element.append(
      el("p", { class: "help" }, `The first ${MOST_PLOTS} of ${variables.length} are shown.`),
    );
  }
}
