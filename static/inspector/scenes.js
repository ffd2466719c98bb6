// Drawings of the classic-control tasks and of grids, on a square canvas from −1 to 1 with y up.
// A scene takes the pen, the state, the effort from −1 to 1, the policy's colour and the space.

import { page } from "@/inspector/data.js";
import { colour, translucent } from "@/js/theme.js";

function polyline(pen, points, ink, width) {
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  Object.assign(pen, { strokeStyle: ink, lineWidth: width, lineCap: "round", lineJoin: "round" });
  pen.stroke();
}

function disc(pen, /** @type {number[]} */ [x, y], radius, ink) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fillStyle = ink;
  pen.fill();
}

function block(pen, x, y, width, height, ink) {
  pen.beginPath();
  pen.roundRect(x, y, width, height, Math.min(width, height) / 6);
  pen.fillStyle = ink;
  pen.fill();
}

const from = (/** @type {number[]} */ [x, y], direction, length) => [
  x + length * Math.cos(direction),
  y + length * Math.sin(direction),
];

function arrow(pen, points) {
  const [[fromX, fromY], tip] = points.slice(-2);
  const back = Math.atan2(fromY - tip[1], fromX - tip[0]);
  polyline(pen, points, colour("text"), 0.03);
  polyline(
    pen,
    [from(tip, back - 0.55, 0.09), tip, from(tip, back + 0.55, 0.09)],
    colour("text"),
    0.03,
  );
}

function push(pen, /** @type {number[]} */ [x, y], effort) {
  if (Math.abs(effort) > 0.02)
    arrow(pen, [
      [x, y],
      [x + 0.35 * effort, y],
    ]);
}

function torque(pen, centre, effort, radius) {
  if (Math.abs(effort) <= 0.02) return;
  const turn = (part) => from(centre, -Math.PI / 2 + (part / 24) * effort * 1.4 * Math.PI, radius);
  arrow(
    pen,
    Array.from({ length: 25 }, (_, part) => turn(part)),
  );
}

function pendulum(pen, [angle], effort, ink) {
  const ring = Array.from({ length: 65 }, (_, part) => from([0, 0], (part * Math.PI) / 32, 0.76));
  polyline(pen, ring, colour("line-strong"), 0.008);
  polyline(
    pen,
    [
      [0, 0.85],
      [0, 0.93],
    ],
    colour("muted"),
    0.02,
  );
  polyline(pen, [[0, 0], from([0, 0], Math.PI / 2 + angle, 0.72)], ink, 0.13);
  disc(pen, [0, 0], 0.035, colour("surface"));
  torque(pen, [0, 0], effort, 0.25);
}

function cartpole(pen, [position, , angle], effort, ink) {
  const hinge = [(position / 2.4) * 0.78, -0.25];
  polyline(
    pen,
    [
      [-0.78, -0.42],
      [-0.78, -0.34],
      [0.78, -0.34],
      [0.78, -0.42],
    ],
    colour("line-strong"),
    0.02,
  );
  block(pen, hinge[0] - 0.18, -0.42, 0.36, 0.2, translucent(ink, 0.55));
  polyline(pen, [hinge, from(hinge, Math.PI / 2 - angle, 0.85)], ink, 0.065);
  disc(pen, hinge, 0.02, colour("surface"));
  push(pen, [hinge[0], -0.6], effort);
}

function mountainCar(pen, [position], effort, ink) {
  const ground = (at) => [at + 0.3, 0.42 * Math.sin(3 * at) - 0.12];
  const hill = Array.from({ length: 61 }, (_, part) => ground(-1.2 + 0.03 * part));
  polyline(pen, hill, colour("muted"), 0.018);
  const [x, y] = ground(page.task.drawing.goal);
  polyline(
    pen,
    [
      [x, y],
      [x, y + 0.3],
      [x + 0.13, y + 0.24],
      [x, y + 0.18],
    ],
    colour("good"),
    0.022,
  );
  pen.translate(...ground(position));
  pen.rotate(Math.atan(1.26 * Math.cos(3 * position)));
  block(pen, -0.12, 0.05, 0.24, 0.11, ink);
  for (const wheel of [-0.07, 0.07]) disc(pen, [wheel, 0.045], 0.035, colour("text"));
  push(pen, [0, 0.27], effort);
}

function acrobot(pen, [shoulder, bend], effort, ink) {
  const elbow = from([0, 0], shoulder - Math.PI / 2, 0.43);
  polyline(
    pen,
    [
      [-0.9, 0.43],
      [0.9, 0.43],
    ],
    colour("good"),
    0.012,
  );
  polyline(pen, [[0, 0], elbow, from(elbow, shoulder + bend - Math.PI / 2, 0.43)], ink, 0.09);
  for (const joint of [[0, 0], elbow]) disc(pen, joint, 0.025, colour("surface"));
  torque(pen, elbow, effort, 0.15);
}

function tiles(pen, state, _effort, ink, { axes, x, y }) {
  const count = (index) => (axes[index] ? axes[index].high - axes[index].low + 1 : 1);
  const [columns, rows] = [count(x), count(y)];
  const size = 1.8 / Math.max(columns, rows);
  const corner = (column, row) => [(column - columns / 2) * size, (rows / 2 - row - 1) * size];
  if (columns * rows > 2500)
    block(pen, ...corner(0, rows - 1), columns * size, rows * size, colour("line-strong"));
  for (let cell = 0; columns * rows <= 2500 && cell < columns * rows; cell++) {
    const [left, bottom] = corner(cell % columns, Math.floor(cell / columns));
    block(
      pen,
      left + 0.05 * size,
      bottom + 0.05 * size,
      0.9 * size,
      0.9 * size,
      colour("line-strong"),
    );
  }
  const at = (index) => (axes[index] ? state[index] - axes[index].low : 0);
  disc(pen, corner(at(x) + 0.5, at(y) - 0.5), Math.max(0.32 * size, 0.03), ink);
}

const SCENES = {
  pendulum: { draw: pendulum, rate: 20 },
  cartpole: { draw: cartpole, rate: 50 },
  mountain_car: { draw: mountainCar, rate: 30 },
  acrobot: { draw: acrobot, rate: 15 },
};

/** How the browser draws this task, and at how many steps a second; nothing if it does not. */
export function sceneFor(task, space) {
  if (task.drawing) return SCENES[task.drawing.name];
  const isGrid = space.axes.length <= 2 && space.axes.every((axis) => axis.whole);
  return isGrid && !task.renders ? { draw: tiles, rate: 4 } : null;
}
