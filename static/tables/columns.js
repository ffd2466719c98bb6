// The target is never an input, so its row shows a badge in place of the checkbox.

import { byId } from "../js/dom.js";

const target = byId("id_target");

function markTarget() {
  for (const row of document.querySelectorAll("[data-column]")) {
    const isTarget = row.dataset.column === target.value;
    row.setAttribute("aria-current", isTarget);
    row.querySelector(".badge").hidden = !isTarget;
    row.querySelector("input").hidden = isTarget;
  }
}

target.addEventListener("change", markTarget);
markTarget();
