// The head of every run's page: badge, progress, notices, and the buttons that depend on them.

import { byId } from "@/js/dom.js";
import { isAway, poll } from "@/js/http.js";

function reveal(id, isShown, text) {
  const element = byId(id);
  if (!element) return;
  element.hidden = !isShown;
  if (text != null) element.querySelector("span").textContent = text;
}

export const NOT_IN_FILE = {
  unavailable: "This file does not hold that. Open the run in Policyscope.",
};

export const isFile = () => Boolean(document.querySelector("[data-offline]"));

/** Nothing runs in a file, whatever the run was doing when the file was saved. */
const asSaved = ({ done, planned }) => ({
  status: "unfinished",
  active: false,
  done,
  planned,
  text: "Saved before the run ended.",
});

export function showStatus(news) {
  const { status, active, done, planned, text, compiling, stopping, no_worker } =
    isFile() && news.active ? asSaved(news) : news;
  const needsNotice = active && (compiling || no_worker);
  const word = active && stopping ? "stopping" : status;
  Object.assign(byId("status"), { className: `badge ${word}`, textContent: word });
  byId("status-text").textContent = needsNotice || status === "failed" || !text ? "" : `· ${text}`;
  Object.assign(byId("progress"), { hidden: !active, max: planned, value: done });
  reveal("notice", needsNotice, text);
  reveal("failure", status === "failed", text);
  reveal("stop", active && !stopping);
  reveal("continue", !active);
  reveal("waiting", active && !done);
  reveal("nothing", !active && !done);
}

export function showTrouble(error) {
  const refusal =
    error?.status === 404 ? "This run has been deleted, or is no longer shared." : error?.message;
  const text = error && isAway(error) ? "The server is not answering. Trying again…" : refusal;
  reveal("trouble", Boolean(error), text);
  // Without news, "running" is only what it was.
  const badge = byId("status");
  if (error && badge?.matches(".running, .queued, .stopping"))
    Object.assign(badge, { className: "badge", textContent: "no news" });
}

/** Call `update` until it gives false, unless the page is a file with no server behind it. */
export function keepUpToDate(update) {
  if (!isFile()) poll(update, { every: 700, onTrouble: showTrouble });
}
