// Where one policy's episode plays: a drawn scene or Gymnasium's frames, and the action taken.

import { drawBodies } from "@/inspector/bodies.js";
import { page } from "@/inspector/data.js";
import { amount } from "@/inspector/wording.js";
import { el, fixed, significant, within } from "@/js/dom.js";
import { colour } from "@/js/theme.js";

const PIXELS = 480;
const MOST_GAUGES = 8;

/** The action on a scale from −1 to 1. */
function effortOf(action, index) {
  const { discrete, names, low, high } = page.task.actions;
  const [least, most] = discrete ? [0, names.length - 1] : [low[index] ?? -1, high[index] ?? 1];
  return Math.max(-1, Math.min(1, (2 * (action[index] - least)) / (most - least || 1) - 1));
}

function decimalsOf(index) {
  const { whole, low, high } = page.task.actions;
  const span = low[index] == null || high[index] == null ? 1 : high[index] - low[index] || 1;
  return whole ? 0 : Math.max(0, Math.min(2 - Math.floor(Math.log10(span)), 20));
}

const reading = (name, text, bar) => el("p", { class: "gauge" }, el("span", {}, name), text, bar);

function describe(action) {
  const { discrete, names } = page.task.actions;
  if (discrete) return [el("p", { class: "chosen" }, names[action[0]])];
  return names.slice(0, MOST_GAUGES).map((name, index) => {
    const effort = effortOf(action, index);
    // The bar grows from where the action is 0: the middle for a torque, the left for a heater.
    const rest = effortOf({ [index]: 0 }, index);
    const [from, to] = [Math.min(effort, rest), Math.max(effort, rest)];
    const bar = el("i", { style: `left: ${50 + 50 * from}%; width: ${50 * (to - from)}%` });
    const track = el("b", { style: `--rest: ${50 + 50 * rest}%` }, bar);
    return reading(name, fixed(action[index], decimalsOf(index)), track);
  });
}

/** Each variable with its place along its axis. */
const describeState = (axes, state) =>
  axes.slice(0, MOST_GAUGES).map(({ name, low, high }, index) => {
    const place = Math.max(0, Math.min(1, (state[index] - low) / (high - low || 1)));
    const bar = el("b", { class: "place", style: `--rest: ${100 * place}%` });
    return reading(name, within(state[index], high - low), bar);
  });

/** What a program remembers once it has acted at `step`. */
const describeMemory = ({ named }, step) =>
  named
    .filter(({ kind }) => kind === "memory")
    .slice(0, MOST_GAUGES)
    .map(({ name, values }) => reading(name, significant(values[step], 4)));

export class Stage {
  constructor(parent, { label, ink }, scene, space) {
    this.ink = ink;
    this.scene = scene;
    this.space = space;
    const name = `${label} acting`;
    this.picture =
      scene || page.task.has_bodies
        ? el("canvas", { width: PIXELS, height: PIXELS, role: "img", "aria-label": name })
        : el("img", { alt: name, hidden: true });
    this.note = el("p", { class: "cover", hidden: true });
    this.action = el("div");
    this.earned = el("p", { class: "earned" });
    const hasPicture = scene || page.task.renders;
    // With nothing to draw, the state is given in figures.
    this.readings = hasPicture ? null : el("div");
    parent.append(
      el(
        "figure",
        { class: "stage", style: `--swatch: var(--${ink})` },
        el("figcaption", {}, el("i", { class: "swatch" }), label),
        el("div", { class: hasPicture ? "screen" : "screen blank" }, this.picture, this.note),
        this.readings,
        this.action,
        this.earned,
      ),
    );
  }

  say(text) {
    this.note.hidden = !text;
    this.note.textContent = text ?? "";
  }

  show(episode, step, film) {
    if (!episode.states) return;
    const last = episode.actions.length;
    const at = Math.min(step, last);
    const acted = Math.min(at, last - 1);
    const action = episode.actions[acted];
    this.action.replaceChildren(...describe(action), ...describeMemory(episode, acted));
    this.readings?.replaceChildren(...describeState(this.space.axes, episode.states[at]));
    this.earned.textContent = `so far ${amount(episode.earned[at], episode.earned[last])} · return ${amount(episode.earned[last])}`;
    if (this.scene) {
      const effort = at < last ? effortOf(action, 0) : 0;
      this.scene.draw(this.blankPen(), episode.states[at], effort, colour(this.ink), this.space);
    } else if (film?.frames?.length) {
      const frame =
        (at === last ? null : film.frames[Math.floor(at / film.stride)]) ?? film.frames.at(-1);
      if (page.task.has_bodies) drawBodies(this.blankPen(), film, frame, colour(this.ink));
      else if (frame !== this.frame) this.picture.src = this.frame = frame;
      this.picture.hidden = false;
    }
  }

  blankPen() {
    const pen = this.picture.getContext("2d");
    pen.reset();
    pen.setTransform(PIXELS / 2, 0, 0, -PIXELS / 2, PIXELS / 2, PIXELS / 2);
    return pen;
  }
}
