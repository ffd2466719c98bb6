// A target or the episode is never an input, so its row shows a badge in place of the checkbox.

import { byId } from "@/js/dom.js";

const target = byId("id_target");

function markRoles() {
  for (const row of document.querySelectorAll("[data-column]")) {
    const [input, also] = row.querySelectorAll("input");
    const isMain = row.dataset.column === target.value;
    const isEpisode = row.dataset.column === byId("id_episode").value;
    const role = isMain || also.checked ? "target" : isEpisode ? "episode" : "";
    row.setAttribute("aria-current", role === "target");
    Object.assign(row.querySelector(".badge"), { hidden: !role, textContent: role });
    input.hidden = Boolean(role);
    also.hidden = (isMain || isEpisode) && !also.checked;
  }
}

target.form.addEventListener("change", markRoles);
markRoles();
