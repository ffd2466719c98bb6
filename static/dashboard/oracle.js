// The card that chooses an oracle: each change is checked at once, and a dropped file is an upload.

import { byId, el, toast } from "@/js/dom.js";

const card = byId("oracle-card");
const form = /** @type {PageForm} */ (card.closest("form"));
const check = () => card.dispatchEvent(new Event("change"));

card.addEventListener("dragover", (event) => event.preventDefault());
card.addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  const input = card.querySelector("[type=file]");
  input.files = event.dataTransfer.files;
  input.dispatchEvent(new Event("change", { bubbles: true }));
});

card.addEventListener("click", ({ target }) => {
  if (!target.dataset.env) return;
  for (const [name, value] of Object.entries(target.dataset)) form.elements[name].value = value;
  if (target.dataset.env_kwargs || target.dataset.wrappers) byId("oracle-options").open = true;
  check();
});

// An answer redraws the fields, so one that a later change has overtaken would undo that change.
let isOvertaken = false;
let isChecking = false;
let isSendWaiting = false;
card.addEventListener("change", () => (isOvertaken = true), true);
card.addEventListener("htmx:beforeRequest", () => ([isOvertaken, isChecking] = [false, true]));
card.addEventListener("htmx:beforeSwap", ({ detail }) => (detail.shouldSwap &&= !isOvertaken));

// Leaving a field for the button starts a check. The press is kept until that has its answer.
form.addEventListener("submit", (event) => {
  if (!isChecking) return;
  event.preventDefault();
  isSendWaiting = true;
});

card.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (isOvertaken) return;
  isChecking = false;
  showErrors();
  if (isSendWaiting && detail.successful) form.requestSubmit();
  isSendWaiting = false;
});

function showErrors() {
  for (const input of card.querySelectorAll("input[type=text]")) {
    input.ariaInvalid = byId(`${input.id}_error`).childElementCount ? "true" : null;
  }
  if (byId("oracle-options").querySelector(".errorlist")) byId("oracle-options").open = true;
}

function cause(xhr) {
  if (xhr.status === 413) return "That file is too large.";
  const isJson = xhr.getResponseHeader("Content-Type")?.includes("json");
  return (isJson && JSON.parse(xhr.responseText).detail) || "The oracle could not be checked.";
}

function showFailure(text) {
  byId("verdict")?.remove();
  byId("failure")?.remove();
  byId("source").append(el("p", { id: "failure", class: "notice error", role: "alert" }, text));
}

card.addEventListener("htmx:responseError", ({ detail }) => showFailure(cause(detail.xhr)));
card.addEventListener("htmx:sendError", () => showFailure("The server does not answer."));

// Once the session has ended, the answer is the sign-in page, which belongs in no panel.
form.addEventListener("htmx:beforeSwap", (event) => {
  if (!event.detail.xhr.responseURL.includes("/accounts/")) return;
  event.preventDefault();
  isSendWaiting = false;
  toast("Sign in again, in another tab, to go on.");
});
