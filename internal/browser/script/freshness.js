// Whether the page is still as it was last viewed, which spares an action one walk of two.

import { controlFacts } from "./fields.js";
import { formCharset, keyFields } from "./keyfields.js";
import { watchEverywhere } from "./settle.js";
import { frameOwners } from "./tree.js";
/** @import { Offset } from "./aim.js" */
/** @import { Step } from "./locate.js" */

/** @type {{fields: Element[], print: string} | null} */
let lastView = null;

const staleness = new MutationObserver(forgetView);

function forgetView() {
  lastView = null;
  staleness.disconnect();
}

/** These change what shows, and mutate nothing. */
export function listenForChanges() {
  for (const type of [
    "transitionend",
    "animationend",
    "scroll",
    "resize",
    "pointerover",
    "focusin",
    "focusout",
    "toggle",
    "hashchange",
  ]) {
    addEventListener(type, forgetView, { capture: true, passive: true });
  }
  document.addEventListener("load", forgetView, { capture: true });
}

/** Scripts set these with no event and no mutation. @param {Element[]} fields */
function printOf(fields) {
  const held = fields.map((el) => [
    Reflect.get(el, "value"),
    Reflect.get(el, "checked"),
    Reflect.get(el, "indeterminate"),
  ]);
  return JSON.stringify([held, location.href, scrollX, scrollY]);
}

/** @param {Element[]} fields */
export function rememberView(fields) {
  lastView = { fields, print: printOf(fields) };
  watchEverywhere(staleness);
}

export function isAsViewed() {
  return lastView !== null && frameOwners.size === 0 && lastView.print === printOf(lastView.fields);
}

/** @typedef {{control?: {at?: Offset, enter?: boolean, rules: Step[][]}, keyFields: boolean}} Prefetch */

/**
 * What an action will ask next of its target, or null if it must look at the page first.
 * @param {number} ref
 * @param {Prefetch} ahead
 */
export function prefetch(ref, ahead) {
  try {
    return isAsViewed()
      ? {
          activatedControl: ahead.control && controlFacts({ ref, ...ahead.control }),
          keyFields: ahead.keyFields ? keyFields({ ref }) : null,
          charset: formCharset({ ref }),
        }
      : null;
  } catch {
    return null; // asked alone, it says why
  }
}
