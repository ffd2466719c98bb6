// All that the inspector's pages know comes through `ask`: from the server, or from an offline file.

import { persistently } from "@/inspector/connection.js";
import { byId, readJson } from "@/js/dom.js";
import { getJson } from "@/js/http.js";
import { NOT_IN_FILE } from "@/js/status.js";

const MOST_KEPT = 400;
const GONE = "The run has been deleted, or is no longer shared. Reload the page.";

/** @import { Ask, Page } from "@/inspector/answers.d.ts" */

/** @type {Page} */
export const page = readJson("inspector-page");
const stored = byId("offline-answers") && readJson("offline-answers");
export const offline = Boolean(stored);

const kept = new Map();

// `offline.py` spells keys the same way.
function keyOf(question, parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value != null);
  return `${question}?${given
    .map(([name, value]) => `${name}=${value}`)
    .sort()
    .join("&")}`;
}

function fromFile(question, { scenario = null, ...others }) {
  const place =
    scenario && stored.scenarios.all.map((one) => JSON.stringify(one)).indexOf(scenario);
  return stored[keyOf(question, { ...others, scenario: place })] ?? NOT_IN_FILE;
}

/** @type {Ask} An answer that may change from one moment to the next. */
export async function askAfresh(question, parameters = {}) {
  if (offline) return fromFile(question, parameters);
  return getJson(page.data_url + question, { ...page.query, ...parameters });
}

/** @type {Ask} An answer, however long the server is away. Where there is none, `unavailable` says why. */
export const askOnce = (question, parameters) =>
  persistently(() => askAfresh(question, parameters)).catch(({ status, message }) => ({
    unavailable: status === 404 ? GONE : message,
  }));

/** @type {Ask} The same, kept for the next time. */
export function ask(question, parameters = {}) {
  const key = keyOf(question, parameters);
  const answer =
    kept.get(key) ??
    askOnce(question, parameters).then((result) => {
      if (result.unavailable || ("pending" in result && result.pending)) kept.delete(key);
      return result;
    });
  kept.delete(key);
  kept.set(key, answer);
  if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value);
  return answer;
}

export const forgetAnswers = () => kept.clear();
