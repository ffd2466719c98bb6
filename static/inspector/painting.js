// What is painted on a heatmap's canvas. `place` turns the two shown variables into pixels.

import { colour } from "@/js/theme.js";

const INK = "#10151f";
const PROVED = "#0b5d34";
const HATCH_GAP = 7;
const SHADES = 256;
const MOST_TILES = 400;
// On a map that is 1 high.
const PROFILE_HEIGHT = 0.8;
const FOOT = -0.46;

const knownShades = new Map();

/** The scale's colours from lowest to highest, as packed pixels. */
function shadesOf(colorscale) {
  const pen = new OffscreenCanvas(SHADES, 1).getContext("2d", { willReadFrequently: true });
  const gradient = pen.createLinearGradient(0, 0, SHADES, 0);
  for (const [at, stop] of colorscale) gradient.addColorStop(at, stop);
  pen.fillStyle = gradient;
  pen.fillRect(0, 0, SHADES, 1);
  return new Uint32Array(pen.getImageData(0, 0, SHADES, 1).data.buffer);
}

/** The map with one pixel for each cell, and nothing where it has no value. */
export function pictureOf({ x, y, z }, { colorscale, zmin, zmax }) {
  const key = String(colorscale);
  if (!knownShades.has(key)) knownShades.set(key, shadesOf(colorscale));
  const shades = knownShades.get(key);
  const image = new ImageData(x.length, y.length);
  const pixels = new Uint32Array(image.data.buffer);
  z.forEach((values, row) =>
    values.forEach((value, column) => {
      const shade = Math.floor((SHADES * (value - zmin)) / (zmax - zmin));
      if (value != null)
        pixels[row * x.length + column] = shades[Math.max(0, Math.min(shade, SHADES - 1))];
    }),
  );
  const picture = new OffscreenCanvas(x.length, y.length);
  picture.getContext("2d").putImageData(image, 0, 0);
  return picture;
}

function edgesOf(points) {
  const half = points.length > 1 ? (points.at(-1) - points[0]) / (points.length - 1) / 2 : 0.5;
  return [points[0] - half, points.at(-1) + half];
}

export const isGrid = ({ axes, x, y }) => axes[x].whole && (y == null || axes[y].whole);

/** With one real variable, height is free to show the value, and states lie along the foot. */
const isProfile = ({ axes, x, y }) => y == null && !axes[x].whole;

function paintProfile(pen, place, { x, z: [values] }, { zmin, zmax }) {
  pen.beginPath();
  values.forEach((value, column) => {
    const height = PROFILE_HEIGHT * ((value - zmin) / (zmax - zmin) - 0.5);
    if (value != null)
      pen[values[column - 1] == null ? "moveTo" : "lineTo"](...place(x[column], height));
  });
  for (const [strokeStyle, lineWidth] of [
    ["#fff", 4],
    [INK, 2],
  ]) {
    Object.assign(pen, { strokeStyle, lineWidth, lineJoin: "round" });
    pen.stroke();
  }
}

export function paintCells(pen, place, { map, scale, slice, picture }) {
  const [across, up] = [edgesOf(map.x), edgesOf(map.y)];
  const [[left, first], [right, last]] = [place(across[0], up[0]), place(across[1], up[1])];
  const [width, height] = [(right - left) / map.x.length, (last - first) / map.y.length];
  const whole = isGrid(slice);
  pen.save();
  pen.imageSmoothingEnabled = !scale.names && !whole;
  pen.transform(width, 0, 0, height, left, first);
  pen.drawImage(picture, 0, 0);
  pen.restore();
  if (isProfile(slice) && !scale.names) paintProfile(pen, place, map, scale);
  if (!whole || map.x.length * map.y.length > MOST_TILES) return;
  Object.assign(pen, { strokeStyle: colour("surface"), lineWidth: 2, fillStyle: INK });
  Object.assign(pen, {
    font: `14px ${colour("sans")}`,
    textAlign: "center",
    textBaseline: "middle",
  });
  map.z.forEach((values, row) =>
    values.forEach((value, column) => {
      pen.strokeRect(left + column * width, first + row * height, width, height);
      pen.fillText(scale.marks?.[value] ?? "", ...place(map.x[column], map.y[row]));
    }),
  );
}

/** Hatch the union of the rectangles, so that neither overlaps nor seams show. */
function hatch(pen, rectangles) {
  const { width, height } = pen.canvas;
  pen.save();
  pen.beginPath();
  for (const [[left, top], [right, bottom]] of rectangles) {
    const size = [right - left, bottom - top].map((length) => Math.max(Math.abs(length), 1));
    pen.rect(Math.min(left, right), Math.min(top, bottom), ...size);
  }
  pen.clip();
  pen.fillStyle = "#ffffff70";
  pen.fillRect(0, 0, width, height);
  pen.beginPath();
  for (let along = 0; along < width + height; along += HATCH_GAP) {
    pen.moveTo(along, 0);
    pen.lineTo(0, along);
  }
  Object.assign(pen, { strokeStyle: PROVED, lineWidth: 1.5 });
  pen.stroke();
  pen.restore();
}

export function paintOverlay(pen, place, { overlay, slice }) {
  const { axes, x, y } = slice;
  const at = (state) => place(state[x], isProfile(slice) ? FOOT : state[y]);
  const isFar = (jump, { low, high }) => Math.abs(jump) > (high - low) / 2;
  const wraps = (from, to) =>
    [x, y].some((axis) => axes[axis]?.periodic && isFar(to[axis] - from[axis], axes[axis]));
  const stroke = (ink, lineWidth) => {
    Object.assign(pen, { strokeStyle: ink, lineWidth, lineJoin: "round" });
    pen.stroke();
  };
  const trail = (states) => {
    pen.beginPath();
    states.forEach((state, step) => {
      pen[step && !wraps(states[step - 1], state) ? "lineTo" : "moveTo"](...at(state));
    });
  };
  const dot = (state, radius, ink) => {
    pen.beginPath();
    pen.arc(...at(state), radius, 0, 2 * Math.PI);
    pen.fillStyle = ink;
    pen.fill();
  };

  const corners = ([low, high]) => [place(low[x], low[y] ?? -1), place(high[x], high[y] ?? 1)];
  if (overlay.regions.length) hatch(pen, overlay.regions.map(corners));
  pen.fillStyle = `${INK}80`;
  for (const [left, top] of overlay.states.map(at)) pen.fillRect(left - 1, top - 1, 2.2, 2.2);
  for (const path of overlay.paths) {
    trail(path);
    stroke("#ffffff60", 2.5);
    stroke(`${INK}d0`, 1);
  }
  for (const { states, step, ink } of overlay.runners) {
    const sofar = states.slice(0, step + 1);
    trail(sofar);
    stroke("#fff", 4);
    stroke(INK, 2);
    dot(sofar.at(-1), 7.5, INK);
    dot(sofar.at(-1), 5.5, ink);
    stroke("#fff", 2);
  }
  for (const state of overlay.marks) {
    dot(state, 8, "#fff");
    dot(state, 6, colour("bad"));
  }
}
