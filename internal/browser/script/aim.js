// Where to point, and a guard that lets the press reach nothing but what was aimed at.

import { forgetPage } from "./api.js";
import { imageOfArea, pointsInArea } from "./imagemap.js";
import { showsAPart } from "./locate.js";
import { labelsOf } from "./name.js";
import { marksOf } from "./records.js";
import { meanings, Refusal, resolve, stillMeans } from "./refs.js";
import { isClickable, isControl, roleOf } from "./role.js";
import { expectsChange, looksBusy } from "./settle.js";
import { boxOf, isRendered, isSeen, overlaps, seenText, sightOf } from "./sight.js";
import { describe, isDisabled, isInert, isTextField, isUsable, lineFor } from "./state.js";
import {
  clip,
  drawnParent,
  draws,
  elementAt,
  focusedElement,
  frameOwners,
  isElement,
  nearest,
  queryDeep,
  shadowOf,
} from "./tree.js";
/** @import { Meaning } from "./refs.js" */

/**
 * @typedef {{x: number, y: number}} Point
 * @typedef {{x: number, y: number, xPercent?: boolean, yPercent?: boolean}} Offset
 * @typedef {object} Guard
 * @property {number} ref 0 in a frame that the press should only pass through
 * @property {DOMRect} box
 * @property {"" | "pressed" | "clicked" | "missed" | "swapped"} outcome
 * @property {number} until
 * @property {EventTarget} [focused] what the press gave the focus to, even for a moment
 */

const POINTER_EVENTS = [
  "pointerdown",
  "mousedown",
  "pointerup",
  "mouseup",
  "click",
  "auxclick",
  "dblclick",
  "contextmenu",
];
/** A guard that is never collected must not block a person who uses the window. */
const GUARD_LIFE = 10000;
/** @type {Guard | null} */
let guard = null;

/** Whether a press on hit counts as one on el. @param {Element} el @param {Element | null} hit */
function reaches(el, hit) {
  if (!hit) return false;
  if (draws(el, hit) || labelsOf(el).some((label) => draws(label, hit))) return true;
  const owner = nearest(el, (at) => isControl(at) || isClickable(at));
  if (owner && owner !== el && draws(owner, hit)) return true;
  // A field may lie under its own decoration: a placeholder, or a drawn box.
  const holder = el.matches("input,select,textarea") && drawnParent(drawnParent(el) ?? el);
  return Boolean(
    holder &&
    draws(holder, hit) &&
    !nearest(hit, (at) => !draws(at, el) && (isControl(at) || sightOf(at).style.position === "fixed")) &&
    holder.getBoundingClientRect().height < 3 * Math.max(el.getBoundingClientRect().height, 20) &&
    !isSeen(el),
  );
}

/** The box to press: el's own, an area's image, or its label's when el is hidden behind that. @param {Element} el */
export function surfaceOf(el) {
  const box = el.getBoundingClientRect();
  if (box.width > 2 && box.height > 2 && !sightOf(el).clipped && overlaps(box, sightOf(el).outer) && isRendered(el))
    return el;
  return (
    imageOfArea(el) ?? labelsOf(el).find(isSeen) ?? (el.matches("input,select,textarea") ? (drawnParent(el) ?? el) : el)
  );
}

/** Points on each fragment of el that is in the viewport, the likeliest first. @param {Element} el */
function* pointsOn(el) {
  const fragments = [...el.getClientRects()].filter((box) => box.width > 1 && box.height > 1);
  for (const box of fragments.length ? fragments.slice(0, 6) : [boxOf(el)]) {
    const left = Math.max(box.left, 0),
      top = Math.max(box.top, 0);
    const width = Math.min(box.right, innerWidth) - left,
      height = Math.min(box.bottom, innerHeight) - top;
    if (width < 1 || height < 1) continue;
    for (const [across, down] of [
      [0.5, 0.5],
      [0.15, 0.5],
      [0.85, 0.5],
      [0.5, 0.15],
      [0.5, 0.85],
      [0.03, 0.1],
    ]) {
      yield { x: left + width * across, y: top + height * down };
    }
  }
}

/** @param {Element} el @param {Offset} at @returns {Point} */
function pointAt(el, at) {
  const box = boxOf(el);
  const x = at.xPercent ? (box.width * at.x) / 100 : at.x,
    y = at.yPercent ? (box.height * at.y) / 100 : at.y;
  if (x < 0 || y < 0 || x > box.width || y > box.height) {
    throw new Refusal("outside", {
      subject: describe(el),
      detail: `${Math.round(box.width)}x${Math.round(box.height)}`,
    });
  }
  return { x: box.left + Math.min(x, box.width - 0.5), y: box.top + Math.min(y, box.height - 0.5) };
}

/**
 * Finds a point that hits el, scrolling only if there is none.
 * @param {Element} el
 * @param {Offset} [at]
 * @param {boolean} [mayScroll]
 */
export function clearPoint(el, at, mayScroll = true) {
  const surface = surfaceOf(el);
  /** @type {Element | null} */
  let cover = null;
  /** @type {(ScrollLogicalPosition | null)[]} */
  const alignments = mayScroll ? [null, "center", "end", "start"] : [null];
  for (const block of alignments) {
    if (block) {
      (sightOf(surface).display === "contents" ? (drawnParent(surface) ?? surface) : surface).scrollIntoView({
        block,
        inline: "nearest",
        behavior: "instant",
      });
      forgetPage();
    }
    let inner = null;
    for (const point of at ? [pointAt(el, at)] : el.localName === "area" ? pointsInArea(el) : pointsOn(surface)) {
      const hit = elementAt(point.x, point.y);
      if (!reaches(el, hit)) {
        if (block === "center" || !cover) cover = hit ?? cover;
        continue;
      }
      // The middle of a row may be its Delete button.
      const control = nearest(hit, (part) => part === el || part === surface || isControl(part));
      if (at || !control || control === el || control === surface || draws(control, el))
        return { ...point, scrolled: block !== null };
      inner ??= { point, control };
    }
    if (inner && queryDeep(el, "*").filter(isControl).length === 1) return { ...inner.point, scrolled: block !== null };
    if (inner) cover = inner.control;
  }
  throw coveredBy(el, cover);
}

/** @param {Element} el @param {Element | null} hit */
function coveredBy(el, hit) {
  const subject = describe(el);
  const dialogs = queryDeep(document, "dialog[open],[role=dialog],[role=alertdialog],[aria-modal=true]").filter(
    (dialog) => isSeen(dialog) && !draws(dialog, el),
  );
  const layer =
    hit && nearest(hit, (at) => /^(fixed|sticky|absolute)$/.test(sightOf(at).style.position) && !draws(at, el));
  const cover =
    dialogs.find((dialog) => draws(dialog, hit)) ??
    (layer && seenText(layer) && !dialogs.some((dialog) => draws(layer, dialog)) ? layer : dialogs.at(-1)) ??
    layer ??
    hit;
  if (isInert(el) && !dialogs.length) return new Refusal("inert", { subject });
  if (!cover || draws(cover, el)) return new Refusal("unreachable", { subject });
  const choices = queryDeep(cover, "*")
    .filter((part) => roleOf(part) === "button" && isUsable(part))
    .slice(0, 4)
    .map(describe);
  const passing =
    cover.getAnimations({ subtree: true }).length > 0 ||
    nearest(el, (at) => at.getAnimations().length > 0) ||
    looksBusy();
  const other = describe(cover);
  return new Refusal("covered", {
    subject,
    other: { ...other, name: clip(other.name, 80) },
    choices,
    detail: passing ? "passing" : "",
  });
}

/** The element of ref, if it can be used. @param {number} ref */
export function usable(ref) {
  const el = resolve(ref);
  if (!isUsable(el) && !showsAPart(el)) throw new Refusal("hidden", { subject: describe(el) });
  refuseIfDisabled(nearest(el, isControl) ?? el, el);
  if (el instanceof HTMLLabelElement && el.control) refuseIfDisabled(el.control, el);
  return el;
}

let heedsAria = true;

/** Pages often leave aria-disabled on what a person can press. @param {{heed: boolean}} request */
export function heedAria({ heed }) {
  heedsAria = heed;
}

/** @param {Element} control @param {Element} named */
export function refuseIfDisabled(control, named = control) {
  const byAria = !control.matches(":disabled");
  if (!isDisabled(control) || (byAria && !heedsAria)) return;
  const detail = expectsChange() ? "passing" : "";
  throw new Refusal(byAria ? "aria_disabled" : "disabled", { subject: describe(named), detail });
}

/** @param {{ref: number, at?: Offset, press?: boolean, stay?: boolean}} request */
export function aim({ ref, at, press, stay }) {
  const el = press ? usable(ref) : resolve(ref);
  const point = clearPoint(el, at, !stay);
  if (press) arm(ref, el);
  return point;
}

/**
 * Turns a point in a frame into one in this document, if nothing covers it there.
 * @param {Point & {frame: string, press?: boolean, check?: boolean}} request
 */
export function throughFrame({ frame, x, y, press, check }) {
  const owner = /** @type {HTMLElement | undefined} */ (
    [...frameOwners].find(([el, id]) => id === frame && el.isConnected)?.[0]
  );
  if (!owner) throw new Refusal("stale");
  for (const scrolled of [false, true]) {
    /** @type {DOMRect} */
    const box = owner.getBoundingClientRect();
    const style = getComputedStyle(owner);
    const scale = box.width / owner.offsetWidth || 1;
    /** @type {Point} */
    const point = {
      x: box.left + (owner.clientLeft + parseFloat(style.paddingLeft) + x) * scale,
      y: box.top + (owner.clientTop + parseFloat(style.paddingTop) + y) * scale,
    };
    /** @type {Element | null} */
    const hit = check ? elementAt(point.x, point.y) : owner;
    if (hit === owner) {
      if (press) arm(0, owner);
      return { ...point, scrolled };
    }
    if (scrolled) throw coveredBy(owner, hit);
    owner.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
    if (box.height > innerHeight)
      scrollBy({ top: owner.getBoundingClientRect().top + y * scale - innerHeight / 2, behavior: "instant" });
    forgetPage();
  }
  throw new Refusal("stale");
}

/** @param {number} ref @param {Element} el */
function arm(ref, el) {
  guard = { ref, box: el.getBoundingClientRect(), outcome: "", until: performance.now() + GUARD_LIFE };
  listenForPresses(); // document.open() removes listeners
}

export function listenForPresses() {
  for (const type of POINTER_EVENTS) addEventListener(type, judgePress, { capture: true });
  addEventListener("focus", noteFocus, { capture: true });
}

/** @param {Event} event */
function noteFocus(event) {
  if (guard && event.isTrusted) guard.focused ??= event.composedPath()[0];
}

/** Runs before any listener of the page's, and cancels an event bound for something else. @param {Event} event */
function judgePress(event) {
  if (
    !guard ||
    !event.isTrusted ||
    !(event instanceof MouseEvent) ||
    performance.now() > guard.until ||
    guard.outcome === "clicked"
  )
    return;
  forgetPage();
  const outermost = /** @type {Element} */ (event.composedPath()[0]);
  const hit = isElement(outermost) && shadowOf(outermost) ? elementAt(event.clientX, event.clientY) : outermost;
  const el = meanings.get(guard.ref)?.element.deref();
  const onTarget = Boolean(el && hit && isElement(hit) && reaches(el, hit));
  if (guard.outcome === "") {
    const meaning = meanings.get(guard.ref);
    guard.outcome = el && meaning && onTarget && stillMeans(el, meaning, lineFor(el)) ? "pressed" : "missed";
  } else if (guard.outcome === "pressed" && onTarget) {
    const { row, marks } = /** @type {Meaning} */ (meanings.get(guard.ref));
    if (row && marks.length && !marksOf(row).includes(marks[0])) guard.outcome = "swapped";
    else if (/click|contextmenu/.test(event.type)) guard.outcome = "clicked";
  } else if (
    guard.outcome === "pressed" &&
    hit &&
    isElement(hit) &&
    nearest(hit, (at) => isControl(at) || isClickable(at))
  ) {
    guard.outcome = "swapped";
  }
  if (guard.outcome === "missed" || guard.outcome === "swapped") {
    event.preventDefault();
    event.stopImmediatePropagation();
  }
}

/** Whether the keyboard is in a field at box, as when a press turns a placeholder into one. @param {DOMRect} box */
function hasFocusedFieldIn(box) {
  const field = focusedElement();
  if (!field || !(isTextField(field) || (field instanceof HTMLElement && field.isContentEditable))) return false;
  return overlaps(field.getBoundingClientRect(), box);
}

/** Ends the guard and says what became of the press. */
export function disarm() {
  const ended = guard;
  guard = null;
  if (!ended?.outcome) return "unseen";
  if (ended.outcome !== "swapped" && ended.outcome !== "pressed") return ended.outcome;
  // Menus open on the press, and put something else under the release.
  const el = meanings.get(ended.ref)?.element.deref();
  if (!el?.isConnected && hasFocusedFieldIn(ended.box)) return "clicked";
  if (!el) return "swapped";
  const box = el.getBoundingClientRect();
  const stayed = el.isConnected && Math.abs(box.left - ended.box.left) < 4 && Math.abs(box.top - ended.box.top) < 4;
  const opens =
    el.closest("[aria-haspopup],[aria-expanded],[role=combobox]") !== null ||
    (stayed && isTextField(el) && (focusedElement() === el || ended.focused === el));
  if (ended.outcome === "swapped") return opens ? "clicked" : "swapped";
  return stayed || opens || !el.isConnected || sightOf(el).gone ? "clicked" : "swapped";
}

/**
 * The box of an element, or of a point on it, in this frame's viewport.
 * @param {{ref: number, reveal?: boolean}} request
 */
export function measure({ ref, reveal }) {
  const el = resolve(ref);
  const { top, bottom } = boxOf(el);
  const farAway = bottom < 0 || top > innerHeight;
  if (reveal)
    el.scrollIntoView({
      block: farAway && bottom - top < innerHeight ? "center" : "nearest",
      inline: "nearest",
      behavior: "instant",
    });
  const { x, y, width, height } = boxOf(el);
  return { x, y, width, height };
}
