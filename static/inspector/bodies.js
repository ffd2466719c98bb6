// A MuJoCo model, drawn from the poses of its shapes on a square canvas from −1 to 1 with y up.
// A pose is a position and a quaternion x, y, z, w. The model's z is up, and it usually runs along x.

import { colour } from "@/js/theme.js";

// How much of the picture the robot fills, and how far it may stray before the camera follows.
const FILL = 0.62;
const SLACK = 0.25;
const ROUND = 16;
const TILES = 12;

const plus = (a, b, factor = 1) => a.map((value, axis) => value + factor * b[axis]);
/** @type {(a: number[], b: number[]) => number[]} */
const cross = ([a, b, c], [d, e, f]) => [b * f - c * e, c * d - a * f, a * e - b * d];
const ring = Array.from({ length: ROUND }, (_, part) => (2 * Math.PI * part) / ROUND).map(
  (angle) => [Math.cos(angle), Math.sin(angle)],
);

function inWorld(pose, point) {
  const axis = pose.slice(3, 6);
  const twist = cross(axis, point).map((value) => 2 * value);
  return plus(pose.slice(0, 3), plus(plus(point, twist, pose[6]), cross(axis, twist)));
}

/** A shape is all that lies within `radius` of the convex hull of `points`, in its own frame. */
function outlineOf({ kind, size: [a, b, c] }) {
  const both = (make) => [-1, 1].flatMap(make);
  if (kind === "sphere") return { points: [[0, 0, 0]], radius: a };
  if (kind === "capsule") return { points: both((z) => [[0, 0, z * b]]), radius: a };
  if (kind === "cylinder")
    return { points: both((z) => ring.map(([x, y]) => [a * x, a * y, b * z])), radius: 0 };
  if (kind === "ellipsoid") {
    const points = ring.flatMap(([r, z]) => ring.map(([x, y]) => [a * r * x, b * r * y, c * z]));
    return { points, radius: 0 };
  }
  return { points: both((x) => both((y) => both((z) => [[a * x, b * y, c * z]]))), radius: 0 };
}

function hullOf(points) {
  const turn = ([a, b], [c, d], [e, f]) => (c - a) * (f - b) - (d - b) * (e - a);
  const half = (sorted) =>
    sorted.reduce((chain, point) => {
      while (chain.length > 1 && turn(...chain.slice(-2), point) <= 0) chain.pop();
      chain.push(point);
      return chain;
    }, []);
  const sorted = points.toSorted(([a, b], [c, d]) => a - c || b - d);
  return [...half(sorted), ...half(sorted.toReversed())];
}

/** The middle and the size of the box around all that moves. */
function extentOf(shapes, poses) {
  const corners = shapes.flatMap((shape, index) => {
    if (!shape.moves) return [];
    const { points, radius } = outlineOf(shape);
    const placed = points.map((point) => inWorld(poses[index], point));
    return placed.flatMap((point) => [-1, 1].map((side) => plus(point, [1, 1, 1], side * radius)));
  });
  const edge = (pick) => [0, 1, 2].map((axis) => pick(...corners.map((point) => point[axis])));
  const [low, high] = corners.length
    ? [edge(Math.min), edge(Math.max)]
    : [
        [-1, -1, 0],
        [1, 1, 2],
      ];
  return { middle: plus(low, high).map((sum) => sum / 2), size: plus(high, low, -1) };
}

/** The first frame fixes the zoom. A robot that lies flat is seen from above, others from the side. */
function cameraFor({ shapes, frames: [first] }, poses) {
  const { middle, size } = extentOf(shapes, first);
  const reach = Math.max(...size) / 2;
  const isFlat = size[1] > size[2] || size[0] > 8 * size[2];
  const tilt = isFlat ? 0.85 : 0.16;
  const moved = plus(extentOf(shapes, poses).middle, middle, -1);
  const follow = (distance, slack) => distance - Math.max(-slack, Math.min(distance, slack));
  const slacks = [SLACK, SLACK, 0.8].map((share) => share * reach);
  const target = plus(
    middle,
    moved.map((distance, axis) => follow(distance, slacks[axis])),
  );
  const scale = FILL / reach;
  const project = (point) => {
    const [x, y, z] = plus(point, target, -1).map((value) => scale * value);
    return [x, z * Math.cos(tilt) + y * Math.sin(tilt), y * Math.cos(tilt) - z * Math.sin(tilt)];
  };
  return { project, scale, target, reach };
}

function trace(pen, points) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  pen.closePath();
}

/** A chequered floor, by which the eye sees the robot move while the camera follows it. */
function drawFloor(pen, height, { project, target, reach }) {
  const side = 2 ** Math.round(Math.log2(reach / 2));
  const [column, row] = target.map((value) => Math.floor(value / side));
  pen.fillStyle = colour("line");
  for (let x = column - TILES; x <= column + TILES; x++) {
    for (let y = row - TILES + Math.abs((x + row) % 2); y <= row + TILES; y += 2) {
      const corners = [
        [0, 0],
        [1, 0],
        [1, 1],
        [0, 1],
      ];
      trace(
        pen,
        corners.map(([right, away]) => project([(x + right) * side, (y + away) * side, height])),
      );
      pen.fill();
    }
  }
}

export function drawBodies(pen, film, poses, ink) {
  const camera = cameraFor(film, poses);
  const placed = film.shapes.map((shape, index) => ({ shape, pose: poses[index] }));
  const floor = placed.find(({ shape }) => shape.kind === "plane");
  if (floor) drawFloor(pen, floor.pose[2], camera);
  const depth = ({ pose }) => camera.project(pose.slice(0, 3))[2];
  const solids = placed.filter(({ shape }) => shape.kind !== "plane");
  Object.assign(pen, { lineCap: "round", lineJoin: "round" });
  // Shapes at nearly one depth keep the model's order, or they would flicker.
  const layer = (solid) => Math.round(20 * (depth(solid) - depth(solids[0])));
  for (const { shape, pose } of solids.toSorted((a, b) => layer(b) - layer(a))) {
    const { points, radius } = outlineOf(shape);
    const hull = hullOf(points.map((point) => camera.project(inWorld(pose, point))));
    // A line of no length is not drawn, so a sphere gets a hair's breadth.
    trace(pen, [...hull, plus(hull[0], [1e-4, 0, 0])]);
    const paints = [
      [colour("surface"), 0.024],
      [shape.moves ? ink : colour("line-strong"), 0.004],
    ];
    for (const [paint, margin] of paints) {
      Object.assign(pen, { fillStyle: paint, strokeStyle: paint });
      pen.lineWidth = 2 * radius * camera.scale + margin;
      pen.fill();
      pen.stroke();
    }
  }
}
