// The head of every run's page: badge, progress, notices, and the buttons that depend on them.

import { byId } from "./dom.js";
import { poll } from "./http.js";

function reveal(id, isShown, text) {
  const element = byId(id);
  if (!element) return;
  element.hidden = !isShown;
  if (text != null) element.querySelector("span").textContent = text;
}

export function showStatus({
  status,
  active,
  done,
  planned,
  text,
  compiling,
  stopping,
  no_worker,
}) {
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
  const text = error?.status < 500 ? refusal : "The server is not answering. Trying again…";
  reveal("trouble", Boolean(error), text);
}

/** Call `update` until it gives false, unless the page is a file with no server behind it. */
export function keepUpToDate(update) {
  if (!document.querySelector("[data-offline]")) poll(update, { every: 700, onTrouble: showTrouble });
}
