// The heatmaps of several policies on one slice of the state space, and the controls of the slice.

import { byId, el, fromUrl, keepInUrl, significant } from "../js/dom.js";
import { colour } from "../js/theme.js";
import { ask, latestOnly, offline, page, whileBusy } from "./data.js";
import { Heatmap } from "./heatmap.js";
import { actionScale, difference, regretScale } from "./scales.js";
import { titled } from "./wording.js";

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

export class Maps {
  /** Each side is {label, ink, query}. Differences are from the first. */
  constructor(space, { onStart, onSlice = () => {} }) {
    Object.assign(this, { space, onSlice, sides: [], scores: [], states: [], regretOf: [] });
    const count = space.axes.length;
    this.x = indexFromUrl("x", count, space.x);
    this.y = indexFromUrl("y", count, space.y);
    if (this.x === this.y || count === 1) Object.assign(this, { x: space.x, y: space.y });
    this.output = indexFromUrl("action", page.task.actions.low.length, 0);
    const at = fromUrl("at")?.split(",").map(Number);
    this.at = at?.length === count && at.every(Number.isFinite) && !offline ? at : [...space.at];
    this.onPick = space.can_start && !offline ? (x, y) => onStart(this.stateAt(x, y)) : null;
    byId("map-hint").hidden = !this.onPick;
    // On a grid, lines would hide the arrows.
    byId("show-paths").checked = !space.axes[0].whole;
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
      action: unless(this.output, 0),
    };
  }

  stateAt(x, y) {
    return this.at.map((value, index) => (index === this.x ? x : index === this.y ? y : value));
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
      this.selects = pair.map((label) => label.lastChild);
      controls.push(...pair);
    }
    byId("map-choices").replaceChildren(...controls);
    this.buildSliders();
  }

  buildSliders() {
    const sliders = this.space.axes.map(({ name, low, high, whole }, index) => {
      if (index === this.x || index === this.y) return null;
      const shown = el("output", {}, significant(this.at[index]));
      const oninput = ({ target }) => {
        this.at[index] = Number(target.valueAsNumber.toPrecision(whole ? 15 : 4));
        shown.textContent = significant(this.at[index]);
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

  fetch(side, question = "map") {
    return ask(question, { ...side.query, ...this.query });
  }

  async draw(isWanted) {
    const { sides, slice, regretOf } = this;
    const [maps, regrets] = await Promise.all([
      Promise.all(sides.map((side) => this.fetch(side))),
      Promise.all(regretOf.map((index) => this.fetch(sides[index], "regret"))),
    ]);
    if (!isWanted()) return;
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
    byId("maps").dataset.count = panels.length;
    await Promise.all(panels.map(([, ...drawn], index) => heatmaps[index].draw(...drawn, slice)));
    if (isGrown) for (const { plot, map } of heatmaps) if (map) Plotly.Plots.resize(plot);
    this.layOver();
  }

  layOver() {
    const isOn = (name) => byId(`show-${name}`)?.checked;
    this.sides.forEach((_, index) => {
      const paths = (isOn("paths") && this.scores[index]?.paths) || [];
      this.heatmaps.get(`side ${index}`)?.lay({ paths });
      this.heatmaps.get(`difference ${index}`)?.lay({ states: isOn("states") ? this.states : [] });
    });
    this.moveDots(this.episodes ?? [], this.step ?? 0);
  }

  moveDots(episodes, step) {
    Object.assign(this, { episodes, step });
    for (const [key, heatmap] of this.heatmaps) {
      const index = Number(key.split(" ")[1]);
      const states = episodes[index]?.states;
      heatmap.lay({
        runners: states ? [{ states, step, ink: colour(this.sides[index].ink) }] : [],
      });
    }
  }
}
