// Which program of an iteration is shown, and which part of it. The page's address keeps both.

import { ask } from "@/inspector/data.js";
import { fromUrl, keepInUrl } from "@/js/dom.js";

const NOTHING = { tokens: null, edit: null, part: null };

export class Selection {
  /** A size on the front, the exact search's step or a saved edit; a draft lies over any of them. */
  constructor() {
    const number = (name) => Number(fromUrl(name)) || null;
    this.tokens = number("tokens");
    this.edit = number("edit");
    this.step = number("step");
    this.part = /^(\d+(\.\d+)*)?$/.test(fromUrl("part")) ? fromUrl("part") : null;
    this.draft = null;
  }

  change(changes) {
    const { tokens, edit, step, part } = Object.assign(this, changes);
    keepInUrl({ tokens, edit, step, part });
  }

  /** Choose another program, which ends the choice of the one before and of its part. */
  replace(choice = {}) {
    this.change({ ...NOTHING, ...choice });
  }

  /**
   * The stored program that is selected in iteration `index`, whose recommended program is `usual`.
   * `missing` says what was asked for and is not there.
   */
  async stored(index, usual, savedEdits) {
    const { edit, tokens, step } = this;
    const saved = savedEdits.find(({ id }) => id === edit);
    if (saved) return { program: saved.program, saved };
    if (edit) return { program: usual, missing: "That saved edit is gone, or is another run's." };
    if (!tokens && !step) return { program: usual };
    const { front, current } = await ask("iteration", { index });
    const picked = tokens ? front?.find((entry) => entry.tokens === tokens) : current;
    if (picked) return { program: picked.program, picked };
    const wanted = tokens ? `program of ${tokens} tokens` : "step of an exact search";
    return { program: usual, missing: `Iteration ${index + 1} has no ${wanted}.` };
  }
}

/** All that the panels need to know of the program on screen. */
export function describeShown({ stored, draft, iteration, description }) {
  const { program } = description;
  const { front, current, recommended } = iteration;
  const isUnsaved = Boolean(draft) && draft.program !== stored.program;
  const isFound = !draft && !stored.saved;
  const isStep = isFound && Boolean(current) && stored.picked === current;
  const isRecommended = isFound && !isStep && stored.program === front[recommended].program;
  return {
    ...stored,
    program: draft ? program : stored.program,
    entry: [...front, current].find((one) => one?.program === (draft ?? stored).program),
    edits: isStep ? current.edits : isRecommended ? iteration.edits : null,
    isDraft: Boolean(draft),
    iteration,
    description,
    isUnsaved,
    isStep,
    isRecommended,
  };
}
