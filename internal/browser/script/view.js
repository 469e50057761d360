// A view: the page, or a window onto a large one, as lines.

import { markCovered, markUnder } from "./covered.js";
import { nameContainers } from "./duplicates.js";
import { rememberView } from "./freshness.js";
import { allCovers, coversMet, fixedInView } from "./layers.js";
import { MAX_NAME } from "./name.js";
import { carryRefs, wasInView } from "./redraw.js";
import { keyOf, resolve } from "./refs.js";
import { mayHoldMore, pageScroller } from "./scroll.js";
import { shapesOf } from "./shapes.js";
import { describe } from "./state.js";
import { clip } from "./tree.js";
import { flatten, topLayer, Walk } from "./walk.js";

/** @import { ViewOptions } from "./walk.js" */

/** A view of more lines than this is not kept for carrying its refs. */
const MAX_CARRIED = 5000;
const VAST_BUDGET = 8000,
  VAST_SCREENS = 10,
  VAST_ELEMENTS = 2000,
  WINDOW_SCREENS = 1.5;

/** @param {Element} root @param {ViewOptions} options */
function walkFrom(root, options) {
  // A page that plainly cannot fit is not tried from its top, and is shown for as far as a person would read on.
  const isVast =
    options.budget <= VAST_BUDGET &&
    root.scrollHeight > VAST_SCREENS * innerHeight &&
    root.getElementsByTagName("*").item(VAST_ELEMENTS) !== null;
  let walk = new Walk(options, isVast);
  if (isVast) walk.floor = WINDOW_SCREENS * innerHeight;
  walk.visit(root, 0);
  if (walk.mustRestart) {
    walk = new Walk(options, true);
    walk.visit(root, 0);
  }
  if (walk.cutAbove || walk.cutBelow) {
    // These are drawn over the page, wherever in it they are.
    for (const el of [...topLayer, ...fixedInView()])
      if (root.contains(el) && !walk.floating.has(el)) walk.visit(el, 0);
  }
  walk.endText();
  return walk;
}

/** Where the page is, and how far it is scrolled. */
export function pageFacts() {
  const extent = Math.max(document.scrollingElement?.scrollHeight ?? 0, innerHeight);
  return {
    url: location.href,
    title: clip(document.title, MAX_NAME),
    width: innerWidth,
    height: innerHeight,
    scrollY: Math.round(scrollY),
    extent,
  };
}

/** Looks at the page again, in case ref's element has been drawn anew since the last view. @param {number} ref */
export function followRedrawn(ref) {
  if (wasInView(ref)) carryRefs(walkFrom(document.documentElement, { budget: VAST_BUDGET }).branches());
}

/** @param {ViewOptions} options */
export function view(options) {
  const root = options.ref ? resolve(options.ref) : document.documentElement;
  if (!root) return { ...pageFacts(), lines: [] };
  const walk = walkFrom(root, { ...options, budget: options.budget || Infinity });
  if (options.remember) rememberView(walk.fields);
  const branches = walk.branches();
  if (!options.ref && branches.length < MAX_CARRIED) carryRefs(branches);
  markCovered(branches, options.ref ? allCovers() : coversMet());
  nameContainers(branches);
  const layer = options.remember ? (markUnder(branches) ?? walk.layer) : undefined;
  let lines = flatten(walk.root.parts, 0, []);
  if (root instanceof SVGElement && options.ref) {
    const shapes = shapesOf(root);
    lines = [{ ...describe(root), depth: 0 }, ...shapes.lines];
    walk.cutBelow ||= shapes.isCut;
  }
  const { hidden, cutAbove, cutBelow, tooDeep } = walk;
  return {
    ...pageFacts(),
    lines,
    layer: layer && keyOf(layer),
    hidden,
    cutAbove,
    cutBelow,
    tooDeep,
    growing: !options.ref && mayHoldMore(pageScroller()),
  };
}
