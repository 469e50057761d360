// A data row or a list's item as cells, so that it can be printed on one line.

import { FIELD_ROLES, TOGGLE_ROLES } from "./role.js";
import { seenText } from "./sight.js";
import { cellAround, columnsOf, isHeaderRow } from "./tables.js";
import { wordSet } from "./words.js";
/** @import { Branch } from "./walk.js" */

/** Stands in a cell for the next line under the row. */
const PART = "\0";
const MAX_PARTS = 40,
  MAX_ITEM_PARTS = 14;
const BLOCK_ROLES = wordSet(`row listitem table grid tree treegrid listbox dialog alertdialog alert iframe tablist
  tabpanel`);

/** @param {Branch[]} parts @returns {Branch[]} */
function allOf(parts) {
  return parts.flatMap((part) => [part, ...allOf(part.parts)]);
}

/** Whether a row is simple enough for one line. @param {Branch} row */
function fitsALine(row) {
  const all = allOf(row.parts);
  if (all.length > MAX_PARTS || all.some((part) => BLOCK_ROLES.has(part.role))) return false;
  const isTyped = (/** @type {Branch} */ { role }) => FIELD_ROLES.has(role) && !TOGGLE_ROLES.has(role);
  return row.role === "row" || (all.length <= MAX_ITEM_PARTS && all.filter(isTyped).length < 2);
}

/**
 * The text of each column of a row, or undefined if the row needs several lines.
 * @param {Branch} row before any of its text has been dropped
 */
export function cellTexts(row) {
  // Code reads a row by its name and the lines under it, so text that is cut from the name keeps its own.
  if (row.name.endsWith("…") || !fitsALine(row)) return undefined;
  const el = /** @type {Element} */ (row.element);
  const isRow = row.role === "row";
  const columns = isRow ? columnsOf(el) : [];
  /** @type {Map<Element | null, string>} */
  const own = new Map();
  let cell = columns.find((place) => place?.down === 0)?.cell ?? null;
  /** @type {number[]} */
  const order = [];
  for (const part of row.parts) {
    cell = (isRow && cellAround(part.element ?? /** @type {Element} */ (part.holder), el)) || cell;
    const before = own.get(cell) ?? "";
    const piece = part.role === "text" ? part.name.replaceAll(PART, "") : PART;
    const isApart = before && piece !== PART && !before.endsWith(PART);
    own.set(cell, before + (isApart ? (isRow ? " " : " | ") : "") + piece);
    order.push(columns.findIndex((place) => place?.cell === cell));
  }
  if (!columns.length) return [own.get(null) ?? ""];
  // A grid may draw its cells in another order than it has them, and its parts would then be misplaced.
  if (order.some((column, i) => column < 0 || column < order[i - 1])) return undefined;
  return columns.map((place) => {
    if (!place || (place.across && !isHeaderRow(el))) return "";
    return place.down || place.across ? seenText(place.cell) : (own.get(place.cell) ?? "");
  });
}
