// The record that a control belongs to: its row, card or dialog, and whether that is still the same one.

import { hasCode, isFigure, kindOfNumbers, skeletonOf } from "./figures.js";
import { headingIn, labelsOf, nameOf } from "./name.js";
import { currentRefs, keyOf, meanings } from "./refs.js";
import { CELL_ROLES, CONTROL_ROLES, FIELD_ROLES, roleOf } from "./role.js";
import { holdsItsValue, sightOf } from "./sight.js";
import { isSecretField } from "./state.js";
import { cellsOf, headingOver, isLayoutRow } from "./tables.js";
import { drawnChildren, drawnParent, draws, isElement, isText, nearest, NOT_CONTENT, shadowOf } from "./tree.js";
/** @import { Line } from "./state.js" */

/**
 * @typedef {object} Record
 * @property {string[]} marks what its row said
 * @property {string[][]} beside what the rows before and after it said
 * @property {string | null} link where the row's first link led
 */

/** What each row says, valid for one call. @type {Map<Element, string[]>} */
export const rowMarks = new Map();
/**
 * The keys of fields that input has changed. What these hold no longer tells one row from another.
 * @type {Set<number>}
 */
const editedFields = new Set();
/** What last had a press or an edit. @type {WeakRef<Element> | undefined} */
let lastWorked;
/** What the last edit left in its field. @type {{key: number, value: unknown} | undefined} */
let lastEdit;

const MAX_COMPARED_ROWS = 300;

export function listenForEdits() {
  for (const type of ["input", "click"]) {
    addEventListener(
      type,
      (event) => {
        const el = /** @type {Element} */ (event.composedPath()[0]);
        if (type === "input") {
          editedFields.add(keyOf(el));
          lastEdit = { key: keyOf(el), value: Reflect.get(el, "value") };
        }
        lastWorked = new WeakRef(el);
      },
      { capture: true },
    );
  }
}

/** @param {Element | null} row @returns {Record} */
export function recordOf(row) {
  if (!row) return { marks: [], beside: [], link: null };
  const beside = neighboursOf(row).map((other) => (other && !isPanel(row) ? marksOf(other) : []));
  return { marks: marksOf(row), beside, link: linkOf(row) };
}

/** @param {Element} row */
function neighboursOf(row) {
  const siblings = [row.previousElementSibling, row.nextElementSibling];
  return siblings.map((el) => (el?.localName === row.localName ? el : null));
}

/** @param {Element} row */
function linkOf(row) {
  return isPanel(row) ? null : (row.querySelector("a[href]:not([href='#'])")?.getAttribute("href") ?? null);
}

/** A field's mark ends with its key. @param {string} mark */
export function textOf(mark) {
  return mark.split("\0")[0];
}

/** The marks of a record that row no longer has. @param {Record} record @param {Element} row */
export function lostMarks({ marks }, row) {
  const now = marksOf(row);
  return marks.filter(
    (mark) =>
      !now.includes(mark) &&
      !editedFields.has(Number(fieldOf(mark))) &&
      !now.some((other) => textOf(other) === textOf(mark)),
  );
}

/**
 * The new marks, by their keys, of the read-only fields that the page works out from the one just edited. Those
 * come after it in its row. There are none if the edit or a lost mark has gone elsewhere, as when rows are sorted.
 * @param {Element} edited @param {Element} row @param {string[]} lost
 * @returns {Map<string, string>}
 */
export function derivedMarks(edited, row, lost) {
  const holdsEdit = lastEdit?.key === keyOf(edited) && lastEdit.value === Reflect.get(edited, "value");
  const saysLost = (/** @type {Element} */ other) =>
    other !== row && lost.every((mark) => marksOf(other).some((said) => textOf(said) === textOf(mark)));
  const siblings = [...(row.parentElement?.children ?? [])].slice(0, MAX_COMPARED_ROWS);
  if (!holdsEdit || siblings.some((other) => saysLost(other) && !hasSaid(other, lost))) return new Map();
  const derived = [...row.querySelectorAll("input")].filter(
    (el) => el.readOnly && edited.compareDocumentPosition(el) & Node.DOCUMENT_POSITION_FOLLOWING,
  );
  const keys = derived.map((el) => String(keyOf(el)));
  return new Map(marksOf(row).flatMap((mark) => (keys.includes(fieldOf(mark)) ? [[fieldOf(mark), mark]] : [])));
}

/** Whether a row had those marks' texts already when it was shown. @param {Element} row @param {string[]} marks */
function hasSaid(row, marks) {
  const said = meanings.get(currentRefs.get(row.querySelector("input[readonly]") ?? row) ?? 0)?.marks.map(textOf);
  return marks.every((mark) => said?.includes(textOf(mark)));
}

/** The key of the field that a mark is the value of, or "". @param {string} mark */
export function fieldOf(mark) {
  return mark.split("\0")[1] ?? "";
}

/** @param {string} mark */
function isNumber(mark) {
  return /^[-−+]?\d+$/.test(textOf(mark));
}

/** The marks that are neither amounts nor bare numbers. @param {string[]} marks */
function wordsOf(marks) {
  return marks.map(textOf).filter((text) => !isFigure(text) && !isNumber(text));
}

/**
 * Whether row shows the record still. It may gain text, and its totals and counters may change. So may one
 * other value, such as a state, if a code or a link names the row and those beside it are as they were.
 * @param {Record} record
 * @param {Element} row
 * @param {boolean} [wasWorked] the last press or edit was in the record's row
 */
export function isSameRecord(record, row, wasWorked = draws(row, lastWorked?.deref() ?? null)) {
  const { marks } = record;
  if (!marks.length) return marksOf(row).every((mark) => mark.includes("\0"));
  const lost = lostMarks(record, row);
  if (!lost.length) return true;
  if (roleOf(row) === "alertdialog" || record.link !== linkOf(row) || hasLookalike(record, row, lost)) return false;
  const neighbours = neighboursOf(row).map((other) => (other ? wordsOf(marksOf(other)) : []));
  const kept = record.beside.map((said, i) => wordsOf(said).every((word) => neighbours[i].includes(word)));
  const isListKept = kept.every(Boolean) && record.beside.some((said) => said.length);
  const others = lost.filter((mark) => !hasOnlyCounted(record, row, mark, isListKept || wasWorked));
  if (!others.length) return true;
  const name = textOf(marks[0]);
  const isNamed = hasCode(name) || (isNumber(name) && name.length > 2) || record.link !== null;
  const [other] = others;
  return others.length === 1 && isNamed && isListKept && other !== marks[0] && !hasCode(other) && !isNumber(other);
}

/**
 * Whether another row says all that is left of the record, so that only what was lost told them apart.
 * @param {Record} record @param {Element} row @param {string[]} lost
 */
function hasLookalike({ marks, beside }, row, lost) {
  const kept = marks.filter((mark) => !lost.includes(mark)).map(textOf);
  const saysAll = (/** @type {string[]} */ said) =>
    said.length > 0 && kept.every((text) => said.some((mark) => textOf(mark) === text));
  if (beside.some(saysAll)) return true;
  if (isPanel(row) && !hasTwin(row)) return false;
  const siblings = row.parentElement?.children;
  for (let i = 0; siblings?.[i] && i < MAX_COMPARED_ROWS; i++) {
    const other = siblings[i];
    if (other !== row && other.localName === row.localName && saysAll(marksOf(other))) return true;
  }
  return false;
}

/**
 * Whether a mark that was lost is a figure that has changed.
 * @param {Record} record @param {Element} row @param {string} mark
 * @param {boolean} isLikely something else speaks for the row being the same
 */
function hasOnlyCounted({ marks }, row, mark, isLikely) {
  const text = textOf(mark);
  const successor = marksOf(row)
    .map(textOf)
    .find((now) => skeletonOf(now) === skeletonOf(text) && !marks.some((old) => textOf(old) === now));
  if (!marksOf(row).some((now) => skeletonOf(textOf(now)) === skeletonOf(text))) return false;
  const cell = successor && cellsOf(row).find((el) => el.textContent?.trim() === successor);
  const heading = cell ? headingOver(cell) : "";
  const kind = kindOfNumbers(heading || (isNumber(text) ? textOf(marks[marks.indexOf(mark) - 1] ?? "") : ""));
  if (kind === "code" || !isNumber(text)) return kind !== "code" && isFigure(text);
  return kind === "amount" || (mark !== marks[0] && text.length < 4 && isLikely);
}

/** Whether the last press or edit was in row, which may have left the page since. @param {Element} row */
export function wasWorkedIn(row) {
  return row.contains(lastWorked?.deref() ?? null);
}

/** @param {Element} el @param {Line} line */
export function rowAround(el, line) {
  if (line.role === "row" || line.role === "listitem") return el;
  if (!CONTROL_ROLES.has(line.role) && line.role !== "clickable" && line.role !== "text" && !CELL_ROLES.has(line.role))
    return null;
  const parent = drawnParent(el);
  const row = nearest(
    parent,
    (at) =>
      (/^(row|listitem|article|alertdialog)$/.test(roleOf(at)) && !isLayoutRow(at)) ||
      at.matches("[data-id],[data-key],[data-index]"),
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
    control.getAttribute("aria-label") ??
    control.getAttribute("placeholder") ??
    (control.textContent || control.getAttribute("title") || "");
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
      // A framework writes "INV-{number}" as two nodes.
      if (node.previousSibling?.nodeType !== Node.TEXT_NODE && /\S/.test(node.wholeText))
        marks.push(node.wholeText.trim());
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
