// What the run page says about the shown program.

import { areBrief, describeEdit } from "@/inspector/program.js";
import { byId, fixed } from "@/js/dom.js";

function originOf({ saved, isStep, isRecommended, isDraft, iteration }) {
  if (isDraft) return "your edit";
  if (saved) return saved.name;
  if (isStep) return `step ${iteration.index + 1}`;
  return isRecommended ? "recommended" : "from the front";
}

function storyOf({ edits, iteration }) {
  if (!edits) return [];
  if (!iteration.index) return ["The first program of the run."];
  if (!edits.length) return ["This iteration kept the program of the one before."];
  if (!areBrief(edits)) return ["Highlighted: what changed since the iteration before."];
  return edits.map(describeEdit);
}

/** `instead` is the index of the iteration whose recommended program stands in, if one does. */
export function showMissing(text, /** @type {number | false} */ instead = false) {
  const more =
    instead === false ? "" : ` This is the recommended program of iteration ${instead + 1}.`;
  byId("missing").hidden = !text;
  byId("missing").textContent = text ? text + more : "";
}

/** `lost` says which iteration the address asked for in vain. */
export function showCaptions(shown, lost) {
  const { iteration, isRecommended, isStep, isDraft, missing } = shown;
  showMissing(!isDraft && (lost || missing), isRecommended && iteration.index);
  byId("shortfall").hidden = !iteration.shortfall;
  byId("shortfall").firstElementChild.textContent = iteration.shortfall;
  byId("origin").textContent = originOf(shown);
  byId("origin").classList.toggle("info", isRecommended);
  byId("back").hidden = isRecommended || isStep || isDraft;
  byId("follow-steps").hidden = !iteration.current || !(isRecommended || isStep);
  byId("follow-steps").control.checked = isStep;
  byId("edits").replaceChildren(...storyOf(shown));
  const { scored, episodes, rows, seconds, stop_reason: reason, played_in: place } = iteration;
  byId("work").textContent =
    `Iteration ${iteration.index + 1} scored ${fixed(scored, 0)} programs on ${fixed(rows, 0)} states and ` +
    `played ${fixed(episodes, 0)} episodes in ${fixed(seconds)} s. Why it ended: ${reason}.` +
    (place && ` The search played in ${place}.`);
}
