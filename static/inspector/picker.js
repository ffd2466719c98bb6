// The dialog that adds a side to a comparison.

import { byId } from "@/js/dom.js";
import { withQuery } from "@/js/http.js";

const picker = byId("picker");
const choices = byId("picker-choices");
let newest = null;

async function load(parameters) {
  const url = (newest = withQuery(picker.dataset.url, parameters));
  const response = await fetch(url, { redirect: "error" }).catch(() => null);
  const markup = response?.ok ? await response.text() : "The list could not be loaded.";
  if (url === newest) choices.innerHTML = markup;
}

const listRuns = () => load({ q: byId("picker-search").value, env: picker.dataset.env });

function add(side) {
  const sides = [...picker.dataset.sides.split(" ").filter(Boolean), side];
  location.assign(`${location.pathname}?${sides.map((one) => `side=${one}`).join("&")}`);
}

byId("picker-search").addEventListener("input", listRuns);
document.querySelector("[data-open=picker]")?.addEventListener("click", listRuns);

choices.addEventListener("click", async ({ target }) => {
  const { side, run } = target.closest("[data-side], [data-run]")?.dataset ?? {};
  if (side) add(side);
  if (run == null) return;
  await (run ? load({ run }) : listRuns());
  choices.querySelector(".option")?.focus();
});

choices.addEventListener("submit", (event) => {
  event.preventDefault();
  add(`${event.target.dataset.ofRun}:i${event.target.elements.iteration.valueAsNumber}`);
});
