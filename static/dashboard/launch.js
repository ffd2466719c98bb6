// The launch page: empty settings show the preset's values, and a dropped file is an upload.

import { byId, readJson, toast } from "../js/dom.js";

const form = byId("launch");
const card = byId("oracle-card");
const presets = readJson("preset-values");

function showPreset() {
  for (const [name, value] of Object.entries(presets[form.elements.preset.value] ?? {})) {
    const field = form.elements[name];
    if (field.options) field.options[0].textContent = `As the preset: ${value}`;
    else field.placeholder = value ?? "";
  }
}

form.addEventListener("change", showPreset);
showPreset();
byId("search-card").querySelector("[aria-invalid]")?.focus();

card.addEventListener("dragover", (event) => event.preventDefault());
card.addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  byId("id_files").files = event.dataTransfer.files;
  card.dispatchEvent(new Event("change"));
});

// An answer redraws the fields, so one that a later change has overtaken would undo that change.
let isOvertaken = false;
card.addEventListener("change", () => (isOvertaken = true), true);
card.addEventListener("htmx:beforeRequest", () => (isOvertaken = false));
card.addEventListener("htmx:beforeSwap", ({ detail }) => (detail.shouldSwap &&= !isOvertaken));

card.addEventListener("htmx:responseError", ({ detail }) =>
  toast(detail.xhr.status === 413 ? "That file is too large." : "The oracle could not be checked."),
);
// Once the session has ended, the answer is the sign-in page, which belongs in no panel.
form.addEventListener("htmx:beforeSwap", (event) => {
  if (!event.detail.xhr.responseURL.includes("/accounts/")) return;
  event.preventDefault();
  toast("Sign in again, in another tab, to go on.");
});
card.addEventListener("htmx:sendError", () => toast("The server does not answer."));

// A second press while the page is loading would launch the runs twice.
form.addEventListener("submit", () => (byId("start").disabled = true));
addEventListener("pageshow", () => (byId("start").disabled = false));
