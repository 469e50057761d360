// A ref is a control with the meaning it had when shown. It never comes to mean another record.

import { withoutCount } from "./figures.js";
import { derivedMarks, fieldOf, isSameRecord, lostMarks, recordOf, rowAround } from "./records.js";
import { CELL_ROLES } from "./role.js";
import { sightOf } from "./sight.js";
import { describe, isUsable, lineFor } from "./state.js";
import { draws, queryDeep } from "./tree.js";
import { followRedrawn } from "./view.js";
/** @import { Record } from "./records.js" */
/** @import { Line } from "./state.js" */

/**
 * @typedef {object} Control
 * @property {WeakRef<Element>} element
 * @property {string} role
 * @property {string} name
 * @property {string} stem the name without its count
 * @property {Element | null} row the row or card around it
 * @typedef {Control & Record} Meaning
 */

/** @type {Map<number, Meaning>} */
export const meanings = new Map();
/** @type {WeakMap<Element, number>} */
export const currentRefs = new WeakMap();
/** @type {WeakMap<Node, number>} */
export const keys = new WeakMap();
let lastID = 0;

/** Refs beyond this many are forgotten, oldest first, and are then stale. */
const MAX_REFS = 200000;

/** Thrown to refuse a call. The daemon words it. */
export class Refusal {
  /**
   * @param {string} code
   * @param {{subject?: Line, other?: Line, choices?: Line[], texts?: string[], detail?: string}} [facts]
   */
  constructor(code, facts) {
    Object.assign(this, { code }, facts);
  }
}

/** @param {Node} node */
export function keyOf(node) {
  let key = keys.get(node);
  if (!key) keys.set(node, (key = ++lastID));
  return key;
}

/** @param {Element} el @param {Line} line */
export function refFor(el, line) {
  const known = currentRefs.get(el);
  const meaning = known && meanings.get(known);
  if (meaning && stillMeans(el, meaning, line)) return known;
  const { role, name } = line;
  const row = rowAround(el, line);
  const ref = ++lastID; // reading the record gives out keys, which count on from here
  meanings.set(ref, { element: new WeakRef(el), role, name, stem: withoutCount(el, name), row, ...recordOf(row) });
  if (meanings.size > MAX_REFS) meanings.delete(meanings.keys().next().value ?? 0);
  currentRefs.set(el, ref);
  return ref;
}

/**
 * @param {Element} el
 * @param {Meaning} meaning
 * @param {Line} line
 */
export function stillMeans(el, meaning, line) {
  const { row, role } = meaning;
  // A row is known by its marks, and a cell by its row.
  const isPlace = row !== null && meaning.marks.length > 0 && (row === el || CELL_ROLES.has(role));
  if (role !== line.role) return false;
  if (!isPlace && meaning.name !== line.name && meaning.stem !== withoutCount(el, line.name)) return false;
  if (!row) return true;
  if (!draws(row, el) || !isSameRecord(meaning, row)) return false;
  forget(meaning, lostMarks(meaning, row));
  return true;
}

/** What changes while a record stays does not identify it. @param {Meaning} meaning @param {string[]} lost */
function forget(meaning, lost) {
  if (lost.length && lost.length < meaning.marks.length)
    meaning.marks = meaning.marks.filter((mark) => !lost.includes(mark));
}

/** The element of a ref, even if it has left the page. @param {number} ref */
export function storedElement(ref) {
  return meanings.get(ref)?.element.deref();
}

/** The element of a ref, whatever it has come to mean. @param {number} ref */
export function elementOf(ref) {
  const el = storedElement(ref);
  if (!el?.isConnected) throw new Refusal("stale");
  return el;
}

/** The element of a ref, if it still means what it did. @param {number} ref */
export function resolve(ref) {
  if (!storedElement(ref)?.isConnected) followRedrawn(ref);
  const el = elementOf(ref);
  if (sightOf(el).gone && !isUsable(el)) throw new Refusal("hidden");
  if (!stillMeans(el, /** @type {Meaning} */ (meanings.get(ref)), lineFor(el)))
    throw new Refusal("stale", { other: describe(el) });
  return el;
}

/**
 * Filling a field may change its own row, as a quantity does a total. If the row
 * still begins as it did, or only read-only fields have followed the edit, its refs keep their meaning.
 * @param {number} ref
 */
export function keepRowOf(ref) {
  const filled = meanings.get(ref);
  if (!filled?.row?.isConnected) return;
  const { row, marks } = filled;
  const lost = lostMarks(filled, row);
  const edited = filled.element.deref();
  if (!lost.length || !edited) return;
  const derived = derivedMarks(edited, row, lost);
  const others = lost.filter((mark) => !derived.has(fieldOf(mark)));
  if (others.includes(marks[0]) || others.some((mark) => /\p{L}{4}/u.test(mark))) return;
  for (const el of [row, ...queryDeep(row, "*")]) {
    const meaning = meanings.get(currentRefs.get(el) ?? 0);
    if (meaning?.row !== row) continue;
    meaning.marks = meaning.marks.map((mark) => derived.get(fieldOf(mark)) ?? mark);
    forget(meaning, others);
  }
}
