// Tables and lists as rows of text.

import { resolve } from "./refs.js";
import { roleOf, TOGGLE_ROLES } from "./role.js";
import { mayHoldMore, pageScroller, rowsIn, scrollerFor, sweep } from "./scroll.js";
import { seenPieces, sightOf } from "./sight.js";
import { checkedState, isUsable, valueOf } from "./state.js";
import { columnsOf, isHeaderRow, rowsOf } from "./tables.js";
import { drawnParent, draws, nearest, queryDeep } from "./tree.js";

/** @param {Element} cell */
function cellText(cell) {
  const fields = cell.firstElementChild ? [...cell.querySelectorAll("input,select,textarea")].filter(isUsable) : [];
  const held = fields.map((el) => (TOGGLE_ROLES.has(roleOf(el)) ? checkedState(el) : valueOf(el, roleOf(el))));
  return [...seenPieces(cell, 10000), ...held].filter(Boolean).join(" ");
}

/** Rows gathered from a table or list, across the stops of a sweep. */
class RowCollector {
  /** @param {Element} source */
  constructor(source) {
    this.source = source;
    /** @type {string[][]} */
    this.headers = [];
    /** Rows by their index or their distance from the top. @type {Map<number, string[]>} */
    this.rows = new Map();
  }

  /** @param {Element | null} scroller set when rows come and go */
  collect(scroller) {
    const tabular = rowsOf(this.source);
    const items = tabular.length ? tabular : itemsOf(this.source);
    this.headers = [];
    items.forEach((item, index) => {
      const isHeader = tabular.length > 0 && isHeaderRow(item);
      const texts = tabular.length
        ? columnsOf(item).map((place) => (place ? (isHeader ? headingText : cellText)(place.cell) : ""))
        : seenPieces(item, 10000, (part) => roleOf(part) === "button");
      if (!texts.some(Boolean)) return;
      if (isHeader) return void this.headers.push(texts);
      const offset =
        scroller &&
        Math.round(
          item.getBoundingClientRect().top -
            (scroller === pageScroller() ? 0 : scroller.getBoundingClientRect().top) +
            scroller.scrollTop,
        );
      const declared = Number(item.ariaRowIndex ?? item.ariaPosInSet ?? item.getAttribute("data-index") ?? NaN);
      const place = scroller ? (Number.isNaN(declared) ? (offset ?? index) : declared) : index;
      const known = this.rows.get(place) ?? [];
      this.rows.set(
        place,
        Array.from({ length: Math.max(texts.length, known.length) }, (_, i) => texts[i] || known[i] || ""),
      );
    });
  }
}

/** @param {Element} list */
function itemsOf(list) {
  const items = queryDeep(list, "li,[role=listitem],[role=option],[role=treeitem],article");
  const all = new Set(items);
  const own = items.filter((item) => !nearest(drawnParent(item), (at) => all.has(at)));
  return (own.length ? own : [...(rowsIn(list) ?? list).children]).filter((item) => !sightOf(item).gone);
}

/** @param {{ref: number, rows: number, limit: number}} request */
export async function extractRows({ ref, rows, limit }) {
  const source = resolve(ref);
  const collector = new RowCollector(source);
  const scroller = scrollerFor(source);
  let outcome = "end";
  if (mayHoldMore(scroller) && (draws(source, scroller) || draws(source, rowsIn(scroller)))) {
    const top = scroller.scrollTop;
    const hasEnough = () => {
      collector.collect(scroller);
      return collector.rows.size > rows;
    };
    outcome = await sweep(scroller, hasEnough, limit);
    scroller.scrollTo({ top, behavior: "instant" });
  } else {
    collector.collect(null);
  }
  const all = [...collector.rows].sort(([a], [b]) => a - b).map(([, texts]) => texts);
  return { headers: collector.headers, rows: all.slice(0, rows), partial: outcome !== "end" || all.length > rows };
}

/** The state of a box that selects every row does not name its column. @param {Element} cell */
function headingText(cell) {
  const text = cellText(cell);
  return /^(true|false|mixed)$/.test(text) && cell.querySelector("[type=checkbox],[role=checkbox]") ? "" : text;
}
