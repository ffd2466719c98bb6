// The heatmaps of several policies on one slice of the state space, and the controls of the slice.

import { ask, offline, page } from "@/inspector/data.js";
import { Heatmap } from "@/inspector/heatmap.js";
import { isGrid } from "@/inspector/painting.js";
import { actionScale, difference, regretScale } from "@/inspector/scales.js";
import { titled } from "@/inspector/wording.js";
import { byId, el, fromUrl, keepInUrl, roundedWithin, within } from "@/js/dom.js";
import { colour } from "@/js/theme.js";
import { latestOnly, whileBusy } from "@/js/waiting.js";

const SLIDER_STEPS = 100;

function indexFromUrl(name, count, otherwise) {
  const index = parseInt(fromUrl(name), 10);
  return index >= 0 && index < count && !offline ? index : otherwise;
}

function chooser(label, names, chosen, onChoose) {
  const options = names.map((name, value) =>
    el("option", { value, selected: value === chosen }, name),
  );
  const onchange = ({ target }) => onChoose(Number(target.value));
  return el(
    "label",
    { class: "inline" },
    label,
    el("select", { onchange, "aria-label": label }, options),
  );
}

/** @import { Space } from "@/inspector/answers.d.ts" */

export class Maps {
  /** Each is {label, ink, query}. Differences are from the first. */
  sides = [];
  scores = [];
  states = [];
  regretOf = [];
  regions = [];
  marks = [];

  /** @param {Space} space */
  constructor(space, { onStart = null, onSlice = () => {} } = {}) {
    this.space = space;
    this.onSlice = onSlice;
    const count = space.axes.length;
    this.x = indexFromUrl("x", count, space.x);
    this.y = indexFromUrl("y", count, space.y);
    if (this.x === this.y || count === 1) Object.assign(this, { x: space.x, y: space.y });
    this.output = indexFromUrl("action", page.task.actions.low.length, space.action ?? 0);
    const at = fromUrl("at")?.split(",").map(Number);
    this.at = at?.length === count && at.every(Number.isFinite) && !offline ? at : [...space.at];
    this.onPick = space.can_start && !offline ? (values) => onStart(this.stateAt(values)) : null;
    byId("map-hint").hidden = !this.onPick;
    // On a grid, lines would hide the arrows.
    byId("show-paths").checked = !isGrid(this.slice);
    this.heatmaps = new Map();
    this.refresh = latestOnly((isWanted) => whileBusy(byId("maps"), this.draw(isWanted)));
    for (const box of byId("map-layers").querySelectorAll("input")) {
      box.addEventListener("change", () => this.layOver());
    }
    this.buildControls();
  }

  get slice() {
    return { axes: this.space.axes, x: this.x, y: this.y };
  }

  /** What tells this slice from the default one. */
  get query() {
    const unless = (value, usual) => (String(value) === String(usual) ? null : String(value));
    const { x, y, at } = this.space;
    return {
      x: unless(this.x, x),
      y: unless(this.y, y),
      at: unless(this.at, at),
      action: unless(this.output, this.space.action ?? 0),
    };
  }

  stateAt(values) {
    return this.at.map((value, index) => values[index] ?? value);
  }

  buildControls() {
    const { axes } = this.space;
    const { discrete, names } = page.task.actions;
    const controls = [];
    if (!discrete && names.length > 1 && !offline) {
      controls.push(chooser("Action", names, this.output, (output) => this.change({ output })));
    }
    if (axes.length > 2 && !offline) {
      const axisNames = axes.map((axis) => titled(axis.name));
      const choose = (own, other) => (index) => {
        this.change({ [own]: index, [other]: index === this[other] ? this[own] : this[other] });
        this.buildSliders();
        this.selects.forEach((select, at) => (select.value = [this.x, this.y][at]));
      };
      const pair = [
        chooser("Across", axisNames, this.x, choose("x", "y")),
        chooser("Up", axisNames, this.y, choose("y", "x")),
      ];
      this.selects = pair.map((label) => label.querySelector("select"));
      controls.push(...pair);
    }
    byId("map-choices").replaceChildren(...controls);
    this.buildSliders();
  }

  buildSliders() {
    const sliders = this.space.axes.map(({ name, low, high, whole }, index) => {
      if (index === this.x || index === this.y) return null;
      const shown = el("output", {}, within(this.at[index], high - low));
      const oninput = ({ target }) => {
        this.at[index] = roundedWithin(target.valueAsNumber, high - low, whole ? 15 : 4);
        shown.textContent = within(this.at[index], high - low);
        this.change({});
      };
      const range = {
        min: low,
        max: high,
        step: whole ? 1 : (high - low) / SLIDER_STEPS,
        value: this.at[index],
      };
      const input = el("input", {
        type: "range",
        ...range,
        disabled: offline,
        "aria-label": name,
        oninput,
      });
      return el("label", { class: "inline" }, el("span", {}, titled(name)), input, shown);
    });
    byId("map-sliders").replaceChildren(...sliders.filter(Boolean));
    byId("map-slice").hidden = !sliders.some(Boolean);
  }

  change(changes) {
    Object.assign(this, changes);
    keepInUrl(this.query);
    this.refresh();
    this.onSlice();
  }

  /** Move the slice through `state`, and mark it. */
  pointOut(state) {
    this.marks = [state];
    this.change(offline ? {} : { at: [...state] });
    this.buildSliders();
  }

  /** Hatch boxes over the variables `names` on the last side's map. Null clears them. */
  hatch(regions) {
    const { label = "", names = [], boxes = [] } = regions ?? {};
    const { axes } = this.space;
    const columns = axes.map(({ key, name }) =>
      names.findIndex((one) => [key, name].includes(one)),
    );
    // A box over a variable that is no axis has no place on the map.
    const isDrawable = names.every((_, column) => columns.includes(column));
    const corner = (values, end) => axes.map((axis, at) => values[columns[at]] ?? axis[end]);
    this.regions = (isDrawable ? boxes : []).map(({ low, high }) => [
      corner(low, "low"),
      corner(high, "high"),
    ]);
    byId("region-note").hidden = !boxes.length;
    byId("region-note").textContent = isDrawable
      ? `Hatched: ${label}`
      : `Not drawn, since its variables are not the axes of these maps: ${label}`;
    this.layOver();
  }

  showRegret(sides, label) {
    byId("regret-note").hidden = false;
    byId("regret-label").textContent = label;
    this.regretOf = sides;
    return this.refresh();
  }

  heatmap(key) {
    if (!this.heatmaps.has(key)) this.heatmaps.set(key, new Heatmap(byId("maps"), this.onPick));
    return this.heatmaps.get(key);
  }

  /** The map of a policy with memory is of the moment at which the player stands. */
  async fetch(side, /** @type {"map" | "regret" | "part"} */ question = "map") {
    const query = { ...side.query, ...this.query };
    const map = await ask(question, query);
    return map.has_memory && this.moment ? ask(question, { ...query, ...this.moment }) : map;
  }

  /** `start` is the player's, and it rests at `step`. */
  rememberUntil(start, step) {
    const moment = step && !offline ? { ...start, after: step } : null;
    if (JSON.stringify(moment) === JSON.stringify(this.moment ?? null)) return;
    this.moment = moment;
    if (!this.hasMemory) return;
    this.refresh();
    this.onSlice();
  }

  async draw(isWanted) {
    const { sides, slice, regretOf } = this;
    const [maps, regrets] = await Promise.all([
      Promise.all(sides.map((side) => this.fetch(side))),
      Promise.all(regretOf.map((index) => this.fetch(sides[index], "regret"))),
    ]);
    if (!isWanted()) return;
    this.hasMemory = maps.some((map) => map.has_memory);
    byId("memory-note").hidden = !this.hasMemory;
    byId("memory-moment").textContent = this.moment
      ? `next, after ${this.moment.after} steps of the episode in the player`
      : "at the first step of an episode";
    const scale = actionScale(
      this.output,
      maps.filter((map) => map.z),
    );
    const isPair = sides.length === 2 && !page.query;
    const panels = sides.map(({ label }, index) => [`side ${index}`, label, maps[index], scale]);
    sides.slice(1).forEach(({ letter }, before) => {
      const [map, reference] = [maps[before + 1], maps[0]];
      const missing = [map, reference].find((one) => one.unavailable);
      const title = isPair ? "Program − oracle" : `${letter} − ${sides[0].letter}`;
      panels.push([
        `difference ${before + 1}`,
        title,
        ...(missing ? [missing] : difference(map, reference, scale)),
      ]);
    });
    const regretScaleOfAll = regretScale(regrets.filter((map) => map.z));
    regretOf.forEach((index, at) => {
      const title = isPair ? "Regret" : `Regret of ${sides[index].letter}`;
      panels.push([`regret ${index}`, title, regrets[at], regretScaleOfAll]);
    });
    // All are placed before any is drawn, so that each measures its final width.
    const isGrown = panels.length > this.heatmaps.size && this.heatmaps.size;
    const heatmaps = panels.map(([key]) => this.heatmap(key));
    byId("maps").dataset.count = String(panels.length);
    await Promise.all(panels.map(([, ...drawn], index) => heatmaps[index].draw(...drawn, slice)));
    if (isGrown) for (const { plot, map } of heatmaps) if (map) Plotly.Plots.resize(plot);
    this.layOver();
  }

  layOver() {
    const isOn = (name) => byId(`show-${name}`)?.checked;
    const { x, y, at, marks } = this;
    const cutsSlice = ([low, high]) =>
      at.every(
        (value, axis) => axis === x || axis === y || (low[axis] <= value && value <= high[axis]),
      );
    const states = isOn("states") ? this.states : [];
    this.sides.forEach((_, index) => {
      const paths = (isOn("paths") && this.scores[index]?.paths) || [];
      const regions = index === this.sides.length - 1 ? this.regions.filter(cutsSlice) : [];
      const alone = this.sides.length === 1 && { states };
      this.heatmaps.get(`side ${index}`)?.lay({ paths, regions, marks, ...alone });
      this.heatmaps.get(`difference ${index}`)?.lay({ states });
    });
    this.moveDots(this.episodes ?? [], this.step ?? 0);
  }

  moveDots(episodes, step) {
    this.episodes = episodes;
    this.step = step;
    for (const [key, heatmap] of this.heatmaps) {
      const index = Number(key.split(" ")[1]);
      const states = episodes[index]?.states;
      heatmap.lay({
        runners: states ? [{ states, step, ink: colour(this.sides[index].ink) }] : [],
      });
    }
  }
}
