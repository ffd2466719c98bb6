// The share dialog. The server draws it for the page's address at the moment of the click.

import { byId, el, toast } from "@/js/dom.js";
import { withQuery } from "@/js/http.js";

const FILE_KEPT_MILLISECONDS = 60000;

const button = byId("share-button");
const dialog = byId("share-dialog");
let address;

async function draw(options) {
  const response = await fetch(address, options).catch(() => null);
  if (!response?.ok || response.redirected) {
    toast("That did not work. Reload the page.");
    return false;
  }
  dialog.innerHTML = await response.text();
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("[data-first]").focus();
  return true;
}

button.addEventListener("click", () => {
  address = withQuery(button.dataset.url, { page: location.pathname + location.search });
  draw();
});

dialog.addEventListener("submit", (event) => {
  event.preventDefault();
  draw({ method: "POST", body: new FormData(event.target, event.submitter) });
});

dialog.addEventListener("change", async ({ target }) => {
  if (!target.matches("#share-rows")) return;
  // Until it is drawn again, the link and the file on show are those of the other choice.
  target.form.inert = true;
  const body = new FormData(target.form);
  body.set("redraw", "");
  if (!(await draw({ method: "POST", body }))) dialog.close();
  byId("share-rows").focus();
});

// Fetched here, because a plain link shows nothing while the server draws every iteration.
async function saveOfflineFile(trigger) {
  const [waiting, failure] = [byId("offline-wait"), byId("offline-failure")];
  [trigger.disabled, waiting.hidden, failure.hidden] = [true, false, true];
  let advice = "Reload the page and try again.";
  try {
    const response = await fetch(trigger.dataset.url);
    if (!response.ok || response.redirected) {
      advice = (await response.json()).detail ?? advice;
      throw new Error(advice);
    }
    const [, download] = response.headers.get("Content-Disposition").match(/filename="(.+)"/);
    const href = URL.createObjectURL(await response.blob());
    el("a", { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), FILE_KEPT_MILLISECONDS);
  } catch {
    failure.textContent = `The file could not be made. ${advice}`;
    failure.hidden = false;
  }
  [trigger.disabled, waiting.hidden] = [false, true];
}

dialog.addEventListener("click", (event) => {
  // Revoke appears where Create was, and so would get the second half of a double click.
  if (event.detail > 1 && event.target.name === "revoke") event.preventDefault();
  if (event.target.matches("#offline-file")) saveOfflineFile(event.target);
});
