// Plays several policies from the same start, in step with each other.

import { byId, el, fromUrl, icon, keepInUrl, significant } from "../js/dom.js";
import { onThemeChange } from "../js/theme.js";
import { ask, latestOnly, offline, page, whileBusy } from "./data.js";
import { sceneFor } from "./scenes.js";
import { Stage } from "./stage.js";
import { drawTimePlots } from "./timeplots.js";

function startFromUrl(space) {
  const state = fromUrl("start")?.split(",").map(Number);
  if (offline) return { episode: space.episode };
  if (space.can_start && state?.length === space.axes.length && state.every(Number.isFinite)) {
    return { start: String(state) };
  }
  const episode = parseInt(fromUrl("episode"), 10) - 1;
  return { episode: episode >= 0 && episode < page.task.episodes ? episode : space.episode };
}

export class Player {
  /** `onStep(episodes, step)` hears of every frame. `worst()` gives the episode to call worst. */
  constructor(space, sides, { onStep, worst }) {
    Object.assign(this, {
      space,
      sides,
      onStep,
      episodes: [],
      films: [],
      step: 0,
      steps: 0,
      playing: false,
    });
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
    byId("worst").addEventListener("click", async () => this.playFrom({ episode: await worst() }));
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
    byId("choose-start").hidden = !this.space.can_start || offline;
    this.fields = this.space.axes.map(({ name, whole }) =>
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

  playState(state) {
    return this.playFrom({
      start: String(
        state.map((value) => (Number.isInteger(value) ? value : Number(value.toPrecision(4)))),
      ),
    });
  }

  async playFrom(start) {
    this.pause();
    Object.assign(this, { start, step: 0 });
    keepInUrl({ episode: start.start ? null : start.episode + 1, start: start.start });
    await this.refresh();
    await this.play();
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
    Object.assign(this, { episodes, films, hasFilms: false });
    this.steps = Math.max(...episodes.map((episode) => episode.actions?.length ?? 0));
    this.step = Math.min(this.step, this.steps);
    this.stages.forEach((stage, index) =>
      stage.say(episodes[index].unavailable ?? films[index]?.unavailable),
    );
    byId("scrub").max = this.steps;
    byId("start").value = this.start.episode ?? "";
    const first = episodes.find((episode) => episode.states)?.states[0] ?? [];
    const values = first.map(
      (value, index) => `${this.space.axes[index].name} = ${significant(value)}`,
    );
    byId("start-note").textContent =
      first.length && first.length <= 4 ? `From ${values.join(", ")}` : "";
    first.forEach(
      (value, index) => byId("start-dialog").open || (this.fields[index].value = value),
    );
    drawTimePlots(byId("time-plots"), this.sides, episodes, this.steps, (step) => this.seek(step));
    this.draw();
    if (this.playing || this.step) this.loadFilms();
  }

  async loadFilms() {
    if (!this.isFilmed || this.hasFilms) return;
    const { episodes } = this;
    this.hasFilms = true;
    for (const stage of this.stages) stage.say("Gymnasium is drawing the frames…");
    const films = await this.askEach("film");
    if (episodes !== this.episodes) return;
    this.films = films;
    this.hasFilms = films.every((film) => film.frames);
    this.stages.forEach((stage, index) => stage.say(films[index].unavailable));
    this.draw();
  }

  async play() {
    const turn = Symbol();
    this.setPlaying(turn);
    await this.loadFilms();
    if (this.step >= this.steps) this.step = 0;
    const rate = this.scene?.rate ?? page.task.rate;
    let [before, position] = [performance.now(), this.step];
    const tick = () => {
      if (this.playing !== turn) return;
      const now = performance.now();
      position += (Math.min(now - before, 250) / 1000) * rate * byId("speed").value;
      before = now;
      if (Math.floor(position) !== this.step) {
        this.step = Math.min(Math.floor(position), this.steps);
        this.draw();
      }
      if (this.step < this.steps) requestAnimationFrame(tick);
      else this.pause();
    };
    tick();
  }

  pause() {
    this.setPlaying(false);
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
