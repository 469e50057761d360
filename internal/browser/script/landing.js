// Dragging an item to just before or after another of a list.

import { elementOf } from "./refs.js";
import { isSeen, seenText } from "./sight.js";
import { describe } from "./state.js";
import { drawnParent, draws, nearest } from "./tree.js";

/** How far into an item, in percent, a drop counts as being at its edge. */
const EDGE = 15;
const ITEMS = "li,tr,[draggable=true],[role=listitem],[role=row]";

/** The latest drag's list and items, with what they said, as a framework may draw them anew. */
let planned = { list: /** @type {Element | null} */ (null), dragged: "", other: "" };

/** @param {Element} el */
function siblingsOf(el) {
  return [...(el.parentElement?.children ?? [])].filter((other) => other.localName === el.localName && isSeen(other));
}

/** The whole item that el is a part of, such as its handle or its title. @param {Element} el @param {Element} other */
function itemOf(el, other) {
  const item = nearest(el, (at) => !draws(at, other) && at.matches(ITEMS));
  const isOneOfMany = (/** @type {Element} */ at) =>
    siblingsOf(at).some((sibling) => sibling !== at && sibling.classList[0] === at.classList[0]);
  return item ?? nearest(el, (at) => !draws(at, other) && isOneOfMany(at)) ?? el;
}

/**
 * Where to let go. Lists that sort as they are hovered swap with whatever the pointer reaches, and others go by
 * its half, so the point is on the far edge of the last item that is to be passed. It is null if nothing need move.
 * @param {{ref: number, from?: number, after: boolean}} request
 */
export function landingPoint({ ref, from, after }) {
  const named = elementOf(ref),
    source = from ? elementOf(from) : document.head;
  let other = itemOf(named, source);
  const dragged = itemOf(source, named),
    items = siblingsOf(other);
  planned = { list: drawnParent(other), dragged: from ? seenText(dragged) : "", other: seenText(other) };
  const at = items.indexOf(other),
    was = items.indexOf(dragged);
  if (was >= 0 && was === at + (after ? 1 : -1)) return null;
  if (was >= 0 && was < at !== after) [other, after] = [items[at + (after ? 1 : -1)], !after];
  const [first, second] = items.map((item) => item.getBoundingClientRect());
  const isAcross = second !== undefined && Math.abs(second.top - first.top) < first.height / 2;
  const along = after !== (isAcross && second.left < first.left) ? 100 - EDGE : EDGE;
  const point = { x: isAcross ? along : 50, y: isAcross ? 50 : along, xPercent: true, yPercent: true };
  return { line: describe(other), point };
}

/** How many places after the other item the dragged one now is, or null if that cannot be told. */
export function landedAt() {
  if (!planned.list?.isConnected || !planned.dragged) return null;
  const texts = [...planned.list.children].filter(isSeen).map((item) => seenText(item));
  const isOnce = (/** @type {string} */ text) => texts.filter((said) => said === text).length === 1;
  if (!isOnce(planned.dragged) || !isOnce(planned.other)) return null;
  return texts.indexOf(planned.dragged) - texts.indexOf(planned.other);
}
