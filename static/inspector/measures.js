// What the page measures of the shown program: its score, and how far it is from the best possible.

import { ask, offline, page } from "@/inspector/data.js";
import { latestOnly } from "@/js/waiting.js";

const TRUTH_WAIT = 3000;
// Whoever is still typing or dragging has no use for a hundred slow episodes.
const SETTLING_PAUSE = 600;

/** Where episodes are slow, a few are played first. */
export const GLANCE = page.task.is_slow ? { glance: 1 } : {};

export class Scores {
  sides = [];
  all = [];

  /** `isTested(side)` tells whether the run itself has played the side's test episodes. */
  constructor({ onChange, isTested }) {
    this.onChange = onChange;
    this.isTested = isTested;
    this.glance = latestOnly((isWanted) => this.loadGlance(isWanted));
    this.complete = latestOnly(() => this.whole());
  }

  /** The score of the last side, which is the program. */
  get own() {
    return this.all[this.sides.length - 1];
  }

  measure(sides) {
    clearTimeout(this.timer);
    this.sides = sides;
    this.all = this.all.slice(0, sides.length - 1);
    return this.glance();
  }

  async loadGlance(isWanted) {
    const all = await Promise.all(
      this.sides.map(({ query }) => ask("score", { ...query, ...GLANCE })),
    );
    if (!isWanted()) return;
    this.all = all;
    this.onChange();
    if (page.task.is_slow && this.own.estimate && (offline || !this.isTested(this.sides.at(-1))))
      this.timer = setTimeout(this.complete, SETTLING_PAUSE);
  }

  /** The program's score on all the test episodes. */
  async whole() {
    const { sides } = this;
    const score = await ask("score", sides.at(-1).query);
    if (sides !== this.sides) return { unavailable: "The program has changed meanwhile." };
    if (score.estimate) {
      this.all[sides.length - 1] = score;
      this.onChange();
    }
    return score;
  }
}

export class Truth {
  isFinal = false;

  constructor(onChange) {
    this.onChange = onChange;
    this.refresh = latestOnly((isWanted) => this.load(isWanted));
  }

  measure(side) {
    this.side = side;
    if (!this.isFinal) this.refresh();
  }

  async load(isWanted) {
    clearTimeout(this.timer);
    const truth = await ask("truth", this.side.query);
    if (!isWanted()) return;
    // Only the exact value differs from one program to the next.
    this.isFinal = truth.exact === null && (!truth.best || truth.best.status === "ready");
    if (truth.pending && !offline) this.timer = setTimeout(this.refresh, TRUTH_WAIT);
    if (!(truth.pending && offline)) this.onChange(truth);
  }
}
