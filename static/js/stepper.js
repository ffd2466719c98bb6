// The one control that chooses an iteration: slider, buttons, arrow keys and play.

import { el, fromUrl, icon, keepInUrl } from "@/js/dom.js";

const TAKES_ARROW_KEYS = "input, textarea, select, dialog, [role=tree], [data-own-keys]";

export class Stepper {
  count = 0;
  index = -1;
  playing = null;

  /**
   * `onChange(index)` counts from 0; the label and the URL count from 1. Play waits for a promise
   * that it returns. Until an iteration is chosen, the control follows the newest.
   */
  constructor(element, { onChange, label = "Iteration", parameter = "iteration", delay = 700 }) {
    this.onChange = onChange;
    this.label = label;
    this.parameter = parameter;
    this.delay = delay;
    const asked = parseInt(fromUrl(parameter), 10);
    this.chosen = asked > 0 ? asked - 1 : null;

    const button = (name, text, onclick) =>
      el(
        "button",
        { type: "button", class: "icon quiet", "aria-label": text, onclick },
        icon(name),
      );
    const noun = label.toLowerCase();
    this.playButton = button("play", `Play the ${noun}s`, () => this.toggle());
    this.slider = el("input", { type: "range", min: 1, max: 1, "aria-label": label });
    this.slider.addEventListener("input", () => this.choose(this.slider.valueAsNumber - 1));
    this.output = el("output");
    const follow = { type: "button", class: "small", hidden: true, onclick: () => this.follow() };
    this.followButton = el("button", follow, "Latest");
    element.classList.add("stepper");
    element.append(
      this.playButton,
      button("previous", `Previous ${noun}`, () => this.choose(this.index - 1)),
      button("next", `Next ${noun}`, () => this.choose(this.index + 1)),
      this.slider,
      this.output,
      this.followButton,
    );
    document.addEventListener("keydown", (event) => this.onKey(event));
  }

  /** A sentence, if the address asked for more than there are. */
  get lost() {
    const { chosen, count, label } = this;
    return chosen >= count && `This run has no ${label.toLowerCase()} ${chosen + 1}.`;
  }

  setCount(count) {
    this.count = count;
    this.slider.max = count;
    return this.show(Math.min(this.chosen ?? Infinity, count - 1));
  }

  choose(index) {
    this.pause();
    return this.pin(index);
  }

  follow() {
    this.pause();
    this.chosen = null;
    keepInUrl({ [this.parameter]: null });
    return this.show(this.count - 1);
  }

  pin(index) {
    if (!this.count) return undefined;
    this.chosen = Math.max(0, Math.min(index, this.count - 1));
    keepInUrl({ [this.parameter]: this.chosen + 1 });
    return this.show(this.chosen);
  }

  show(index) {
    this.slider.value = index + 1;
    this.output.textContent = `${this.label} ${index + 1} of ${this.count}`;
    this.followButton.hidden = index === this.count - 1;
    if (index === this.index) return undefined;
    this.index = index;
    return this.onChange(index);
  }

  async toggle() {
    if (this.playing) return this.pause();
    const turn = (this.playing = Symbol());
    this.showPlaying();
    let next = this.index < this.count - 1 ? this.index + 1 : 0;
    while (this.playing === turn && next < this.count) {
      await Promise.all([this.pin(next++), new Promise((wake) => setTimeout(wake, this.delay))]);
    }
    if (this.playing === turn) this.pause();
  }

  pause() {
    this.playing = null;
    this.showPlaying();
  }

  showPlaying() {
    this.playButton.replaceChildren(icon(this.playing ? "pause" : "play"));
    this.playButton.setAttribute("aria-pressed", Boolean(this.playing));
  }

  onKey(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const modified = event.altKey || event.ctrlKey || event.metaKey;
    if (!step || modified || event.target.closest(TAKES_ARROW_KEYS)) return;
    event.preventDefault();
    this.choose(this.index + step);
  }
}
