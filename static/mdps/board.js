// One frame of a solve: values as a heatmap, the policy as arrows, and the actions that changed.

import { chart, plain } from "@/js/charts.js";
import { significant } from "@/js/dom.js";
import { ARROWS, bands, categoryColour, DIVERGING, SEQUENTIAL } from "@/js/theme.js";

const MARKS = { ...ARROWS, coast: "·", stay: "·", pick_up: "P", drop_off: "D" };
const TERMINAL = "◎";
// Stands out on every colour of the scales, in both themes.
const CHANGED = "#e4003a";
// In pixels: what the axes and the colour bar take, and what a cell needs for each kind of text.
const FRAME = { width: 130, height: 72 };
const ROOM = { arrow: 12, field: 19, value: 36, name: 56 };
const TALLEST = 420;

const shorten = (text, most) =>
  text.length > most ? `${text.slice(0, Math.max(1, most - 1))}…` : text;

export class Board {
  constructor(board) {
    this.rows = board.rows;
    this.columns = board.columns;
    this.actions = board.actions;
    this.names = board.names;
    this.grid = board.grid;
    this.continuous = board.continuous;
    this.range = [0, 1];
    this.empty = new Set(board.empty);
    this.terminal = new Set(board.terminal);
    this.width = board.columns.ticks.length;
    this.height = board.rows.ticks.length;
  }

  glyph(action, letters) {
    const name = this.actions[action];
    if (this.continuous) return ["←", "·", "→"][Math.sign(Number(name)) + 1];
    const key = name.toLowerCase();
    return Object.hasOwn(MARKS, key) ? MARKS[key] : plain(shorten(name, letters));
  }

  /** The cells of one panel as rows, each `read(cell, column, row)` or null where there is no state. */
  table(panel, read) {
    return this.rows.ticks.map((_, row) =>
      this.columns.ticks.map((_, column) => {
        const cell = (panel * this.height + row) * this.width + column;
        return this.empty.has(cell) ? null : read(cell, column, row);
      }),
    );
  }

  hover(frame, cell, column, row) {
    const place = this.rows.name
      ? `${this.columns.name} ${significant(this.columns.ticks[column], 4)}, ` +
        `${this.rows.name} ${significant(this.rows.ticks[row], 4)}`
      : this.names[cell];
    const action = this.terminal.has(cell) ? "terminal" : this.actions[frame.policy[cell]];
    return [place, `value ${significant(frame.values[cell], 6)}`, action].map(plain).join("<br>");
  }

  colours(frame, panel, byAction) {
    if (!byAction) {
      const [zmin, zmax] = this.range;
      return {
        z: this.table(panel, (cell) => frame.values[cell]),
        colorscale: SEQUENTIAL,
        zmin,
        zmax,
      };
    }
    const chosen = (read) =>
      this.table(panel, (cell) => (this.terminal.has(cell) ? null : read(frame.policy[cell])));
    if (this.continuous) {
      const [zmin, zmax] = [this.actions[0], this.actions.at(-1)].map(Number);
      return {
        z: chosen((action) => Number(this.actions[action])),
        colorscale: DIVERGING,
        zmin,
        zmax,
      };
    }
    return {
      z: chosen((action) => action),
      colorscale: bands(this.actions.map((_, index) => categoryColour(index))),
      zmin: -0.5,
      zmax: this.actions.length - 0.5,
      ticks: {
        tickvals: [...this.actions.keys()],
        ticktext: this.actions.map((name) => plain(shorten(name, 10))),
      },
    };
  }

  labels(frame, panel, byAction, size, place) {
    const [across, down] = [size.width, size.height].map((pixels) =>
      Math.ceil((this.grid ? ROOM.field : ROOM.arrow) / pixels),
    );
    const room = Math.min(size.width, size.height);
    const letters = Math.floor((size.width * across) / 8);
    const [low, high] = this.range;
    // Values that lie close together need another digit to differ.
    const digits = high - low < 0.1 * Math.abs(high) ? 4 : 3;
    const found = this.table(panel, (cell, column, row) => {
      if (column % across !== across >> 1 || row % down !== down >> 1) return null;
      const isTerminal = this.terminal.has(cell);
      const lines = [`<b>${isTerminal ? TERMINAL : this.glyph(frame.policy[cell], letters)}</b>`];
      const small = (text) =>
        `<span style="font-size:11px">${plain(shorten(text, letters + 2))}</span>`;
      if (!this.grid && room >= ROOM.value)
        lines.push(small(significant(frame.values[cell], digits)));
      if (!this.rows.name && room >= ROOM.name) lines.unshift(small(this.names[cell]));
      const isDark = !byAction && frame.values[cell] < low + 0.55 * (high - low);
      const ink = byAction && isTerminal ? "#888888" : isDark ? "#ffffff" : "#111111";
      return { ...place(column, row), text: lines.join("<br>"), ink };
    });
    const cells = found.flat().filter(Boolean);
    return {
      ...points(cells),
      mode: "text",
      text: cells.map(({ text }) => text),
      textfont: { color: cells.map(({ ink }) => ink), size: room >= ROOM.value ? 15 : 13 },
    };
  }

  changes(frame, before, panel, place) {
    const isNew = (cell) =>
      before && !this.terminal.has(cell) && frame.policy[cell] !== before.policy[cell];
    const corners = [
      [-1, -1],
      [1, -1],
      [1, 1],
      [-1, 1],
      [-1, -1],
    ];
    const outline = (column, row) => [
      ...corners.map(([x, y]) => place(column + 0.46 * x, row + 0.46 * y)),
      {},
    ];
    const cells = this.table(panel, (cell, column, row) => (isNew(cell) ? [column, row] : null));
    const changed = cells.flat().filter(Boolean);
    if (this.width * this.height > 900) {
      return {
        ...points(changed.map((at) => place(...at))),
        mode: "markers",
        marker: { color: CHANGED, size: 3 },
      };
    }
    return {
      ...points(changed.flatMap((at) => outline(...at))),
      mode: "lines",
      line: { color: CHANGED, width: 2.5 },
    };
  }

  draw(element, { frame, before, panel, byAction }) {
    const width = Math.max(element.clientWidth - FRAME.width, 100) / this.width;
    const height = this.grid
      ? Math.min(TALLEST / this.height, 1.2 * width)
      : Math.min(Math.max(width, 28), TALLEST / this.height, 110);
    element.style.height = `${Math.max(height * this.height, 90) + FRAME.height}px`;
    const along = ({ ticks }, index) =>
      this.grid ? ticks[0] + index * ((ticks[1] ?? ticks[0] + 1) - ticks[0]) : index;
    const place = (column, row) => ({ x: along(this.columns, column), y: along(this.rows, row) });
    const axis = (line, ends) => {
      const every = Math.ceil(line.ticks.length / 12);
      const tickvals = [...line.ticks.keys()].filter((index) => index % every === 0);
      const named = this.grid
        ? {}
        : { tickvals, ticktext: tickvals.map((index) => line.ticks[index]) };
      return {
        range: ends.map((index) => along(line, index)),
        showgrid: false,
        visible: line.name !== "",
        ...named,
      };
    };
    const { ticks, ...colours } = this.colours(frame, panel, byAction);
    const heatmap = {
      type: "heatmap",
      ...colours,
      x: this.columns.ticks.map((_, column) => place(column, 0).x),
      y: this.rows.ticks.map((_, row) => place(0, row).y),
      text: this.table(panel, (...where) => this.hover(frame, ...where)),
      hoverinfo: "text",
      hoverongaps: false,
      xgap: width > 12 && !this.grid ? 2 : 0,
      ygap: width > 12 && !this.grid ? 2 : 0,
      colorbar: { thickness: 10, outlinewidth: 0, ...ticks },
    };
    const rowEnds = [-0.5, this.height - 0.5];
    return chart(element, () => ({
      traces: [
        heatmap,
        this.changes(frame, before, panel, place),
        this.labels(frame, panel, byAction, { width, height }, place),
      ],
      x: this.columns.name,
      y: this.rows.name,
      xaxis: axis(this.columns, [-0.5, this.width - 0.5]),
      yaxis: axis(this.rows, this.grid ? rowEnds : rowEnds.toReversed()),
      layout: {
        showlegend: false,
        height: element.clientHeight,
        margin: { l: this.rows.name ? 52 : 4, r: 12, t: 28, b: 44 },
      },
    }));
  }
}

const points = (places) => ({
  type: "scatter",
  hoverinfo: "skip",
  x: places.map(({ x }) => x ?? null),
  y: places.map(({ y }) => y ?? null),
});
