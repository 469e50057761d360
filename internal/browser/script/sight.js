// What a person could see. Text that fails here is left out of every answer.

import { isSecretSlot } from "./boxes.js";
import { boxOfArea, imageOfArea } from "./imagemap.js";
import { settings } from "./settings.js";
import {
  clip,
  drawnChildren,
  drawnParent,
  draws,
  isElement,
  isText,
  MAX_DEPTH,
  nearest,
  NOT_CONTENT,
  shadowOf,
  squash,
} from "./tree.js";
import { wordSet } from "./words.js";

/**
 * @typedef {{left: number, top: number, right: number, bottom: number}} Area
 * @typedef {object} Sight
 * @property {CSSStyleDeclaration} style
 * @property {string} display
 * @property {boolean} gone not rendered at all
 * @property {number} opacity its own, times that of all around it
 * @property {boolean} clipped cut away, as screen-reader text is
 * @property {Area} outer where it can be seen, if need be by scrolling
 * @property {Area} inner where its content can be
 * @property {boolean} scrolls
 * @property {boolean} inert it is, or is inside, something marked so
 * @property {boolean} isPlaced it is out of the flow, and so may lie over something
 * @property {boolean} floats it is, or is inside, something fixed to the viewport
 * @property {boolean | undefined} legible
 * @property {boolean | undefined} shown its visibility is visible
 * @property {number[] | null | undefined} paper the colour behind its text
 * @property {Sight | undefined} parent
 */

/** Valid for one call, as the page may change between two. @type {Map<Element, Sight>} */
export const sights = new Map();
/** Likewise. @type {Map<Node, DOMRect>} */
const textBoxes = new Map();
/** @type {Map<string, number[]>} */
const parsedColours = new Map();
/** @type {Area | undefined} */
let knownPageArea;
/** @type {Range | undefined} */
let measuringRange;

const OPAQUE_TAGS = wordSet("select textarea iframe canvas video audio object progress meter");
const MIN_OPACITY = 0.06;
export const MIN_TEXT_HEIGHT = 4.5;
const MIN_CONTRAST = 1.12;
/** A box placed this far to the right is being hidden, though it widens the page. */
const FAR_RIGHT = 4000;

export function forgetSights() {
  sights.clear();
  textBoxes.clear();
  knownPageArea = undefined;
}

/** @param {Element} el @returns {Sight} */
export function sightOf(el) {
  const known = sights.get(el);
  if (known) return known;
  let above = drawnParent(el);
  const parent = above && sights.get(above);
  if (parent) {
    const own = judgeSight(el, parent);
    sights.set(el, own);
    return own;
  }
  const unknown = [el];
  for (; above && !sights.has(above); above = drawnParent(above)) unknown.push(above);
  let sight = above ? sights.get(above) : undefined;
  for (const next of unknown.reverse()) sights.set(next, (sight = judgeSight(next, sight)));
  return /** @type {Sight} */ (sight);
}

/** @param {Element} el @param {Sight | undefined} parent @returns {Sight} */
function judgeSight(el, parent) {
  const image = imageOfArea(el);
  if (image) return sightOf(image);
  const style = getComputedStyle(el);
  const display = style.display;
  const outer = parent?.inner ?? pageArea();
  const sight = {
    style,
    display,
    outer,
    inner: outer,
    scrolls: false,
    isPlaced: false,
    inert: Boolean(parent?.inert) || el.hasAttribute("inert"),
    gone: Boolean(parent?.gone) || (display !== "contents" && !el.checkVisibility()),
    opacity: parent?.opacity ?? 1,
    clipped: Boolean(parent?.clipped),
    floats: Boolean(parent?.floats),
    parent,
    legible: undefined,
    shown: undefined,
    paper: undefined,
  };
  if (sight.gone || display === "contents") return sight;
  sight.opacity *= opacityOf(el, style);
  const position = style.position;
  sight.isPlaced = position === "fixed" || position === "absolute";
  if (position === "fixed") {
    Object.assign(sight, { floats: true, clipped: false, outer: viewportArea() });
  } else if (position === "absolute" && el instanceof HTMLElement) {
    const anchor = el.offsetParent;
    sight.outer = anchor && anchor !== document.body ? (sights.get(anchor)?.inner ?? outer) : pageArea();
    sight.clipped ||= isCutAway(style.clip) || (sight.outer.right === Infinity && el.offsetLeft > FAR_RIGHT);
  }
  const clipPath = style.clipPath;
  sight.clipped ||= clipPath !== "none" && /^(inset\((50|100)%|circle\(0|polygon\((0px 0px,? ?)+\))/.test(clipPath);
  sight.inner = sight.outer;
  if (style.overflow !== "visible" && display !== "inline" && !scrollsThePage(el)) confine(el, sight);
  return sight;
}

/** Something fading in counts as seen. @param {Element} el @param {CSSStyleDeclaration} style */
function opacityOf(el, style) {
  const filter = style.filter;
  const opacity =
    Number(style.opacity) * (filter === "none" ? 1 : Number(/opacity\(([\d.]+)\)/.exec(filter)?.[1] ?? 1));
  return opacity < 1 && el.getAnimations().some(fadesIn) ? 1 : opacity;
}

/** @param {Animation} animation */
function fadesIn(animation) {
  const effect = animation.effect;
  if (animation.playState !== "running" || !(effect instanceof KeyframeEffect)) return false;
  return (
    Number(effect.getComputedTiming().endTime) <= 2000 && Number(effect.getKeyframes().at(-1)?.opacity) > MIN_OPACITY
  );
}

/** @param {string} clip */
function isCutAway(clip) {
  const [top, right, bottom, left] = (clip.match(/-?[\d.]+/g) ?? []).map(Number);
  return left !== undefined && (right - left <= 1 || bottom - top <= 1);
}

/** @param {Element} el */
export function scrollsThePage(el) {
  return (
    el === document.documentElement ||
    (el === document.body && getComputedStyle(document.documentElement).overflow === "visible")
  );
}

/** Narrows a sight to what el's overflow lets through. @param {Element} el @param {Sight} sight */
function confine(el, sight) {
  const box = el.getBoundingClientRect();
  const { overflowX, overflowY, direction } = sight.style;
  const inner = { ...sight.outer };
  const reachable = overlaps(box, sight.outer);
  if (/auto|scroll/.test(overflowX) && reachable) {
    inner.left = direction === "rtl" ? -Infinity : box.left - el.scrollLeft;
    inner.right = box.right + el.scrollWidth;
  } else if (overflowX !== "visible") {
    inner.left = Math.max(inner.left, box.left);
    inner.right = Math.min(inner.right, box.right);
  }
  if (/auto|scroll/.test(overflowY) && reachable) {
    inner.top = sight.style.flexDirection === "column-reverse" ? -Infinity : box.top - el.scrollTop;
    inner.bottom = box.bottom + el.scrollHeight;
    sight.scrolls = el.scrollHeight > el.clientHeight + 4;
  } else if (overflowY !== "visible") {
    inner.top = Math.max(inner.top, box.top);
    inner.bottom = Math.min(inner.bottom, box.bottom);
  }
  sight.inner = inner;
}

/** @returns {Area} */
function pageArea() {
  return (knownPageArea ??= measurePageArea());
}

/** @returns {Area} */
function measurePageArea() {
  const rightToLeft = getComputedStyle(document.body ?? document.documentElement).direction === "rtl";
  return { left: rightToLeft ? innerWidth - FAR_RIGHT : -scrollX, top: -scrollY, right: Infinity, bottom: Infinity };
}

/** @returns {Area} */
export function viewportArea() {
  return { left: 0, top: 0, right: innerWidth, bottom: innerHeight };
}

/** Whether two areas share more than a pixel each way. @param {Area} a @param {Area} b */
export function overlaps(a, b) {
  return (
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1
  );
}

/** @param {Node} node */
export function textBox(node) {
  let box = textBoxes.get(node);
  if (box) return box;
  measuringRange ??= new Range();
  measuringRange.selectNodeContents(node);
  textBoxes.set(node, (box = measuringRange.getBoundingClientRect()));
  return box;
}

/** The box that el takes up, or that its content does when it has none. @param {Element} el */
export function boxOf(el) {
  const box = el.getBoundingClientRect();
  if (box.width > 1 && box.height > 1) return box;
  const image = imageOfArea(el);
  if (image) return boxOfArea(el, image);
  const sight = sightOf(el);
  if (sight.display !== "contents" && sight.style.overflow !== "visible") return box;
  const root = shadowOf(el);
  return textBox(root ?? (el instanceof HTMLSlotElement ? (el.assignedNodes()[0] ?? el) : el));
}

/** Whether el is rendered, wherever and however faintly. @param {Element} el */
export function isRendered(el) {
  const sight = sightOf(el);
  return (sight.shown ??= !sight.gone && sight.style.visibility === "visible");
}

/** Whether a person could see el itself. @param {Element} el */
export function isSeen(el) {
  const sight = sightOf(el);
  return isRendered(el) && !sight.clipped && sight.opacity >= MIN_OPACITY && overlaps(boxOf(el), sight.outer);
}

/**
 * Whether a person could read a text node that is drawn in el.
 * @param {Text} text
 * @param {Element} el
 * @param {DOMRect} box
 */
export function isReadable(text, el, box = textBox(text)) {
  if (isSecretSlot(text)) return false;
  if (settings.showsHiddenText) return true;
  const sight = sightOf(el);
  return !sight.clipped && box.height >= MIN_TEXT_HEIGHT && overlaps(box, sight.inner) && isLegible(el);
}

/** Whether text drawn in el stands out from what is behind it. @param {Element} el */
export function isLegible(el) {
  const sight = sightOf(el);
  return (sight.legible ??= isRendered(el) && sight.opacity >= MIN_OPACITY && standsOut(el, sight));
}

/** @param {Element} el @param {Sight} sight */
function standsOut(el, { style, opacity }) {
  if (el instanceof SVGElement) return style.fill !== "none" || style.stroke !== "none";
  const ink = parseColour(style.webkitTextFillColor);
  const paper = paperBehind(sightOf(el));
  if (!paper) return ink[3] > 0 || nearest(el, (at) => sightOf(at).style.backgroundClip === "text") !== null;
  if (contrast(blend([ink[0], ink[1], ink[2], ink[3] * opacity], paper), paper) >= MIN_CONTRAST) return true;
  if (parseFloat(style.webkitTextStrokeWidth) > 0 || style.textShadow !== "none") return true;
  return ink[3] > MIN_OPACITY && hasBackdrop(el, ink);
}

/**
 * The colour behind an element's text, or null where it is a picture.
 * @param {Sight | undefined} sight
 * @returns {number[] | null}
 */
function paperBehind(sight) {
  if (!sight) return isDarkPage() ? [18, 18, 18, 1] : [255, 255, 255, 1];
  if (sight.paper === undefined) {
    const own = parseColour(sight.style.backgroundColor);
    const behind = own[3] === 1 ? own : paperBehind(sight.parent);
    sight.paper = behind && sight.style.backgroundImage === "none" ? blend(own, behind) : null;
  }
  return sight.paper;
}

function isDarkPage() {
  const declared =
    getComputedStyle(document.documentElement).colorScheme +
    (document.head?.querySelector("meta[name=color-scheme]")?.getAttribute("content") ?? "");
  return (
    declared.includes("dark") && (!declared.includes("light") || matchMedia("(prefers-color-scheme: dark)").matches)
  );
}

/**
 * Whether something other than its ancestors is painted behind el, such as a photograph.
 * @param {Element} el
 * @param {number[]} ink
 */
function hasBackdrop(el, ink) {
  const box = boxOf(el);
  /** @param {CSSStyleDeclaration} style */
  const paints = (style) => {
    const colour = parseColour(style.backgroundColor);
    return style.backgroundImage !== "none" || (colour[3] > 0.2 && contrast(colour, ink) >= MIN_CONTRAST);
  };
  /** @param {Element} other @returns {boolean} */
  const liesBehind = (other) => {
    const at = other.getBoundingClientRect();
    if (at.top > box.top + 2 || at.bottom < box.bottom - 2 || !overlaps(at, box) || draws(other, el)) return false;
    return (
      /^(img|video|canvas|svg|picture)$/.test(other.localName) ||
      paints(getComputedStyle(other)) ||
      [...other.children].slice(0, 8).some(liesBehind)
    );
  };
  let levels = 0;
  return (
    nearest(el, (at) => {
      if (++levels > 6) return false;
      const decorated = ["::before", "::after"]
        .map((part) => getComputedStyle(at, part))
        .some((s) => s.content !== "none" && paints(s));
      return decorated || (at !== el && at.childElementCount < 40 && [...at.children].some(liesBehind));
    }) !== null
  );
}

/** Red, green, blue and alpha of a computed colour. @param {string} colour */
export function parseColour(colour) {
  let parsed = parsedColours.get(colour);
  if (parsed) return parsed;
  if (colour.startsWith("rgb")) {
    const [red, green, blue, alpha = 1] = (colour.match(/[\d.]+/g) ?? []).map(Number);
    parsed = [red, green, blue, alpha];
  } else {
    const canvas = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(1, 1).getContext("2d"));
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
    const [red, green, blue, alpha] = canvas.getImageData(0, 0, 1, 1).data;
    parsed = [red, green, blue, alpha / 255];
  }
  parsedColours.set(colour, parsed);
  return parsed;
}

/** @param {number[]} over @param {number[]} under */
function blend(over, under) {
  const alpha = over[3];
  if (alpha === 0) return under;
  if (alpha === 1) return over;
  return [0, 1, 2].map((i) => over[i] * alpha + under[i] * (1 - alpha)).concat(1);
}

/** The WCAG contrast ratio, near enough. @param {number[]} a @param {number[]} b */
function contrast(a, b) {
  const first = lightness(a),
    second = lightness(b);
  return Math.max(first, second) / Math.min(first, second);
}

/** @param {number[]} colour */
function lightness(colour) {
  return (
    0.05 + 0.2126 * (colour[0] / 255) ** 2.2 + 0.7152 * (colour[1] / 255) ** 2.2 + 0.0722 * (colour[2] / 255) ** 2.2
  );
}

/**
 * The pieces of text that a person could read in el, one for each block.
 * @param {Element} el @param {number} limit characters after which it stops
 * @param {(el: Element) => boolean} [skip] parts to leave out
 */
export function seenPieces(el, limit, skip) {
  const pieces = [""];
  /** @param {Element} at @param {number} depth */
  const gather = (at, depth) => {
    for (const node of drawnChildren(at)) {
      if (limit <= 0) return;
      if (isText(node)) {
        const blank = !/\S/.test(node.data);
        if (!blank && !isReadable(node, at)) continue;
        pieces[pieces.length - 1] += node.data;
        if (!blank) limit -= node.data.trim().length;
      } else if (isElement(node) && !NOT_CONTENT.has(node.localName) && depth < MAX_DEPTH) {
        const { gone, display } = sightOf(node);
        if (gone) continue;
        const apart = !isInline(display) || node.localName === "br";
        if (apart) pieces.push("");
        if (!holdsItsValue(node) && !skip?.(node)) gather(node, depth + 1);
        if (apart) pieces.push("");
      }
    }
  };
  if (!holdsItsValue(el)) gather(el, 0);
  return pieces.map(squash).filter(Boolean);
}

/** @param {Element} el @param {number} limit */
export function seenText(el, limit = 300) {
  return clip(seenPieces(el, limit).join(" "), limit);
}

/** @param {string} display */
export function isInline(display) {
  return display === "inline" || display === "contents" || display === "ruby";
}

/** Whether el's children are its value or a fallback, and not text of the page. @param {Element} el */
export function holdsItsValue(el) {
  return OPAQUE_TAGS.has(el.localName);
}
