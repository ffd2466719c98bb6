// The list of runs: filters that apply at once, the selection bar, and live rows.

import { byId, el, fromUrl } from "@/js/dom.js";
import { getJson, poll } from "@/js/http.js";

const MOST_COMPARED = 4;
const notice = byId("no-worker");
const list = byId("runs");
const boxes = () => [...list.querySelectorAll("input[name=run]")];

function showSelection() {
  const ticked = boxes().filter((box) => box.checked);
  const comparable = ticked.every((box) => "comparable" in box.dataset);
  byId("selection").hidden = !ticked.length;
  byId("selected").textContent = `${ticked.length} selected`;
  byId("tick-all").checked = ticked.length === boxes().length;
  list.querySelector("[value=compare]").disabled =
    !comparable || ticked.length < 2 || ticked.length > MOST_COMPARED;
  list.querySelector("[value=stop]").disabled = !ticked.some((box) => box.closest("[data-active]"));
}

/** Replace only the cells that change, so that ticks and the keyboard's focus stay put. */
function update(row, html) {
  if (!html) return row.remove();
  const holder = document.createElement("tbody");
  holder.innerHTML = html;
  const fresh = holder.rows[0];
  row.toggleAttribute("data-active", "active" in fresh.dataset);
  row
    .querySelector("input")
    .toggleAttribute("data-comparable", !!fresh.querySelector("[data-comparable]"));
  for (const cell of [...fresh.cells].slice(2).reverse()) {
    const old = row.cells[cell.cellIndex];
    if (old.innerHTML !== cell.innerHTML) old.replaceWith(cell);
  }
}

async function refresh() {
  const active = [...document.querySelectorAll("tr[data-active]")];
  const news = await getJson(notice.dataset.url, {
    run: active.map((row) => row.dataset.run),
    group: fromUrl("group"),
  });
  for (const row of active) update(row, news.rows[row.dataset.run]);
  if (news.seeds) byId("seeds").innerHTML = news.seeds;
  notice.hidden = !news.noWorker;
  if (list) showSelection();
  return isLive();
}

/** The rows' last news must not pass for the present. The next answer puts their words back. */
function showTrouble(error) {
  const away = "The server is not answering, so what is shown may be out of date. Trying again…";
  byId("trouble").hidden = !error;
  byId("trouble").textContent = error && (error.status < 500 ? error.message : away);
  list?.classList.toggle("is-stale", Boolean(error));
  if (!error) return;
  notice.hidden = true;
  for (const cell of document.querySelectorAll("tr[data-active] .status")) {
    cell.replaceChildren(el("span", { class: "badge" }, "unknown"));
  }
}

const isLive = () => !notice.hidden || !!document.querySelector("[data-active]");

byId("filters")?.addEventListener("change", ({ target }) => {
  if (target.matches("select")) target.form.submit();
});

list?.addEventListener("change", ({ target }) => {
  if (target.id === "tick-all") for (const box of boxes()) box.checked = target.checked;
  showSelection();
});

// Preparing an example's oracle takes a moment, in which a second click would start it twice.
const examples = document.querySelectorAll(".examples button");
const lockExamples = (locked) => examples.forEach((button) => (button.disabled = locked));
addEventListener("submit", () => lockExamples(true));
addEventListener("pageshow", () => lockExamples(false));

if (list) addEventListener("pageshow", showSelection);
if (isLive()) poll(refresh, { onTrouble: showTrouble });
