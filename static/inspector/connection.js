// Requests that outlast a lost connection or a busy server, and the notice shown meanwhile.

import { byId, el } from "@/js/dom.js";
import { isAway, isBusy } from "@/js/http.js";

const FIRST_WAIT = 500;
const LONGEST_WAIT = 8000;

const retries = new EventTarget();
const retryNow = () => retries.dispatchEvent(new Event("retry"));
const unanswered = new Set();
const notice = el(
  "p",
  { id: "disconnected" },
  "The server is not answering, so the page is out of date. Trying again…",
  el("button", { type: "button", class: "small", onclick: retryNow }, "Retry now"),
);
addEventListener("online", retryNow);

function note(request, isUnanswered) {
  unanswered[isUnanswered ? "add" : "delete"](request);
  if (!unanswered.size) notice.remove();
  else if (!notice.isConnected) byId("toasts").append(notice);
}

const pause = (milliseconds) =>
  new Promise((wake) => {
    setTimeout(wake, milliseconds);
    retries.addEventListener("retry", wake, { once: true });
  });

/** Repeat `request()` until the server answers or refuses it. */
export async function persistently(request) {
  try {
    for (let wait = FIRST_WAIT; ; wait = Math.min(2 * wait, LONGEST_WAIT)) {
      try {
        return await request();
      } catch (error) {
        if (!isAway(error) && !isBusy(error)) throw error;
        note(request, isAway(error));
      }
      await pause(wait);
    }
  } finally {
    note(request, false);
  }
}
