// The share dialog. The server draws it for the page's address at the moment of the click.

import { byId, toast } from "../js/dom.js";
import { withQuery } from "../js/http.js";

const button = byId("share-button");
const dialog = byId("share-dialog");
let address;

async function draw(options) {
  const response = await fetch(address, options).catch(() => null);
  if (!response?.ok || response.redirected) return toast("That did not work. Reload the page.");
  dialog.innerHTML = await response.text();
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("[data-first]").focus();
}

button.addEventListener("click", () => {
  address = withQuery(button.dataset.url, { page: location.pathname + location.search });
  draw();
});

dialog.addEventListener("submit", (event) => {
  event.preventDefault();
  draw({ method: "POST", body: new FormData(event.target, event.submitter) });
});

// The server draws every iteration before the download begins.
dialog.addEventListener("click", ({ target }) => {
  if (target.matches("#offline-file")) byId("offline-wait").hidden = false;
});
