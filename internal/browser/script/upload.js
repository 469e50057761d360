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
