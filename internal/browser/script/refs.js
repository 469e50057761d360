// A ref is an element with the meaning it had when shown. It is never looked up anew.

import { headingIn, labelsOf, nameOf } from "./name.js";
import { CELL_ROLES, CONTROL_ROLES, FIELD_ROLES, roleOf } from "./role.js";
import { holdsItsValue, sightOf } from "./sight.js";
import { describe, isSecretField, isUsable, lineFor } from "./state.js";
import {
  drawnChildren,
  drawnParent,
  draws,
  isElement,
  isText,
  nearest,
  NOT_CONTENT,
  queryDeep,
  shadowOf,
} from "./tree.js";
/** @import { Line } from "./state.js" */

/**
 * @typedef {object} Meaning
 * @property {WeakRef<Element>} element
 * @property {string} role
 * @property {string} name
 * @property {Element | null} row the row or card around it
 * @property {string[]} marks what that row said
 */

/** @type {Map<number, Meaning>} */
export const meanings = new Map();
/** @type {WeakMap<Element, number>} */
export const currentRefs = new WeakMap();
/** @type {WeakMap<Node, number>} */
const keys = new WeakMap();
/** What each row says, valid for one call. @type {Map<Element, string[]>} */
export const rowMarks = new Map();
/**
 * The keys of fields that input has changed. What these hold no longer tells one row from another.
 * @type {Set<number>}
 */
const editedFields = new Set();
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

export function listenForEdits() {
  addEventListener("input", (event) => editedFields.add(keyOf(/** @type {Node} */ (event.composedPath()[0]))), {
    capture: true,
  });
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
  const row = rowAround(el, line);
  meanings.set(++lastID, {
    element: new WeakRef(el),
    role: line.role,
    name: line.name,
    row,
    marks: row ? marksOf(row) : [],
  });
  if (meanings.size > MAX_REFS) meanings.delete(meanings.keys().next().value ?? 0);
  currentRefs.set(el, lastID);
  return lastID;
}

/**
 * A row may gain text, such as an error, and still be the same row. It may lose none.
 * @param {Element} el
 * @param {Meaning} meaning
 * @param {Line} line
 */
export function stillMeans(el, { role, name, row, marks }, line) {
  if (role !== line.role || name !== line.name) return false;
  if (!row) return true;
  if (!draws(row, el)) return false;
  const now = marksOf(row);
  const said = marks.filter((mark) => !editedFields.has(Number(mark.split("\0")[1])));
  return marks.length ? said.every((mark) => now.includes(mark)) : now.every((mark) => mark.includes("\0"));
}

/** The element of a ref, whatever it has come to mean. @param {number} ref */
export function elementOf(ref) {
  const el = meanings.get(ref)?.element.deref();
  if (!el?.isConnected) throw new Refusal("stale");
  return el;
}

/** The element of a ref, if it still means what it did. @param {number} ref */
export function resolve(ref) {
  const el = elementOf(ref);
  if (sightOf(el).gone && !isUsable(el)) throw new Refusal("hidden");
  if (!stillMeans(el, /** @type {Meaning} */ (meanings.get(ref)), lineFor(el)))
    throw new Refusal("stale", { other: describe(el) });
  return el;
}

/** @param {Element} el @param {Line} line */
function rowAround(el, line) {
  if (!CONTROL_ROLES.has(line.role) && line.role !== "clickable" && line.role !== "text" && !CELL_ROLES.has(line.role))
    return null;
  const parent = drawnParent(el);
  const row = nearest(
    parent,
    (at) => /^(row|listitem|article|alertdialog)$/.test(roleOf(at)) || at.matches("[data-id],[data-key],[data-index]"),
  );
  const card = cardAround(el, row);
  return card ?? row ?? (FIELD_ROLES.has(line.role) ? null : nearest(parent, isPanel));
}

/**
 * The nearest box around el that says something and has a sibling built the same way, with the same control.
 * @param {Element} el
 * @param {Element | null} limit
 */
function cardAround(el, limit) {
  const label = (/** @type {Element} */ control) =>
    control.getAttribute("aria-label") ?? control.getAttribute("placeholder") ?? control.textContent;
  let at = drawnParent(el);
  for (let levels = 0; at && at !== limit && at !== document.body && levels < 6; levels++, at = drawnParent(at)) {
    const box = at;
    if (CELL_ROLES.has(roleOf(box))) return null;
    const twinned = [box.previousElementSibling, box.nextElementSibling].some((sibling) => {
      if (sibling?.localName !== box.localName || sibling.classList[0] !== box.classList[0]) return false;
      if (
        label(el) === "" &&
        labelsOf(el).length &&
        label(labelsOf(el)[0]) !== label(sibling.querySelector("label") ?? sibling)
      )
        return false;
      const twins = shadowOf(sibling)?.querySelectorAll(el.localName) ?? sibling.getElementsByTagName(el.localName);
      for (let i = 0; i < 12 && twins[i]; i++) if (label(twins[i]) === label(el)) return true;
      return false;
    });
    if (twinned && marksOf(box).length) return box;
  }
  return null;
}

/** What identifies a row. Buttons, clocks and messages change while it stays the same. @param {Element} row */
export function marksOf(row) {
  let marks = rowMarks.get(row);
  if (marks) return marks;
  marks = [];
  if (isPanel(row) && headingIn(row)) marks.push(headingIn(row));
  else gatherMarks(row, marks, 0);
  // A row of nothing but controls is known by the first of them.
  if (!marks.length && row.querySelectorAll("button,[role=button]").length > 1)
    marks.push(nameOf(/** @type {Element} */ (row.querySelector("button,[role=button]"))));
  if (isPanel(row) && !hasTwin(row)) marks.length = Math.min(marks.length, 1);
  for (const attribute of ["data-id", "data-key"])
    if (row.hasAttribute(attribute)) marks.push(attribute + row.getAttribute(attribute));
  rowMarks.set(row, marks);
  return marks;
}

/** Whether el is a box that is known by its heading or its first words. @param {Element} el */
export function isPanel(el) {
  return el.matches("dialog,[role$=dialog],.card,.item") && !el.matches("li,tr");
}

/** @param {Element} el */
export function hasTwin(el) {
  return [el.previousElementSibling, el.nextElementSibling].some(
    (sibling) => el.className && sibling?.className === el.className,
  );
}

/** @param {Element} el @param {string[]} marks @param {number} depth */
function gatherMarks(el, marks, depth) {
  for (const node of drawnChildren(el)) {
    if (marks.length >= 24) return;
    if (isText(node)) {
      if (/\S/.test(node.data)) marks.push(node.data.trim());
    } else if (node instanceof HTMLImageElement) {
      if (node.alt) marks.push(node.alt);
    } else if (node instanceof HTMLInputElement) {
      if (node.type === "text" && node.value && !isSecretField(node)) marks.push(`${node.value}\0${keyOf(node)}`);
    } else if (
      isElement(node) &&
      depth < 20 &&
      !NOT_CONTENT.has(node.localName) &&
      !node.localName.endsWith("time") &&
      !holdsItsValue(node)
    ) {
      const role = roleOf(node);
      const passing = /^(alert|status|list|menu|tooltip)$/.test(role) || (role !== "link" && CONTROL_ROLES.has(role));
      if (!passing && !sightOf(node).gone) gatherMarks(node, marks, depth + 1);
    }
  }
}

/**
 * Filling a field may change its own row, as a quantity does a total. If the row
 * still begins as it did, its refs keep their meaning.
 * @param {number} ref
 */
export function keepRowOf(ref) {
  const { row, marks } = meanings.get(ref) ?? {};
  if (!row?.isConnected || !marks) return;
  const now = marksOf(row);
  const kept = marks.filter((mark) => now.includes(mark));
  const lost = marks.filter((mark) => !now.includes(mark) && !editedFields.has(Number(mark.split("\0")[1])));
  if (!lost.length || lost.includes(marks[0]) || lost.some((mark) => /\p{L}{4}/u.test(mark))) return;
  for (const el of queryDeep(row, "*")) {
    const meaning = meanings.get(currentRefs.get(el) ?? 0);
    if (meaning?.row === row) meaning.marks = kept;
  }
}
