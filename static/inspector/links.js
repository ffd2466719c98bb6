// The ways out of the run page. Each takes the program on screen, or says why it cannot.

import { ask, offline, page } from "@/inspector/data.js";
import { byId, toast } from "@/js/dom.js";
import { withQuery } from "@/js/http.js";

export async function showLinks({ program, saved, entry, picked, iteration }) {
  const code = offline ? await ask("code", { program }) : {};
  const number = iteration.index + 1;
  const tokens = iteration.front.includes(entry) && entry.tokens;
  for (const link of document.querySelectorAll("[data-export]")) {
    const source = code[link.dataset.export];
    link.hidden = offline && !source;
    link.href = offline
      ? `data:text/plain;charset=utf-8,${encodeURIComponent(source)}`
      : withQuery(link.pathname, tokens ? { iteration: number, tokens } : { program });
  }
  document.querySelector("[data-needs-server]").hidden = offline;
  if (!page.urls) return;
  const place = !picked ? "" : picked === iteration.current ? "step" : `t${picked.tokens}`;
  // A saved edit goes beside the iteration's recommended program.
  const sides = [`i${number}${place}`, saved && `e${saved.id}`, page.has_oracle && "oracle"];
  byId("compare").href = withQuery(page.urls.compare, {
    side: sides.filter(Boolean).map((side) => `${page.run}:${side}`),
  });
}

function objection(control, { isLoading, isAhead, isUnsaved }) {
  const verb = control.matches("#compare")
    ? "compare"
    : control.dataset.export
      ? "export"
      : "share";
  if (isAhead) return `The editor's text is not a valid program. Mend or discard it, to ${verb}.`;
  if (isUnsaved && verb !== "export") return `Save the edit first, to ${verb} it.`;
  return isLoading && verb !== "share" && "The chosen program has not arrived yet.";
}

/** `state()` says how the screen differs from what the links and the address name. */
export function guardLinks(state) {
  const guard = (event) => {
    const control = event.target.closest("#compare, #share-button, [data-export]");
    const reason = control && objection(control, state());
    if (reason) {
      event.preventDefault();
      event.stopPropagation();
      toast(reason);
    }
    const signIn = event.target.closest("#sign-in-to-copy");
    if (signIn) signIn.search = new URLSearchParams({ next: location.pathname + location.search });
  };
  for (const type of ["click", "auxclick"]) document.addEventListener(type, guard, true);
}
