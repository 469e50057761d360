// Whether an action changed how the page looks, where it changed no text and no control.

import { isControl } from "./role.js";
import { isSeen } from "./sight.js";
import { describe } from "./state.js";
import { isElement, nearest } from "./tree.js";

const MAX_NOTED = 200,
  MAX_CANVASES = 4,
  DIGEST_SIDE = 128;
const DRAWN = /^(class|style|src|fill|stroke|d|points|transform|[cr]?[xy][12]?|r|width|height|data-(state|theme))$/;
/** Classes that follow the pointer and the keyboard, whatever the press then does. */
const PASSING = /\S*(focus|hover|ripple|press|touched|dirty|pristine|clicked)\S*/gi;

/** What each changed attribute was when the action began. @type {Map<Element, Map<string, string | null>>} */
const restyled = new Map();
/** @type {Set<Element>} */
const added = new Set();
/** Drawings that have lost a shape. @type {Set<Element>} */
const erased = new Set();
/** @type {Map<HTMLCanvasElement, number>} */
const digests = new Map();

/** A digest of a canvas's pixels, or 0 if the page may not read them. @param {HTMLCanvasElement} canvas */
function digestOf(canvas) {
  try {
    const small = new OffscreenCanvas(DIGEST_SIDE, DIGEST_SIDE);
    const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (small.getContext("2d", { willReadFrequently: true }));
    pen.imageSmoothingQuality = "high";
    pen.drawImage(canvas, 0, 0, DIGEST_SIDE, DIGEST_SIDE);
    const pixels = new Int32Array(pen.getImageData(0, 0, DIGEST_SIDE, DIGEST_SIDE).data.buffer);
    return pixels.reduce((sum, pixel) => (Math.imul(sum, 31) + pixel + (pixel >>> 24)) | 0, 1);
  } catch {
    return 0;
  }
}

/** @param {boolean} mayDraw the page has been seen to have a canvas, so that they are worth a search */
export function noteLooks(mayDraw) {
  for (const noted of [restyled, added, erased, digests]) noted.clear();
  if (!mayDraw) return;
  for (const canvas of [...document.getElementsByTagName("canvas")].filter(isSeen).slice(0, MAX_CANVASES))
    digests.set(canvas, digestOf(canvas));
}

/** @param {MutationRecord} record */
export function noteRestyling({ target, attributeName, oldValue, addedNodes, removedNodes }) {
  if (!isElement(target) || restyled.size + added.size >= MAX_NOTED) return;
  for (const node of addedNodes) if (isElement(node)) added.add(node);
  if (removedNodes.length && target instanceof SVGElement) erased.add(target);
  if (!attributeName || !DRAWN.test(attributeName)) return;
  const old = restyled.get(target) ?? new Map();
  if (!old.has(attributeName)) restyled.set(target, old.set(attributeName, oldValue));
}

/** @param {string | null} value */
function lasting(value) {
  return (value ?? "").replace(PASSING, "").split(/\s+/).filter(Boolean).sort().join(" ");
}

/** The first thing that looks different, or null. */
export function changedLook() {
  const changed = [
    ...[...digests].flatMap(([canvas, digest]) => (digestOf(canvas) === digest ? [] : canvas)),
    ...[...restyled].flatMap(([el, old]) =>
      [...old].some(([name, value]) => lasting(value) !== lasting(el.getAttribute(name))) ? el : [],
    ),
    ...[...added].filter((el) => el.matches("img,svg,svg *") && !nearest(el, isControl)),
    ...erased,
  ].find((el) => el.isConnected && isSeen(el));
  return changed ? describe(nearest(changed, isControl) ?? changed.closest("svg") ?? changed) : null;
}
