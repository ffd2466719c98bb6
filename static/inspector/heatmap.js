// One heatmap. Plotly gives the axes, zoom and pointer. The cells and all that lies on them are
// painted on a canvas behind it, which is many times quicker to redraw.

import { paintCells, paintOverlay, pictureOf } from "@/inspector/painting.js";
import { describeValue, titled } from "@/inspector/wording.js";
import { chart } from "@/js/charts.js";
import { el, within } from "@/js/dom.js";

function isSame(a, b) {
  if (a === b) return true;
  if (!(a instanceof Object && b instanceof Object) || a.length !== b.length) return false;
  return Object.keys(a).every((key) => isSame(a[key], b[key]));
}

export class Heatmap {
  /** `onPick(values)` hears of a click, as values by the number of their axis. */
  constructor(parent, onPick) {
    this.onPick = onPick;
    this.title = el("h3");
    this.legend = el("div", { class: "legend" });
    this.plot = el("div", { class: "plot" });
    this.canvas = el("canvas", { "aria-hidden": "true" });
    this.readout = el("p", { class: "readout", hidden: true });
    this.note = el("p", { class: "cover", hidden: true });
    const frame = el(
      "div",
      { class: "map-frame" },
      this.canvas,
      this.plot,
      this.readout,
      this.note,
    );
    this.element = el(
      "figure",
      { class: "map" },
      el("figcaption", {}, this.title, this.legend),
      frame,
    );
    this.overlay = { states: [], paths: [], runners: [], regions: [], marks: [] };
    parent.append(this.element);
  }

  /** `slice` holds the space's `axes` and the numbers `x` and `y` of those that are shown. */
  async draw(title, map, scale, slice) {
    this.title.textContent = this.plot.ariaLabel = this.plot.dataset.label = title;
    this.note.hidden = !map.unavailable;
    this.note.textContent = map.unavailable ?? "";
    if (map.unavailable) return this.legend.replaceChildren();
    this.legend.replaceChildren(...scale.legend.map((part) => part.cloneNode(true)));
    if (map === this.map && scale.zmin === this.scale.zmin && scale.zmax === this.scale.zmax)
      return;
    const before = this.slice;
    this.map = map;
    this.scale = scale;
    this.slice = slice;
    this.picture = pictureOf(map, scale);
    if (before?.x !== slice.x || before?.y !== slice.y) await chart(this.plot, () => this.axes());
    if (!before) this.listen();
    this.paintSoon();
  }

  axes() {
    const { axes, x, y } = this.slice;
    const [across, up] = [axes[x], axes[y]];
    const blank = this.map.z.map((row) => row.map(() => 0));
    const trace = { type: "heatmap", x: this.map.x, y: this.map.y, z: blank };
    const ticks = (axis) => ({
      showgrid: false,
      automargin: false,
      ticks: "outside",
      ticklen: 3,
      ...(axis.whole && axis.high - axis.low <= 12 && { dtick: 1 }),
    });
    return {
      traces: [{ ...trace, opacity: 0, showscale: false, hoverinfo: "none" }],
      x: titled(across.name),
      y: up ? titled(up.name) : "",
      xaxis: ticks(across),
      yaxis: up
        ? { ...ticks(up), autorange: up.name === "row" ? "reversed" : true }
        : { visible: false },
      layout: { margin: { l: up ? 52 : 4, r: 4, t: 4, b: 42 }, uirevision: `${x} ${y}` },
      buttons: ["zoom2d", "pan2d", "resetScale2d"],
    };
  }

  listen() {
    this.plot.on("plotly_afterplot", () => this.paint());
    this.plot.on("plotly_click", ({ points: [{ x, y }] }) =>
      this.onPick?.({ [this.slice.x]: x, [this.slice.y]: y }),
    );
    this.plot.on("plotly_unhover", () => (this.readout.hidden = true));
    this.plot.on("plotly_hover", ({ points: [point] }) => {
      this.pointed = point;
      this.readout.hidden = false;
      this.read();
    });
  }

  read() {
    const {
      x,
      y,
      pointIndex: [row, column],
    } = this.pointed;
    const value = this.map.z[row]?.[column];
    const where = [this.slice.x, this.slice.y].flatMap((at, index) =>
      at == null ? [] : describeValue(this.slice.axes[at], [x, y][index]),
    );
    const what = this.scale.names?.[value] ?? within(value, this.scale.zmax - this.scale.zmin);
    this.readout.replaceChildren(`${where.join(", ")}: `, el("strong", {}, what));
  }

  /**
   * Lay over the map, by the next frame, any of `states`, `marks`, `paths`, `runners`
   * ({states, step, ink}) and `regions` (each its lowest and highest state).
   */
  lay(overlay) {
    if (isSame(this.overlay, { ...this.overlay, ...overlay })) return;
    Object.assign(this.overlay, overlay);
    this.paintSoon();
  }

  paintSoon() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.paint();
    });
  }

  paint() {
    const { xaxis, yaxis } = this.plot._fullLayout ?? {};
    if (!xaxis || !this.picture) return;
    const box = {
      left: xaxis._offset,
      top: yaxis._offset,
      width: xaxis._length,
      height: yaxis._length,
    };
    for (const [side, pixels] of Object.entries(box)) this.canvas.style[side] = `${pixels}px`;
    this.canvas.width = box.width * devicePixelRatio;
    this.canvas.height = box.height * devicePixelRatio;
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const place = (x, y = 0) => [xaxis.l2p(x), yaxis.l2p(y)];
    paintCells(pen, place, this);
    paintOverlay(pen, place, this);
    if (!this.readout.hidden) this.read();
  }
}
