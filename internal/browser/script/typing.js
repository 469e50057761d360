// Keeping typed text in its field, and seeing what became of it.

import { forgetPage } from "./api.js";
import { elementOf } from "./refs.js";
import { isEditor, roleOf } from "./role.js";
import { nextFrame, nextTask, touchedElements, twoFrames } from "./settle.js";
import { seenText } from "./sight.js";
import { describe, heldText, isTextField, secretFields } from "./state.js";
import { draws, focusedElement, nearest, queryDeep } from "./tree.js";

/**
 * @typedef {object} Typing
 * @property {HTMLElement} entered
 * @property {HTMLElement} field which changes if the page puts another in its place
 * @property {DOMRect} place
 * @property {boolean} guarded keys for anything else are cancelled
 * @property {boolean} replaces the next edit takes the place of all that the field holds
 * @property {Element | null} [stray] what a cancelled key was bound for
 * @property {number} cancelled how many characters were
 * @property {Set<Element>} others the editors that the page had beside the entered one
 * @property {Element | null} holder the form or dialog around the entered one
 */

/** How long an editor has to put the caret in a new block, in milliseconds. */
const CARET_TIMEOUT = 2000;
/** How far above or below a block the one that follows from it may be, in pixels. */
const BLOCK_GAP = 150;

/** The latest. @type {Typing | null} */
let typing = null;

/** An element's box on the page, whatever that is scrolled to. @param {Element} el */
export function placeOf(el) {
  const { x, y, width, height } = el.getBoundingClientRect();
  return new DOMRect(x + scrollX, y + scrollY, width, height);
}

/** Whether el is a text field that stands where another did. @param {Element | null} el @param {DOMRect} place */
export function isTextFieldAt(el, place) {
  if (!el || !isTextField(el) || !el.checkVisibility({ visibilityProperty: true })) return false;
  const own = placeOf(el);
  const across = Math.min(own.right, place.right) - Math.max(own.left, place.left),
    down = Math.min(own.bottom, place.bottom) - Math.max(own.top, place.top);
  return across > Math.min(own.width, place.width) / 3 && down > Math.min(own.height, place.height) / 3;
}

/** @param {HTMLElement} field @param {boolean} replaces */
export function beginTyping(field, replaces) {
  const others = new Set(isEditor(field) ? allEditors().filter((el) => el !== field) : []);
  const holder = holderOf(field);
  typing = { entered: field, field, place: placeOf(field), guarded: true, replaces, cancelled: 0, others, holder };
  for (const type of ["keydown", "keypress", "beforeinput"]) addEventListener(type, judgeKey, { capture: true });
}

export function endTyping() {
  if (typing) typing.guarded = false;
}

/** Cancels a key that the page has sent elsewhere by moving the focus. @param {Event} event */
function judgeKey(event) {
  if (!typing?.guarded || !event.isTrusted) return;
  const focused = focusedElement();
  if (!draws(typing.field, focused)) {
    if (!isTextFieldAt(focused, typing.place)) {
      typing.stray ??= focused;
      if (!(event instanceof KeyboardEvent) || event.key.length === 1) typing.cancelled++;
      event.preventDefault();
      event.stopImmediatePropagation();
      return;
    }
    if (secretFields.has(typing.field)) secretFields.add(/** @type {Element} */ (focused));
    typing.field = /** @type {HTMLElement} */ (focused);
  }
  if (event instanceof KeyboardEvent && (event.key === "Tab" || event.key === "Enter")) typing.guarded = false;
  // A page that rewrites a value on focus loses the selection with it.
  if (event.type === "beforeinput" && typing.replaces && isTextField(typing.field)) typing.field.select();
  if (event.type !== "keypress") typing.replaces &&= event instanceof KeyboardEvent && event.key.length === 1;
}

/** How many characters of the latest typing were kept from going elsewhere. */
export function cancelledKeys() {
  return typing?.cancelled ?? 0;
}

function allEditors() {
  return queryDeep(document, "[contenteditable]").filter(isEditor);
}

/** @param {Element} el */
function holderOf(el) {
  return nearest(el, (at) => at.localName === "form" || /dialog/.test(roleOf(at)));
}

/** Whether el is a block that the editor has made for the text to go on in. @param {Typing} was @param {Element} el */
function isNextBlock({ others, holder, place }, el) {
  if (!isEditor(el) || others.has(el) || holderOf(el) !== holder) return false;
  const { left, right, top, bottom } = placeOf(el);
  const gap = Math.max(top - place.bottom, place.top - bottom);
  return left < place.right && right > place.left && gap < BLOCK_GAP;
}

/**
 * Waits for an editor to have the caret after a key. It may be in a new block, if the key has replaced the old
 * one or was Enter. Answers "same", "moved", "free" if Enter or Tab has let the keys go anywhere, or "lost".
 * @param {{pause: boolean}} request pause gives the page time to redraw first
 */
export async function followCaret({ pause }) {
  const now = /** @type {Typing} */ (typing);
  await (pause ? twoFrames() : nextTask());
  for (const deadline = performance.now() + CARET_TIMEOUT; performance.now() < deadline; await nextFrame()) {
    forgetPage();
    const focused = /** @type {HTMLElement} */ (focusedElement() ?? document.body);
    const stays = draws(now.field, focused) || isTextFieldAt(focused, now.place);
    const moves = !stays && (!now.guarded || !now.field.checkVisibility()) && isNextBlock(now, focused);
    if (moves) {
      if (secretFields.has(now.field)) secretFields.add(focused);
      now.field = focused;
    }
    if (stays || moves) {
      now.guarded = true;
      if (now.field.checkVisibility()) now.place = placeOf(now.field);
      return moves ? "moved" : "same";
    }
    if (focused !== document.body && now.field.checkVisibility()) break;
  }
  return now.guarded ? "lost" : "free";
}

/** The text of the entered editor and of the blocks made since, and the block that was typed into last. */
export function readBlocks() {
  const { others, field } = /** @type {Typing} */ (typing);
  const blocks = allEditors().filter((el) => !others.has(el) && el.checkVisibility());
  return { held: blocks.map(heldText).join("\n"), line: field.isConnected ? describe(field) : undefined };
}

/** The field that the page put in place of el while it was typed into, if that still shows. @param {Element} el */
export function successorOf(el) {
  return typing?.entered === el && typing.field !== el && typing.field.checkVisibility() ? typing.field : null;
}

/** @param {string} text */
const essence = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "");

/**
 * What became of text that its field does not hold: where the keyboard went, and whether the page shows it, as a
 * terminal or a list of tags does.
 * @param {{ref: number, text: string}} request
 */
export function traceText({ ref, text }) {
  const field = elementOf(ref);
  const complains = (/** @type {Element} */ el) =>
    roleOf(el) === "alert" || /error|invalid|warn|danger/i.test(el.getAttribute("class") ?? "");
  const changed = touchedElements().filter((el) => !draws(field, el));
  const shown = changed
    .filter((el) => !changed.some((outer) => outer !== el && draws(outer, el)) && !nearest(el, complains))
    .map((el) => seenText(el, 20000));
  const sought = essence(text);
  return {
    stray: typing?.stray && typing.stray !== document.body ? describe(typing.stray) : undefined,
    echoed: sought !== "" && field.ariaInvalid !== "true" && essence(shown.join("") + heldText(field)).includes(sought),
    alone: changed.some((el) => essence(seenText(el, 2 * text.length + 10)) === sought),
  };
}
