// The page's query says which program is selected, so the copy is made with it.

import { byId } from "@/js/dom.js";

byId("copy-shared").addEventListener("submit", ({ submitter }) => {
  submitter.formAction = new URL(submitter.formAction).pathname + location.search;
});
