// The shapes of a drawing: their kind, colour and place.

import { refFor } from "./refs.js";
import { isRendered, parseColour, sightOf } from "./sight.js";
import { lineFor } from "./state.js";
/** @import { Line } from "./state.js" */

const MAX_SHAPES = 500;
/** Each hue's name, with the angle where it ends. @type {[string, number][]} */
const HUES = [
  ["red", 15],
  ["orange", 45],
  ["yellow", 70],
  ["green", 165],
  ["cyan", 195],
  ["blue", 260],
  ["purple", 305],
  ["pink", 345],
  ["red", 361],
];

/** The plain word for a computed colour, or "" for none or a pattern. @param {string} colour */
function colourName(colour) {
  if (colour === "none" || colour.startsWith("url")) return "";
  const [red, green, blue, alpha] = parseColour(colour);
  const most = Math.max(red, green, blue),
    least = Math.min(red, green, blue);
  if (alpha === 0) return "";
  if (most - least < 24) return most < 56 ? "black" : least > 230 ? "white" : "grey";
  const angle = (Math.atan2(Math.sqrt(3) * (green - blue), 2 * red - green - blue) * 180) / Math.PI;
  const [name] = /** @type {[string, number]} */ (HUES.find(([, end]) => (angle + 360) % 360 < end));
  if (name === "red" && least > 150) return "pink";
  return name === "orange" && most < 170 ? "brown" : name;
}

/** @param {Element} el */
function kindOf(el) {
  if (el instanceof SVGPolygonElement && el.points.length === 3) return "triangle";
  return el.localName === "rect" ? "rectangle" : el.localName;
}

/** A line for each shape, placed by its middle from the drawing's corner, as --at takes it. @param {SVGElement} svg */
export function shapesOf(svg) {
  const corner = svg.getBoundingClientRect();
  /** @type {Line[]} */
  const lines = [];
  for (const el of svg.querySelectorAll("rect,circle,ellipse,line,polyline,polygon,path,use,image,text")) {
    const box = el.getBoundingClientRect();
    const { style, opacity } = sightOf(el);
    const colour = (kindOf(el) !== "line" && colourName(style.fill)) || colourName(style.stroke);
    const isPainted = style.fill !== "none" || style.stroke !== "none";
    if (el.closest("defs,clipPath,mask,symbol,marker,pattern") || !isRendered(el) || !opacity || !isPainted) continue;
    if (box.width + box.height < 1) continue;
    if (lines.length === MAX_SHAPES) return { lines, isCut: true };
    const own = lineFor(el);
    const [x, y, width, height] = [
      box.left + box.width / 2 - corner.left,
      box.top + box.height / 2 - corner.top,
      box.width,
      box.height,
    ].map(Math.round);
    lines.push({
      role: "shape",
      name: `${colour} ${kindOf(el)}`.trim(),
      key: own.key,
      ref: refFor(el, own),
      near: own.name || undefined,
      states: [`at ${x},${y}`, `size ${width}x${height}`],
      depth: 1,
    });
  }
  return { lines, isCut: false };
}
