// Plays several policies from the same start, in step with each other.

import { ask, offline, page } from "@/inspector/data.js";
import { sceneFor } from "@/inspector/scenes.js";
import { Stage } from "@/inspector/stage.js";
import { drawTimePlots } from "@/inspector/timeplots.js";
import { describeValue } from "@/inspector/wording.js";
import { byId, el, fromUrl, icon, keepInUrl, roundedWithin } from "@/js/dom.js";
import { onThemeChange } from "@/js/theme.js";
import { latestOnly, whileBusy } from "@/js/waiting.js";

function startFromUrl(space) {
  const state = fromUrl("start")?.split(",").map(Number);
  if (offline) return space.start ? { start: space.start } : { episode: space.episode };
  if (state?.length === space.start_axes.length && state.every(Number.isFinite)) {
    return { start: String(state) };
  }
  const episode = parseInt(fromUrl("episode"), 10) - 1;
  return { episode: episode >= 0 && episode < page.task.episodes ? episode : space.episode };
}

export class Player {
  episodes = [];
  films = [];
  step = 0;
  steps = 0;
  /** @type {symbol | false} The turn that is playing. */
  playing = false;

  /** `onStep(episodes, step)` hears of every frame. `worst()` gives the score that names the worst episode. */
  constructor(space, sides, { onStep, worst }) {
    this.space = space;
    this.sides = sides;
    this.onStep = onStep;
    this.scene = sceneFor(page.task, space);
    this.isFilmed = !this.scene && page.task.renders;
    this.stages = sides.map((side) => new Stage(byId("stages"), side, this.scene, space));
    const swatch = (ink) => el("i", { class: "swatch", style: `--swatch: var(--${ink})` });
    byId("time-legend").append(
      ...sides.map(({ ink, label }) => el("span", {}, swatch(ink), label)),
    );
    this.start = startFromUrl(space);
    this.refresh = latestOnly((isWanted) => whileBusy(byId("stages"), this.load(isWanted)));
    byId("play").addEventListener("click", () => (this.playing ? this.pause() : this.play()));
    byId("scrub").addEventListener("input", ({ target }) => this.seek(target.valueAsNumber));
    byId("worst").addEventListener("click", async () => {
      const finding = whileBusy(byId("stages"), worst());
      byId("start-note").textContent = `Playing all ${page.task.episodes} test episodes…`;
      const { worst: episode, unavailable } = await finding;
      if (unavailable) byId("start-note").textContent = unavailable;
      else this.playFrom({ episode });
    });
    this.buildStarts();
    this.pause();
    onThemeChange(() => this.draw());
  }

  buildStarts() {
    const numbers = Array.from({ length: page.task.episodes }, (_, index) => index);
    byId("start").append(
      el("option", { value: "", hidden: true }, "A chosen state"),
      ...numbers.map((value) =>
        el(
          "option",
          { value, hidden: offline && value !== this.space.episode },
          `Test episode ${value + 1}`,
        ),
      ),
    );
    byId("start").addEventListener("change", ({ target }) =>
      this.playFrom({ episode: Number(target.value) }),
    );
    byId("choose-start").hidden = !this.space.start_axes.length || offline;
    this.fields = this.space.start_axes.map(({ name, whole }) =>
      el("input", { type: "number", step: whole ? 1 : "any", required: true, "aria-label": name }),
    );
    byId("start-fields").append(
      ...this.fields.map((input) =>
        el("div", { class: "field" }, el("label", {}, input.ariaLabel), input),
      ),
    );
    byId("start-form").addEventListener("submit", () =>
      this.playState(this.fields.map((input) => input.valueAsNumber)),
    );
  }

  rounded(state) {
    return this.space.start_axes.map(({ low, high }, index) =>
      Number.isInteger(state[index]) ? state[index] : roundedWithin(state[index], high - low, 4),
    );
  }

  playState(state) {
    return this.playFrom({ start: String(this.rounded(state)) });
  }

  /** `start` is a test `episode`, a state to `start` in, or a `scenario`, which `label` names. */
  async playFrom(start, { label = "", step: until = Infinity } = {}) {
    this.pause();
    this.start = start;
    this.label = label;
    this.step = 0;
    keepInUrl({ episode: start.episode == null ? null : start.episode + 1, start: start.start });
    await this.refresh();
    await this.play(until);
  }

  /** Gymnasium plays one episode at a time, so its questions are asked in turn. */
  async askEach(question, more = {}) {
    const { sides, start } = this;
    const answers = [];
    for (const side of sides) {
      answers.push(ask(question, { ...side.query, ...start, ...more }));
      if (!page.task.simulated) await answers.at(-1);
    }
    return Promise.all(answers);
  }

  async load(isWanted) {
    const episodes = await this.askEach("episode");
    const films = this.isFilmed ? await this.askEach("film", { poster: 1 }) : [];
    if (!isWanted()) return;
    this.episodes = episodes;
    this.films = films;
    this.hasFilms = false;
    this.steps = Math.max(...episodes.map((episode) => episode.actions?.length ?? 0));
    this.step = Math.min(this.step, this.steps);
    this.stages.forEach((stage, index) =>
      stage.say(episodes[index].unavailable ?? films[index]?.unavailable),
    );
    byId("scrub").max = this.steps;
    byId("start").value = this.start.episode ?? "";
    const first = episodes.find((episode) => episode.first)?.first ?? [];
    const axes = this.space.start_axes.length ? this.space.start_axes : this.space.axes;
    const values = first.map((value, index) => describeValue(axes[index], value));
    const origin = first.length && first.length <= 4 && `From ${values.join(", ")}`;
    byId("start-note").textContent = [this.label, origin].filter(Boolean).join(" · ");
    byId("start").options[0].text = this.start.scenario ? "A scenario" : "A chosen state";
    if (first.length && !byId("start-dialog").open)
      this.rounded(first).forEach((value, index) => (this.fields[index].value = value));
    drawTimePlots(byId("time-plots"), this.sides, episodes, this.steps, (step) => this.seek(step));
    this.draw();
    if (this.playing || this.step) this.loadFilms();
  }

  async loadFilms() {
    if (!this.isFilmed || this.hasFilms) return;
    const { episodes } = this;
    this.hasFilms = true;
    for (const stage of this.stages) stage.say("Loading the frames…");
    const films = await this.askEach("film");
    if (episodes !== this.episodes) return;
    this.films = films;
    this.hasFilms = films.every((film) => film.frames);
    this.stages.forEach((stage, index) => stage.say(films[index].unavailable));
    this.draw();
  }

  async play(until = Infinity) {
    const turn = Symbol();
    this.setPlaying(turn);
    await this.loadFilms();
    if (this.step >= this.steps) this.step = 0;
    const rate = this.scene?.rate ?? page.task.rate;
    let [before, position] = [performance.now(), this.step];
    const tick = () => {
      if (this.playing !== turn) return;
      const now = performance.now();
      position += (Math.min(now - before, 250) / 1000) * rate * Number(byId("speed").value);
      before = now;
      if (Math.floor(position) !== this.step) {
        this.step = Math.min(Math.floor(position), this.steps, until);
        this.draw();
      }
      if (this.step < Math.min(this.steps, until)) requestAnimationFrame(tick);
      else this.pause();
    };
    tick();
  }

  pause() {
    const wasPlaying = this.playing;
    this.setPlaying(false);
    if (wasPlaying) this.draw();
  }

  setPlaying(playing) {
    this.playing = playing;
    byId("play").replaceChildren(icon(playing ? "pause" : "play"));
    byId("play").ariaLabel = playing ? "Pause the episode" : "Play the episode";
  }

  seek(step) {
    this.pause();
    this.step = step;
    this.draw();
    this.loadFilms();
  }

  draw() {
    const { episodes, films, step, steps } = this;
    episodes.forEach((episode, index) => this.stages[index].show(episode, step, films[index]));
    byId("scrub").value = step;
    byId("step").textContent = `${step} / ${steps}`;
    byId("time-plots").style.setProperty("--played", `${steps ? (100 * step) / steps : 0}%`);
    this.onStep(episodes, step);
  }
}
