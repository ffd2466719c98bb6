// The panels that show how a program behaves: figures, heatmaps, the player and the selected part.

import { BeforeAndAfter } from "@/inspector/before.js";
import { ask, offline, page } from "@/inspector/data.js";
import { showFigures, showTruth } from "@/inspector/figures.js";
import { Maps } from "@/inspector/maps.js";
import { Scores, Truth } from "@/inspector/measures.js";
import { Part } from "@/inspector/part.js";
import { Player } from "@/inspector/player.js";
import { offerPanels } from "@/inspector/screen.js";
import { showShares } from "@/inspector/shares.js";
import { byId, toast } from "@/js/dom.js";

const ORACLE = { label: "Oracle", ink: "oracle", query: {} };
const sideOf = (program) => ({ label: "Program", ink: "series-0", query: { program } });
const sidesOf = (program) => [...(page.has_oracle ? [ORACLE] : []), sideOf(program)];

export class Panels {
  program = null;
  shown = null;
  beforeAndAfter = page.start_program ? new BeforeAndAfter(page.start_program) : null;

  /** `tested` holds, by program, the returns that the run measured in Gymnasium when it ended. */
  constructor(space, { view, tested, onTry }) {
    this.view = view;
    this.tested = tested;
    this.maps = new Maps(space, {
      onStart: (state) => this.player.playState(state),
      onSlice: () => this.part.drawMap(),
    });
    this.part = new Part(this.maps, onTry);
    this.scores = new Scores({
      onChange: () => this.showScores(),
      isTested: ({ query }) => tested.has(query.program),
    });
    this.truth = new Truth((truth) => this.showTruth(truth));
    this.player = new Player(space, sidesOf(null), {
      worst: () => this.scores.whole(),
      onStep: (episodes, step) => this.follow(episodes, step),
    });
    offerPanels({ maps: this.maps, player: this.player, locate: (seen) => this.locate(seen) });
  }

  /** Start to load a program. The result waits for as much as is quick to draw. */
  load(program) {
    const { maps, player, scores } = this;
    const sides = (maps.sides = player.sides = sidesOf(program));
    this.program = program;
    this.truth.measure(sides.at(-1));
    const drawing = [maps.refresh(), player.refresh(), scores.measure(sides)];
    maps.scores = scores.all;
    return Promise.all(page.task.simulated ? drawing : drawing.slice(0, 1));
  }

  show(shown, path) {
    this.shown = shown;
    this.maps.states = shown.iteration.states;
    this.part.show(shown.program, path);
    this.showScores();
  }

  showScores() {
    const { maps, scores, shown } = this;
    maps.scores = scores.all;
    maps.layOver();
    if (shown?.program !== this.program) return;
    const facts = { ...shown, score: scores.own, tested: this.tested.get(shown.program) };
    showFigures(facts);
    // What the run stored comes first, so that the page agrees with the terminal.
    const isStored = shown.entry?.branches?.length || shown.entry?.agreement?.length;
    showShares(isStored ? shown.entry : scores.own, {
      states: isStored ? "held-out states" : "test states",
      choice: `The ${page.imitated}'s action`,
    });
    this.beforeAndAfter?.show(facts);
    byId("worst").disabled = !scores.own?.estimate;
  }

  showTruth(truth) {
    showTruth(truth);
    if (truth.best?.status === "ready" && !this.maps.regretOf.length)
      this.maps.showRegret([this.maps.sides.length - 1], truth.best.label);
  }

  follow(episodes, step) {
    const { maps, part, player, view } = this;
    const own = episodes.at(-1);
    maps.moveDots(episodes, step);
    if (!player.playing) maps.rememberUntil(player.start, step);
    view.light(own, player.playing || step ? step : null);
    const runners = own?.states && part.query ? [{ states: own.states, step, ink: "#fff" }] : [];
    part.heatmap.lay({ runners });
  }

  async locate(observation) {
    const { state, unavailable } = await ask("locate", { observation: String(observation) });
    if (unavailable) toast(unavailable);
    else this.maps.pointOut(state);
  }

  /** Fetch what a program that may be shown next needs, where that is cheap. */
  prepare(index, program) {
    if (!page.task.simulated || offline) return;
    const side = sideOf(program);
    ask("iteration", { index });
    ask("program", side.query);
    ask("score", side.query);
    ask("episode", { ...side.query, ...this.player.start });
    this.maps.fetch(side);
    if (this.maps.regretOf.length) this.maps.fetch(side, "regret");
  }
}
