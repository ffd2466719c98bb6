// A program as a tree of typed nodes, which can be walked with the arrow keys.

import { svg } from "@/js/dom.js";

const NODE_HEIGHT = 34;
const MARGIN = 4;
const FOLD_RADIUS = 7;
const SMALLEST_SCALE = 0.68;
// A tree grows downwards unless that would shrink it below this, and sideways would not.
const COMFORTABLE_SCALE = 0.88;

// `breadth` is a node's size among its siblings and `length` its size along the way to its
// children. The keys lead to the parent, the first child, and the siblings before and after.
const DOWNWARDS = {
  breadth: (node) => node.width,
  length: () => NODE_HEIGHT,
  gap: 10,
  edge: () => 20,
  point: (across, along) => [across, along],
  keys: ["ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight"],
};
const SIDEWAYS = {
  breadth: () => NODE_HEIGHT,
  length: (node) => node.width,
  gap: 8,
  edge: (role) => 26 + 5.5 * role.length,
  point: (across, along) => [along, across],
  keys: ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"],
};

export const isWithin = (path, ancestor) =>
  ancestor === "" || path === ancestor || path.startsWith(`${ancestor}.`);

const lettersIn = (text) => text.replace(/\p{M}/gu, "").length;

/** Place children side by side, as close as their outlines allow; `offset` is from the parent. */
function arrange(node, way, levels, depth = 0) {
  const width = Math.max(38, lettersIn(node.label) * 7.6 + 14, node.type.length * 5.4 + 10);
  const level = (levels[depth] ??= { length: 0, edge: 0 });
  level.length = Math.max(level.length, way.length({ width }));
  level.edge = depth && Math.max(level.edge, way.edge(node.role));
  const children = node.children.map((child) => arrange(child, way, levels, depth + 1));
  const outline = [];
  for (const child of children) {
    const needs = outline.map(
      ([, end], row) => end + way.gap - (child.outline[row]?.[0] ?? Infinity),
    );
    child.offset = Math.max(0, ...needs);
    child.outline.forEach(([start, end], row) => {
      outline[row] = [outline[row]?.[0] ?? start + child.offset, end + child.offset];
    });
  }
  const middle = (children.at(-1)?.offset ?? 0) / 2;
  for (const child of children) child.offset -= middle;
  const below = outline.map((edges) => edges.map((edge) => edge - middle));
  const half = way.breadth({ width }) / 2;
  return { ...node, width, children, offset: 0, outline: [[-half, half], ...below] };
}

function layOut(root, way, frame) {
  const levels = [];
  const placed = arrange(root, way, levels);
  const first = Math.min(...placed.outline.map(([start]) => start)) - MARGIN;
  const breadth = Math.max(...placed.outline.map(([, end]) => end)) + MARGIN - first;
  const length = levels.reduce((sum, level) => sum + level.edge + level.length, 2 * MARGIN);
  const [width, height] = way.point(breadth, length + (root.summary ? 2 * FOLD_RADIUS : 0));
  const scale = Math.min(1, frame.width / width, frame.height / height);
  return { placed, way, levels, width, height, scale, corner: way.point(first, -MARGIN) };
}

/** It runs straight until it is clear of the parent's longest sibling, and bends only then. */
function drawEdge({ offset, role }, parent, way, step, gap) {
  const bend = role && way === SIDEWAYS ? 14 - gap : -gap / 2;
  const points = [
    [-offset, way.length(parent) - step],
    [-offset, -gap],
    [-offset, bend],
    [0, bend],
    [0, 0],
  ].map((at) => way.point(...at));
  const isBefore = offset < 0;
  const place =
    way === SIDEWAYS
      ? { x: -3, y: isBefore ? -5 : 12, "text-anchor": "end" }
      : { y: -3, "text-anchor": "middle" };
  const edge = svg("path", { d: `M${points[0]} L${points[1]} C${points.slice(2).join(" ")}` });
  return role ? [edge, svg("text", { class: "role", ...place }, role)] : [edge];
}

/** At this size most fonts lose the dot of θ̇, so it is drawn. */
function drawLabel(label) {
  if (label[1] !== "\u0307") return svg("text", {}, label);
  const dot = svg("circle", { cx: -2.5 * (lettersIn(label) - 1), cy: -13, r: 1.3 });
  return [svg("text", {}, label[0] + label.slice(2)), dot];
}

/** The button that folds a node, at the side where its children are. */
function drawFold(node, way, onFold) {
  const onclick = (event) => {
    event.stopPropagation();
    onFold(node.path);
  };
  return svg(
    "g",
    { class: "fold", transform: `translate(${way.point(0, way.length(node) / 2 + 3)})`, onclick },
    svg("circle", { r: FOLD_RADIUS }),
    svg("text", { y: 4 }, node.isFolded ? "+" : "−"),
  );
}

function drawNode(node, layout, parent, depth = 0) {
  const { way, levels, onFold } = layout;
  const canFold = depth > 0 && Boolean(node.summary);
  const step = depth && levels[depth - 1].length + levels[depth].edge;
  const item = {
    role: "treeitem",
    class: `node is-${node.kind}`,
    transform: `translate(${way.point(0, way.length(node) / 2)})`,
    tabindex: depth ? -1 : 0,
    "aria-level": depth + 1,
    "aria-label": `${node.role} ${node.label}, ${node.type}`.trim(),
    "aria-expanded": canFold && String(!node.isFolded),
    "data-path": node.path,
  };
  const box = {
    x: -node.width / 2,
    y: -NODE_HEIGHT / 2,
    width: node.width,
    height: NODE_HEIGHT,
    rx: 7,
  };
  return svg(
    "g",
    { transform: `translate(${way.point(node.offset, step)})`, "data-branch": node.path },
    depth ? drawEdge(node, parent, way, step, levels[depth].edge) : [],
    svg(
      "g",
      item,
      svg("rect", box),
      drawLabel(node.label),
      svg("text", { y: 12, class: "type" }, node.type),
      canFold && drawFold(node, way, onFold),
    ),
    node.children.map((child) => drawNode(child, layout, node, depth + 1)),
  );
}

export function focusNode(tree, node) {
  tree.querySelector("[tabindex='0']").tabIndex = -1;
  node.tabIndex = 0;
  node.focus();
}

function onKey(event, { way, onFold }) {
  const { target, key } = event;
  const branch = target.parentNode;
  const [parent, child, before, after] = way.keys;
  const isFolded = target.getAttribute("aria-expanded") === "false";
  const isOpen = target.getAttribute("aria-expanded") === "true";
  if (![...way.keys, "Enter", " ", "+", "-"].includes(key)) return;
  event.preventDefault();
  if (key === "Enter" || key === " ")
    target.dispatchEvent(new MouseEvent("click", { bubbles: true }));
  if (isFolded ? key === child || key === "+" : isOpen && key === "-") onFold(target.dataset.path);
  const next = {
    [parent]: branch.parentNode,
    [child]: branch.querySelector("[data-branch]"),
    [before]: branch.previousElementSibling,
    [after]: branch.nextElementSibling,
  }[key];
  if (next?.matches("[data-branch]")) focusNode(event.currentTarget, next.querySelector(".node"));
}

/** A node with a `summary` shows only that, unless its path is among those `opened`. */
function fold(node, opened, depth = 0) {
  if (depth && node.summary && !opened.has(node.path))
    return { ...node, label: node.summary, children: [], isFolded: true };
  return { ...node, children: node.children.map((child) => fold(child, opened, depth + 1)) };
}

/**
 * `frame` is the width and height to fit into. A tree too large even when shrunk overflows it.
 * One that folds keeps its size and direction, so that opening a node moves the rest little.
 */
export function drawTree(whole, frame, { opened, onFold }) {
  const root = fold(whole, opened);
  const [downwards, sideways] = [DOWNWARDS, SIDEWAYS].map((way) => layOut(root, way, frame));
  const fitsDownwards = downwards.scale >= Math.min(COMFORTABLE_SCALE, sideways.scale);
  const layout = { ...(fitsDownwards && !root.summary ? downwards : sideways), onFold };
  const scale = root.summary ? COMFORTABLE_SCALE : Math.max(layout.scale, SMALLEST_SCALE);
  const attributes = {
    class: "tree",
    role: "tree",
    "aria-label": "The program as a tree",
    viewBox: [...layout.corner, layout.width, layout.height].join(" "),
    width: Math.floor(layout.width * scale),
    height: Math.floor(layout.height * scale),
    onkeydown: (event) => onKey(event, layout),
  };
  return svg("svg", attributes, drawNode(layout.placed, layout));
}
