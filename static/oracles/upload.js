// Suggested environments: the likeliest fills the field, unless the user has typed one.

import { byId } from "../js/dom.js";

const field = byId("id_env");
const suggestions = byId("suggestions");
let suggested = "";

function choose(environment) {
  field.value = suggested = environment;
}

suggestions.addEventListener("htmx:afterSwap", () => {
  byId("problems").replaceChildren();
  if (field.value && field.value !== suggested) return;
  choose(suggestions.querySelector("[data-environment]")?.dataset.environment ?? "");
});

suggestions.addEventListener("click", ({ target }) => {
  if (target.dataset.environment) choose(target.dataset.environment);
});

// A file that cannot be read gives the same message on being chosen and on being sent.
byId("problems").addEventListener("htmx:afterSwap", () => suggestions.querySelector(".error")?.remove());

byId("upload").addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful || !(detail.xhr.status || detail.error)) return;
  const problem = Object.assign(document.createElement("p"), { className: "notice error", role: "alert" });
  problem.textContent =
    detail.xhr.status === 413 ? "The files are too large to upload." : "The upload did not go through. Try again.";
  byId("problems").replaceChildren(problem);
});
