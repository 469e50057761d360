// File inputs, which pages mostly hide behind a control of their own.

import { elementOf, Refusal } from "./refs.js";
import { describe, isDisabled } from "./state.js";
import { queryDeep } from "./tree.js";

/** The file input that ref is, labels or alone holds. @param {number} ref */
export function fileInput(ref) {
  const el = elementOf(ref);
  const named = [el, el.closest("label")?.control].find((part) => part?.matches("input[type=file]"));
  const inside = named ? [named] : queryDeep(el, "input[type=file]");
  return inside.length === 1 ? /** @type {HTMLInputElement} */ (inside[0]) : null;
}

/** @param {{ref: number, count: number}} request */
export function takesFiles({ ref, count }) {
  const input = fileInput(ref);
  if (input && isDisabled(input)) throw new Refusal("disabled", { subject: describe(input) });
  if (input && count > 1 && !input.multiple)
    throw new Refusal("one_file", { detail: "the field takes one file, so none was attached" });
  return input !== null;
}

/** The latest dragover of a drop that belay is making. @type {Event | null} */
let draggedOver = null;

/** @param {Event} event */
function noteDragOver(event) {
  draggedOver = event;
}

/** A drop that the page leaves alone would make Chrome open the file. @param {Event} event */
function keepDropInPage(event) {
  for (const target of event.composedPath()) {
    const keep = () => (event.cancelBubble || target === window) && event.preventDefault();
    target.addEventListener("drop", keep, { once: true });
  }
}

/**
 * Begins to watch a drop, unless ref is a button or a link, which is no zone whatever the page around it accepts.
 * @param {{ref: number}} request
 */
export function watchDrop({ ref }) {
  draggedOver = null;
  addEventListener("dragover", noteDragOver, { capture: true });
  addEventListener("drop", keepDropInPage, { capture: true, once: true });
  return !elementOf(ref).closest("button,a[href],input");
}

/** Whether the page has said that it would take the drop. */
export function acceptsDrop() {
  return Boolean(draggedOver?.defaultPrevented);
}
