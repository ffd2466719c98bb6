// A program as a tree of typed nodes, which can be walked with the arrow keys.

import { svg } from "../js/dom.js";

const ROW = 54;
const NODE_HEIGHT = 34;
const GAP = 10;
const MARGIN = 6;
const SMALLEST_SCALE = 0.7;

export const isWithin = (path, ancestor) =>
  ancestor === "" || path === ancestor || path.startsWith(`${ancestor}.`);

const lettersIn = (text) => text.replace(/\p{M}/gu, "").length;

/** Place children side by side, as close as their outlines allow; `offset` is from the parent. */
function arrange(node) {
  const width = Math.max(38, lettersIn(node.label) * 8 + 16, node.type.length * 5.4 + 12);
  const children = node.children.map(arrange);
  const outline = [];
  for (const child of children) {
    const needs = outline.map(([, right], row) => right + GAP - (child.outline[row]?.[0] ?? Infinity));
    child.offset = Math.max(0, ...needs);
    child.outline.forEach(([left, right], row) => {
      outline[row] = [outline[row]?.[0] ?? left + child.offset, right + child.offset];
    });
  }
  const middle = (children.at(-1)?.offset ?? 0) / 2;
  for (const child of children) child.offset -= middle;
  const below = outline.map((edges) => edges.map((edge) => edge - middle));
  return { ...node, width, children, offset: 0, outline: [[-width / 2, width / 2], ...below] };
}

function drawEdge({ offset, role }) {
  const [top, bottom] = [NODE_HEIGHT - ROW, 0];
  const bend = (top + bottom) / 2;
  const d = `M${-offset},${top} C${-offset},${bend} 0,${bend} 0,${bottom}`;
  const side = offset < 0 ? { x: -6, "text-anchor": "end" } : { x: 6 };
  return [svg("path", { d }), role && svg("text", { class: "role", y: -3, ...side }, role)];
}

function drawNode(node, depth) {
  const item = {
    role: "treeitem",
    class: `node is-${node.kind}`,
    tabindex: depth ? -1 : 0,
    "aria-level": depth + 1,
    "aria-label": `${node.role} ${node.label}, ${node.type}`.trim(),
    "data-path": node.path,
  };
  const box = { x: -node.width / 2, width: node.width, height: NODE_HEIGHT, rx: 7 };
  return svg(
    "g",
    { transform: `translate(${node.offset},${depth ? ROW : 0})`, "data-branch": node.path },
    depth ? drawEdge(node).filter(Boolean) : [],
    svg(
      "g",
      item,
      svg("rect", box),
      svg("text", { y: 16 }, node.label),
      svg("text", { y: 28, class: "type" }, node.type),
    ),
    node.children.map((child) => drawNode(child, depth + 1)),
  );
}

function moveFocus(event) {
  const { path } = event.target.dataset;
  if (["Enter", " "].includes(event.key)) {
    event.preventDefault();
    event.target.dispatchEvent(new MouseEvent("click", { bubbles: true }));
    return;
  }
  const steps = path ? path.split(".").map(Number) : [];
  const parent = steps.slice(0, -1);
  const next = {
    ArrowUp: parent,
    ArrowDown: [...steps, 0],
    ArrowLeft: [...parent, steps.at(-1) - 1],
    ArrowRight: [...parent, steps.at(-1) + 1],
  }[event.key];
  if (!next) return;
  event.preventDefault();
  const node = event.currentTarget.querySelector(`[data-path="${next.join(".")}"]`);
  if (!node) return;
  event.target.tabIndex = -1;
  node.tabIndex = 0;
  node.focus();
}

export function drawTree(root) {
  const placed = arrange(root);
  const left = Math.min(...placed.outline.map(([edge]) => edge)) - MARGIN;
  const width = Math.max(...placed.outline.map(([, edge]) => edge)) + MARGIN - left;
  const height = (placed.outline.length - 1) * ROW + NODE_HEIGHT + 2 * MARGIN;
  const attributes = {
    class: "tree",
    role: "tree",
    "aria-label": "The program as a tree",
    viewBox: `${left} ${-MARGIN} ${width} ${height}`,
    style: `max-width: ${width}px; min-width: ${width * SMALLEST_SCALE}px`,
    onkeydown: moveFocus,
  };
  return svg("svg", attributes, drawNode(placed, 0));
}
