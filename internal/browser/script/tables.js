// Tables: which rows are records, and which cell lies in which column.

import { rowName } from "./name.js";
import { CELL_ROLES, roleOf } from "./role.js";
import { seenText, sightOf } from "./sight.js";
import { drawnParent, nearest, queryDeep } from "./tree.js";

/**
 * A cell where it lies in one column of one row.
 * @typedef {{cell: Element, across: boolean, down: number}} Place
 * `across` if it began in a column to the left; `down` counts the rows above that it also spans.
 */

/** These are valid for one call. @type {Map<Element, (Place | undefined)[]>} */
const places = new Map();
/** @type {Map<Element, boolean>} */
const layoutRows = new Map();
/** @type {Map<Element, Element[]>} */
const headings = new Map();

const MAX_COLUMNS = 1000;
/** How many rows up a cell that spans down is looked for. */
const MAX_LOOK_BACK = 500;
const TYPED_FIELDS =
  "input:not([type=hidden],[type=checkbox],[type=radio],[type=submit],[type=button]),select,textarea";

export function forgetTables() {
  for (const known of [places, layoutRows, headings]) known.clear();
}

/** @param {Element} part */
function tableOf(part) {
  return nearest(part, (at) => at.localName === "table" || /^(table|grid|treegrid)$/.test(roleOf(at)));
}

/** The rows of a table, without those of tables inside it. @param {Element} table */
export function rowsOf(table) {
  const rows = table instanceof HTMLTableElement ? [...table.rows] : queryDeep(table, "tr,[role=row]");
  return rows.filter((row) => !sightOf(row).gone);
}

/** @param {Element} row */
export function cellsOf(row) {
  const cells = row instanceof HTMLTableRowElement ? [...row.cells] : queryDeep(row, "[role$=cell],[role$=header]");
  return cells.filter((cell) => !sightOf(cell).gone).sort((a, b) => Number(a.ariaColIndex) - Number(b.ariaColIndex));
}

/** @param {Element} row */
export function isHeaderRow(row) {
  const cells = cellsOf(row);
  return (
    cells.length > 0 &&
    (row.parentElement?.localName === "thead" || cells.every((cell) => roleOf(cell) === "columnheader"))
  );
}

/** The cells that head a table's columns, the lowest first. @param {Element | null} table */
function headingsOf(table) {
  if (!table) return [];
  let cells = headings.get(table);
  if (cells) return cells;
  const first = table instanceof HTMLTableElement ? table.rows[0] : table.querySelector("[role=row],tr");
  cells = [];
  for (let row = /** @type {Element | null} */ (first); row && cells.length < 200; row = row.nextElementSibling) {
    if (!isHeaderRow(row)) break;
    cells.unshift(...cellsOf(row));
  }
  headings.set(table, cells);
  return cells;
}

/** The heading above the cell that part is in, or "". @param {Element} part */
export function headingOver(part) {
  const cell = nearest(part, (at) => CELL_ROLES.has(roleOf(at)));
  if (!cell) return "";
  const x = cell.getBoundingClientRect().left + 1;
  const heading = headingsOf(tableOf(cell)).find((above) => {
    const { left, right } = above.getBoundingClientRect();
    return left <= x && x < right;
  });
  return heading ? seenText(heading, 60) : "";
}

/** Whether a row only places things, as those of a form do, and is no record. @param {Element} row */
export function isLayoutRow(row) {
  if (!(row instanceof HTMLTableRowElement) || row.role === "row") return false;
  let isLayout = layoutRows.get(row);
  if (isLayout === undefined) layoutRows.set(row, (isLayout = judgeRow(row)));
  return isLayout;
}

/** @param {HTMLTableRowElement} row */
function judgeRow(row) {
  const table = tableOf(row);
  if (table && !roleOf(table)) return true;
  if (headingsOf(table).length > 1 && row.cells.length > 1) return false;
  const siblings = [row.previousElementSibling, row.nextElementSibling].filter((sibling) => sibling !== null);
  const fields = fieldsOf(row);
  if (fields && siblings.some((sibling) => fieldsOf(sibling) === fields)) return false;
  if (row.querySelector("table,fieldset,h1,h2,h3,nav,[role=tablist]")) return !siblings.some((s) => isTwin(s, row));
  if (fields) return siblings.length > 0 || row.querySelector("label") !== null || !/\S/.test(row.textContent ?? "");
  return !siblings.length && !rowName(row);
}

/** The fields of a row by name, which are the same in each row of a list. @param {Element} row */
function fieldsOf(row) {
  return [...row.querySelectorAll(TYPED_FIELDS)]
    .slice(0, 8)
    .map((el) => {
      const label = /** @type {HTMLInputElement} */ (el).labels?.[0]?.textContent ?? el.ariaLabel;
      return `<${el.getAttribute("name") ?? label ?? el.getAttribute("placeholder") ?? el.id}`;
    })
    .join()
    .replace(/\d+/g, "");
}

/** Whether two rows are built alike and offer the same button. @param {Element} a @param {Element} b */
function isTwin(a, b) {
  const button = (/** @type {Element} */ row) => row.querySelector("button")?.textContent?.trim();
  return a.childElementCount === b.childElementCount && Boolean(button(a)) && button(a) === button(b);
}

/** What lies in each column of a row, with the cells that span into it. @param {Element} row */
export function columnsOf(row) {
  const unknown = [];
  let above = /** @type {Element | null} */ (row);
  while (above && !places.has(above)) {
    unknown.unshift(above);
    const before = above.previousElementSibling;
    above = before && (places.has(before) || (unknown.length < MAX_LOOK_BACK && mayHaveGap(above))) ? before : null;
  }
  let columns = (above && places.get(above)) || [];
  for (const next of unknown) places.set(next, (columns = placeCells(next, columns)));
  return columns;
}

/** Whether a row's own cells leave room for one from above. @param {Element} row */
function mayHaveGap(row) {
  if (!(row instanceof HTMLTableRowElement)) return false;
  const filled = [...row.cells].reduce((sum, cell) => sum + cell.offsetWidth + 2, 4);
  return filled < row.offsetWidth || !row.offsetWidth;
}

/** @param {Element} row @param {(Place | undefined)[]} above */
function placeCells(row, above) {
  const columns = above.map((place) =>
    place && place.down + 1 < spanOf(place.cell, "row") ? { ...place, down: place.down + 1 } : undefined,
  );
  let at = 0;
  for (const cell of cellsOf(row)) {
    while (columns[at] || at < Math.min(Number(cell.ariaColIndex) - 1, MAX_COLUMNS)) at++;
    for (let i = 0, span = spanOf(cell, "col"); i < span && at < MAX_COLUMNS; i++)
      columns[at++] = { cell, across: i > 0, down: 0 };
  }
  while (columns.length && !columns.at(-1)) columns.pop();
  return Array.from(columns);
}

/** @param {Element} cell @param {"row" | "col"} way */
function spanOf(cell, way) {
  if (cell instanceof HTMLTableCellElement) return way === "col" ? cell.colSpan : cell.rowSpan || Infinity;
  return Number(cell.getAttribute(`aria-${way}span`)) || 1;
}

/** The cell of a row that part is drawn in. @param {Element} part @param {Element} row */
export function cellAround(part, row) {
  let cell = null;
  for (let at = /** @type {Element | null} */ (part); at && at !== row; at = drawnParent(at))
    if (CELL_ROLES.has(roleOf(at))) cell = at;
  return cell;
}

/** A row's text as a snapshot prints it, with the merged cells that it shares. @param {Element} row */
export function spreadText(row) {
  return columnsOf(row)
    .map((place) => (place ? seenText(place.cell) : ""))
    .join(" ");
}
