// Keeping typed text in its field, and seeing what became of it.

import { elementOf } from "./refs.js";
import { roleOf } from "./role.js";
import { touchedElements } from "./settle.js";
import { seenText } from "./sight.js";
import { describe, heldText, isTextField, secretFields } from "./state.js";
import { draws, focusedElement, nearest } from "./tree.js";

/**
 * @typedef {object} Typing
 * @property {HTMLElement} entered
 * @property {HTMLElement} field which changes if the page puts another in its place
 * @property {DOMRect} place
 * @property {boolean} guarded keys for anything else are cancelled
 * @property {boolean} replaces the next edit takes the place of all that the field holds
 * @property {Element | null} [stray] what a cancelled key was bound for
 */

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
  typing = { entered: field, field, place: placeOf(field), guarded: true, replaces };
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
