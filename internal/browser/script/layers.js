// What is drawn over what: text under an opaque box, the page under a modal dialog, and boxes fixed to the viewport.

import { isSeen, overlaps, parseColour, sightOf, sights, viewportArea } from "./sight.js";
import {
  drawnChildren,
  drawnParent,
  draws,
  elementAt,
  isElement,
  isLargePage,
  MAX_DEPTH,
  nearest,
  NOT_CONTENT,
} from "./tree.js";
/** @import { Area } from "./sight.js" */

/** @typedef {Area & {el: Element, isScreen: boolean}} Cover `isScreen` if it is fixed and fills the viewport */

const OPAQUE = 0.95;
const TOP_LAYER = 2 ** 32;

/** Valid for one call. @type {Map<Element, number | null>} */
const levels = new Map();

export function forgetLayers() {
  levels.clear();
}

/** Where el is stacked among its siblings, or null if it is drawn as a part of its parent. @param {Element} el */
function levelOf(el) {
  let level = levels.get(el);
  if (level !== undefined) return level;
  const { style } = sightOf(el);
  const isStacked = style.position !== "static" || style.transform !== "none" || style.opacity !== "1";
  if (el.matches(":modal,:popover-open")) level = TOP_LAYER;
  else if (style.zIndex !== "auto") level = Number(style.zIndex);
  else level = isStacked || style.isolation === "isolate" || style.filter !== "none" ? 0 : null;
  levels.set(el, level);
  return level;
}

/** The outermost z-index of el under an ancestor, which decides. @param {Element} el @param {Element} under */
function levelUnder(el, under) {
  let level = -0.5;
  for (let at = /** @type {Element | null} */ (el); at && at !== under; at = drawnParent(at)) {
    const own = levelOf(at);
    if (own === TOP_LAYER) return own;
    if (own !== null && (own !== 0 || level === -0.5 || sightOf(at).style.zIndex === "0")) level = own;
  }
  return level;
}

/** Whether a box is painted after something that is not inside it. @param {Element} box @param {Element} el */
export function paintsOver(box, el) {
  const around = new Set();
  for (let at = /** @type {Element | null} */ (box); at; at = drawnParent(at)) around.add(at);
  const shared = nearest(el, (at) => around.has(at));
  if (!shared || shared === box) return false;
  const over = levelUnder(box, shared),
    under = levelUnder(el, shared);
  return over === under ? Boolean(el.compareDocumentPosition(box) & Node.DOCUMENT_POSITION_FOLLOWING) : over > under;
}

/** @param {Element} el */
function fillsViewport(el) {
  const { width, height } = el.getBoundingClientRect();
  return sightOf(el).style.position === "fixed" && width >= innerWidth - 20 && height >= innerHeight - 20;
}

/** The opaque boxes out of the flow, among the elements that this call has looked at. */
export function coversMet() {
  /** @type {Cover[]} */
  const covers = [];
  for (const [el, { isPlaced, opacity, style, outer }] of sights) {
    if (!isPlaced || opacity < OPAQUE || parseColour(style.backgroundColor)[3] < OPAQUE || !isSeen(el)) continue;
    if (style.clipPath !== "none" || style.maskImage !== "none" || style.mixBlendMode !== "normal") continue;
    if (!/^(none|matrix\(1, 0, 0, 1,)/.test(style.transform) || el.getAnimations().length) continue;
    const box = el.getBoundingClientRect();
    covers.push({
      el,
      isScreen: fillsViewport(el),
      left: Math.max(box.left, outer.left),
      top: Math.max(box.top, outer.top),
      right: Math.min(box.right, outer.right),
      bottom: Math.min(box.bottom, outer.bottom),
    });
  }
  return covers;
}

/** The covers of the whole page, unless it is too large to search. */
export function allCovers() {
  /** @param {Element} el @param {number} depth */
  const meet = (el, depth) => {
    if (NOT_CONTENT.has(el.localName) || depth > MAX_DEPTH || sightOf(el).gone) return;
    for (const node of drawnChildren(el)) if (isElement(node)) meet(node, depth + 1);
  };
  if (!isLargePage()) meet(document.documentElement, 0);
  return coversMet();
}

/**
 * Whether all of a box of el's lies under a cover, and no scrolling would bring it out.
 * @param {Cover[]} covers @param {Element} el @param {DOMRect} box
 */
export function isCovered(covers, el, box) {
  return covers.some((cover) => {
    // A line's box is taller than its letters.
    const holds =
      cover.left <= box.left + 1 &&
      cover.right >= box.right - 1 &&
      cover.top <= box.top + box.height / 5 &&
      cover.bottom >= box.bottom - box.height / 5;
    if (!(holds || cover.isScreen) || !paintsOver(cover.el, el)) return false;
    if (!cover.isScreen && scrollsFrom(cover.el, el)) return false;
    const x = box.left + box.width / 2,
      y = box.top + box.height / 2;
    const hit = isLargePage() || sightOf(cover.el).style.pointerEvents === "none" ? null : elementAt(x, y);
    return !hit || draws(cover.el, hit) || !draws(el, hit);
  });
}

/** Whether scrolling moves el and not the cover. @param {Element} cover @param {Element} el */
function scrollsFrom(cover, el) {
  const page = document.scrollingElement;
  if (sightOf(cover).floats && !sightOf(el).floats && page && page.scrollHeight > innerHeight + 4) return true;
  return nearest(el, (at) => sightOf(at).scrolls && !draws(at, cover)) !== null;
}

/** The uppermost of some dialogs that keeps the page under it from being used. @param {Element[]} dialogs */
export function modalAmong(dialogs) {
  const hasBackdrop = (/** @type {Element} */ dialog) =>
    nearest(dialog, (at) => at !== document.body && fillsViewport(at) && sightOf(at).style.pointerEvents !== "none");
  return dialogs
    .filter((el) => el.matches(":modal,[aria-modal=true]") || hasBackdrop(el))
    .reduce((top, el) => (top && paintsOver(top, el) ? top : el), /** @type {Element | null} */ (null));
}

/** The elements that a style may fix to the viewport, until the document changes. @type {Element[] | null} */
let fixable = null;
const changes = new MutationObserver(() => {
  fixable = null;
  changes.disconnect();
});

/** What is fixed in view, wherever in a large document it is. */
export function fixedInView() {
  if (!fixable) {
    fixable = findFixable();
    changes.observe(document, { subtree: true, childList: true, attributeFilter: ["class", "style"] });
  }
  const viewport = viewportArea();
  return fixable.filter(
    (el) =>
      el.checkVisibility() &&
      getComputedStyle(el).position === "fixed" &&
      overlaps(el.getBoundingClientRect(), viewport),
  );
}

function findFixable() {
  const selectors = ["[style*=fixed]"];
  let isAllRead = true;
  /** @param {CSSStyleSheet | CSSGroupingRule | null} holder */
  const read = (holder) => {
    try {
      for (const rule of holder?.cssRules ?? []) {
        if (rule instanceof CSSImportRule) read(rule.styleSheet);
        else if (rule instanceof CSSGroupingRule && !(rule instanceof CSSStyleRule)) read(rule);
        else if (rule instanceof CSSStyleRule && rule.style.position === "fixed") selectors.push(rule.selectorText);
      }
    } catch {
      isAllRead = false; // a sheet from another origin
    }
  };
  for (const sheet of [...document.styleSheets, ...document.adoptedStyleSheets]) read(sheet);
  const found = [...document.querySelectorAll(`:is(${selectors.join()})`)].slice(0, 200);
  return isAllRead ? found : [...found, ...fixedAtEdges()];
}

/** Each hit test costs milliseconds on a large page, so only the usual places are tried. */
function fixedAtEdges() {
  const xs = [40, innerWidth / 2, innerWidth - 40];
  return [30, innerHeight / 2, innerHeight - 30]
    .flatMap((y) => xs.map((x) => elementAt(x, y)))
    .flatMap((hit) => nearest(hit, (at) => getComputedStyle(at).position === "fixed") ?? []);
}
