// What the run page says about the shown program.

import { byId, fixed, fromUrl } from "../js/dom.js";
import { askOnce, whileBusy } from "./data.js";
import { describeEdit } from "./program.js";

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
  if (!edits[0].path) return ["Highlighted: what changed since the iteration before."];
  return edits.map(describeEdit);
}

export function showMissing(text) {
  byId("missing").hidden = !text;
  byId("missing").textContent = text || "";
}

/** `lost` says which iteration the address asked for in vain. */
export function showCaptions(shown, lost) {
  const { iteration, isRecommended, isStep, isDraft, missing } = shown;
  const instead = `This is the recommended program of iteration ${iteration.index + 1}.`;
  showMissing(
    !isDraft && (lost || missing) && `${lost || missing} ${isRecommended ? instead : ""}`,
  );
  byId("shortfall").hidden = !iteration.shortfall;
  byId("shortfall").textContent = iteration.shortfall;
  byId("origin").textContent = originOf(shown);
  byId("origin").classList.toggle("info", isRecommended);
  byId("back").hidden = isRecommended || isStep || isDraft;
  byId("follow-steps").hidden = !iteration.current || !(isRecommended || isStep);
  byId("follow-steps").control.checked = isStep;
  byId("edits").replaceChildren(...storyOf(shown));
  const { scored, episodes, rows, seconds, stop_reason: reason } = iteration;
  byId("work").textContent =
    `Iteration ${iteration.index + 1} scored ${fixed(scored, 0)} programs on ${fixed(rows, 0)} states and ` +
    `played ${fixed(episodes, 0)} episodes in ${fixed(seconds)} s. Why it ended: ${reason}.`;
}

let codeTurn = 0;

export async function showCode({ program, description }) {
  const turn = ++codeTurn;
  const tabs = [...byId("views").children];
  const chosen = tabs.find((tab) => tab.value === fromUrl("view")) ?? tabs[0];
  for (const tab of tabs) tab.setAttribute("aria-pressed", tab === chosen);
  byId("tree").hidden = chosen !== tabs[0];
  byId("code-view").hidden = chosen === tabs[0];
  let code = chosen === tabs[0] ? "" : description[chosen.value];
  if (code == null) {
    // Not kept, because an export names the verdicts that stand at the moment.
    const exports = await whileBusy(byId("code-view"), askOnce("code", { program }));
    if (turn !== codeTurn) return;
    code = exports[chosen.value] ?? exports.unavailable;
  }
  // Writing the same text again would drop what the reader has selected in it.
  if (byId("code").textContent !== code) byId("code").textContent = code;
}
