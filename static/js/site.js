// Behaviour that every page has, switched on by attributes so that no page needs inline script.

import { byId, toast } from "@/js/dom.js";

const DOUBLE_CLICK = 2000;

const openMenus = () => document.querySelectorAll("details.menu[open]");

async function copy(source) {
  // The clipboard exists only on HTTPS and on localhost.
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(source.value ?? source.textContent);
    toast("Copied");
  } else {
    if (source.select) source.select();
    else getSelection().selectAllChildren(source);
    toast("Selected: press Ctrl+C to copy");
  }
}

document.addEventListener("click", ({ target }) => {
  for (const menu of openMenus()) {
    if (!menu.contains(target) || target.closest(".menu-items :is(a, button)")) menu.open = false;
  }
  const opener = target.closest("[data-open]");
  if (opener) byId(opener.dataset.open).showModal();
  target.closest("[data-close]")?.closest("dialog").close();
  const copier = target.closest("[data-copy]");
  if (copier) copy(byId(copier.dataset.copy));
});

document.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  for (const menu of openMenus()) {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
});

// A menu hangs from its button's right edge, which on a phone can put it off the screen.
document.addEventListener(
  "toggle",
  ({ target }) => {
    if (!target.matches("details.menu[open]")) return;
    const items = target.querySelector(".menu-items");
    items.style.translate = "";
    items.style.translate = `${Math.max(0, 8 - items.getBoundingClientRect().left)}px`;
  },
  true,
);

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// A second click while the next page loads would post the form twice. On the window, this runs
// after every listener that might take the submission over.
const sentAt = new WeakMap();
addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (event.defaultPrevented || form.getAttribute("method")?.toLowerCase() !== "post") return;
  const sender = event.submitter ?? form;
  if (event.timeStamp - (sentAt.get(sender) ?? -Infinity) < DOUBLE_CLICK) event.preventDefault();
  else sentAt.set(sender, event.timeStamp);
});

document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRFToken"] = document.body.dataset.csrf;
});
