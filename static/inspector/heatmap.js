// One heatmap. States, trajectories and the moving dot go on a canvas above it, which is cheap to
// redraw at every frame.

import { chart, plain } from "../js/charts.js";
import { el } from "../js/dom.js";
import { titled } from "./wording.js";

const MOST_MARKED_CELLS = 400;
const INK = "#10151f";

export class Heatmap {
  constructor(parent, onPick) {
    this.onPick = onPick;
    this.title = el("h3");
    this.legend = el("div", { class: "legend" });
    this.plot = el("div", { class: "plot" });
    this.canvas = el("canvas", { "aria-hidden": "true" });
    this.note = el("p", { class: "cover", hidden: true });
    const frame = el("div", { class: "map-frame" }, this.plot, this.canvas, this.note);
    this.element = el("figure", { class: "map" }, el("figcaption", {}, this.title, this.legend), frame);
    this.overlay = { states: [], paths: [], runners: [] };
    parent.append(this.element);
  }

  /** `slice` holds the space's `axes` and the numbers `x` and `y` of those that are shown. */
  async draw(title, map, scale, slice) {
    this.title.textContent = this.plot.dataset.label = title;
    this.note.hidden = !map.unavailable;
    this.note.textContent = map.unavailable ?? "";
    if (map.unavailable) return this.legend.replaceChildren();
    this.legend.replaceChildren(...scale.legend.map((part) => part.cloneNode(true)));
    const look = `${scale.zmin} ${scale.zmax}`;
    if (map === this.map && look === this.look) return undefined;
    const isFirst = !this.map;
    Object.assign(this, { map, look, slice });
    await chart(this.plot, () => this.figure(map, scale, slice));
    if (isFirst) {
      this.plot.on("plotly_afterplot", () => this.paint());
      this.plot.on("plotly_click", ({ points: [{ x, y }] }) => this.onPick?.(x, y));
    }
    return this.paint();
  }

  figure(map, scale, { axes, x, y }) {
    const [across, up] = [axes[x], axes[y]];
    const { colorscale, zmin, zmax, names, marks } = scale;
    const where = [across, up]
      .map((axis, index) => axis && `${plain(axis.name)} = %{${"xy"[index]}:${axis.whole ? "d" : ".3~g"}}<br>`)
      .join("");
    const trace = { type: "heatmap", x: map.x, y: map.y, z: map.z, colorscale, zmin, zmax };
    const cells = (labels) => map.z.map((row) => row.map((value) => labels[value] ?? ""));
    const isTiled = across.whole && map.x.length * map.y.length <= MOST_MARKED_CELLS;
    if (names) trace.hovertext = cells(names.map(plain));
    if (isTiled) Object.assign(trace, { xgap: 2, ygap: 2 });
    if (isTiled && marks) {
      Object.assign(trace, { text: cells(marks), texttemplate: "%{text}", textfont: { color: INK } });
    }
    Object.assign(trace, {
      showscale: false,
      hoverongaps: false,
      zsmooth: names || across.whole ? false : "fast",
      hovertemplate: `${where}<b>${names ? "%{hovertext}" : "%{z:.3~g}"}</b><extra></extra>`,
    });
    const ticks = (axis) => ({
      showgrid: false,
      automargin: false,
      ticks: "outside",
      ticklen: 3,
      ...(axis.whole && axis.high - axis.low <= 12 && { dtick: 1 }),
    });
    return {
      traces: [trace],
      x: titled(across.name),
      y: up ? titled(up.name) : "",
      xaxis: ticks(across),
      yaxis: up ? { ...ticks(up), autorange: up.name === "row" ? "reversed" : true } : { visible: false },
      layout: { margin: { l: up ? 52 : 4, r: 4, t: 4, b: 42 }, uirevision: `${x} ${y}` },
    };
  }

  /** Lay `states`, `paths` or `runners` ({states, step, ink}) over the map. */
  lay(overlay) {
    Object.assign(this.overlay, overlay);
    this.paint();
  }

  paint() {
    const { xaxis, yaxis } = this.plot._fullLayout ?? {};
    if (!xaxis || !this.map) return;
    const [width, height] = [xaxis._length, yaxis._length];
    const box = { left: xaxis._offset, top: yaxis._offset, width, height };
    for (const [side, pixels] of Object.entries(box)) this.canvas.style[side] = `${pixels}px`;
    this.canvas.width = width * devicePixelRatio;
    this.canvas.height = height * devicePixelRatio;
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.lineJoin = "round";

    const { axes, x, y } = this.slice;
    const place = (state) => [xaxis.l2p(state[x]), yaxis.l2p(state[y] ?? 0)];
    const wraps = (from, to) =>
      [x, y].some((at) => axes[at]?.periodic && Math.abs(to[at] - from[at]) > Math.PI);
    const stroke = (ink, thickness) => {
      Object.assign(pen, { strokeStyle: ink, lineWidth: thickness });
      pen.stroke();
    };
    const trail = (states) => {
      pen.beginPath();
      states.forEach((state, step) => {
        pen[step && !wraps(states[step - 1], state) ? "lineTo" : "moveTo"](...place(state));
      });
    };
    const dot = (state, radius, ink) => {
      pen.beginPath();
      pen.arc(...place(state), radius, 0, 2 * Math.PI);
      pen.fillStyle = ink;
      pen.fill();
    };

    for (const state of this.overlay.states) dot(state, 1.3, `${INK}80`);
    for (const path of this.overlay.paths) {
      trail(path);
      stroke("#ffffff30", 3);
      stroke(`${INK}d0`, 1.1);
    }
    for (const { states, step, ink } of this.overlay.runners) {
      const sofar = states.slice(0, step + 1);
      trail(sofar);
      stroke("#fff", 4);
      stroke(INK, 2);
      dot(sofar.at(-1), 7.5, INK);
      dot(sofar.at(-1), 5.5, ink);
      stroke("#fff", 2);
    }
  }
}
