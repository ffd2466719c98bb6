// What the run page says about the shown program, and the links that take it elsewhere.

import { byId, fixed, fromUrl } from "../js/dom.js";
import { withQuery } from "../js/http.js";
import { offline, page } from "./data.js";
import { describeEdit } from "./program.js";

function originOf({ saved, isStep, isRecommended, iteration }, { draft }) {
  if (draft) return "your edit";
  if (saved) return saved.name;
  if (isStep) return `step ${iteration.index + 1}`;
  return isRecommended ? "recommended" : "from the front";
}

function storyOf({ edits, iteration }) {
  if (!edits) return [];
  if (!iteration.index) return ["The first program of the run."];
  if (!edits.length) return ["This iteration kept the program of the one before."];
  if (!edits[0].path) return ["Highlighted: what changed since the iteration before."];
  return edits.map(describeEdit);
}

export function showCaptions(shown, selection) {
  const { iteration, isRecommended, isStep } = shown;
  byId("origin").textContent = originOf(shown, selection);
  byId("origin").classList.toggle("info", isRecommended);
  byId("back").hidden = isRecommended || isStep || Boolean(selection.draft);
  byId("follow-steps").hidden = !iteration.current || !(isRecommended || isStep);
  byId("follow-steps").control.checked = isStep;
  byId("edits").replaceChildren(...storyOf(shown));
  const { scored, episodes, rows, seconds, stop_reason: reason } = iteration;
  byId("work").textContent =
    `Iteration ${iteration.index + 1} scored ${fixed(scored, 0)} programs on ${fixed(rows, 0)} states and ` +
    `played ${fixed(episodes, 0)} episodes in ${fixed(seconds)} s. Why it ended: ${reason}.`;
}

export function showCode({ description }) {
  const tabs = [...byId("views").children];
  const chosen = tabs.find((tab) => tab.value === fromUrl("view")) ?? tabs[0];
  for (const tab of tabs) tab.setAttribute("aria-pressed", tab === chosen);
  byId("tree").hidden = chosen !== tabs[0];
  byId("code-view").hidden = chosen === tabs[0];
  const code = chosen === tabs[0] ? "" : description[chosen.value];
  // Writing the same text again would drop what the reader has selected in it.
  if (byId("code").textContent !== code) byId("code").textContent = code;
}

export function showLinks({ program, saved, entry, picked, iteration, description }) {
  const number = iteration.index + 1;
  const tokens = iteration.front.includes(entry) && entry.tokens;
  for (const link of document.querySelectorAll("[data-export]")) {
    const source = description[link.dataset.export];
    link.hidden = offline && !source;
    link.href = offline
      ? `data:text/plain;charset=utf-8,${encodeURIComponent(source)}`
      : withQuery(link.pathname, tokens ? { iteration: number, tokens } : { program });
  }
  document.querySelector("[data-needs-server]").hidden = offline;
  if (!page.urls) return;
  // An edit goes beside the stored program that was selected under it.
  const stored = !picked ? "" : picked === iteration.current ? "step" : `t${picked.tokens}`;
  const size = stored || (!saved && tokens ? `t${tokens}` : "");
  const sides = [`i${number}${size}`, ...(saved ? [`e${saved.id}`] : []), "oracle"];
  byId("compare").href = withQuery(page.urls.compare, {
    side: sides.map((side) => `${page.run}:${side}`),
  });
}
