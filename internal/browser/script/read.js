// The page as Markdown, and its tables and lists as rows.

import { allCovers, isCovered } from "./layers.js";
import { isLargePage } from "./locate.js";
import { nameOf } from "./name.js";
import { documentOf } from "./parts.js";
import { meanings, resolve } from "./refs.js";
import { roleOf, TOGGLE_ROLES } from "./role.js";
import { mayHoldMore, pageScroller, rowsIn, scrollerFor, sweep } from "./scroll.js";
import { holdsItsValue, isInline, isReadable, isSeen, seenPieces, seenText, sightOf, textBox } from "./sight.js";
import { checkedState, isSecretField, isUsable, nearbyLabel, valueOf } from "./state.js";
import { columnsOf, isHeaderRow } from "./tables.js";
import {
  clip,
  drawnChildren,
  drawnParent,
  draws,
  frameOwners,
  isElement,
  isText,
  MAX_DEPTH,
  nearest,
  NOT_CONTENT,
  queryDeep,
  squash,
  suspect,
} from "./tree.js";
import { hasText, pageFacts } from "./view.js";
/** @import { Cover } from "./layers.js" */

export const MAX_READ = 4_000_000;
/** The fewest links of navigation that a page must have for a brief reading to leave them out. */
const SHORTEST_NAVIGATION = 8;
/** The longest address with a query, on the page's own site, that a brief reading gives. */
const LONGEST_QUERY = 40;

class Reader {
  /** @param {Cover[]} covers @param {boolean} isBrief */
  constructor(covers, isBrief) {
    this.covers = covers;
    this.isBrief = isBrief;
    const links = isBrief ? [...document.querySelectorAll(":is(nav,[role=navigation]) a[href]")] : [];
    const around = links.filter(isSiteNavigation);
    /** The links to leave out. @type {Set<Element>} */
    this.navigation = new Set(around.length < SHORTEST_NAVIGATION ? [] : around);
    this.folded = 0;
    this.hidden = 0;
    this.size = 0;
    this.partial = false;
  }

  /** @param {Element} el @param {number} depth @returns {string} */
  content(el, depth) {
    let text = "";
    const keepsSpace = sightOf(el).style.whiteSpace.startsWith("pre");
    for (const node of drawnChildren(el)) {
      if (this.size > MAX_READ || depth > MAX_DEPTH) {
        this.partial = true;
        return text;
      }
      if (isElement(node)) text += this.element(node, depth + 1);
      else if (!isText(node)) continue;
      else if (/\S/.test(node.data) && (!isReadable(node, el) || isCovered(this.covers, el, textBox(node))))
        this.hidden++;
      else {
        text += keepsSpace ? node.data : node.data.replace(/\s+/g, " ");
        this.size += node.length;
      }
    }
    return text;
  }

  /** @param {Element} el @param {number} depth @returns {string} */
  element(el, depth) {
    if (NOT_CONTENT.has(el.localName)) return "";
    const { gone, display } = sightOf(el);
    if (gone) {
      this.hidden += Number(hasText(el));
      return "";
    }
    suspect(el);
    const role = roleOf(el);
    const embedded = documentOf(el);
    const link = embedded && isSeen(el) ? block(`[embedded ${embedded.kind}](${clip(embedded.url, 300)})`) : "";
    if (role === "iframe") return link + (frameOwners.has(el) && isSeen(el) ? block(`\0${frameOwners.get(el)}\0`) : "");
    if (embedded) return link;
    if (role === "image" && !(el instanceof SVGElement)) return isSeen(el) && nameOf(el) ? `![${nameOf(el)}]` : "";
    if (el.matches("input,select,textarea")) return isUsable(el) ? ` [${fieldText(el, role)}] ` : "";
    if (holdsItsValue(el)) return "";
    if (el.localName === "br") return "\n";
    if (el.localName === "hr") return block("---");
    if (/^(table|grid|treegrid)$/.test(role) && !el.querySelector("table,h1,h2,h3")) return this.table(el, depth);
    const inner = this.content(el, depth),
      text = inner.trim();
    if (!text) return isInline(display) ? inner : "\n";
    if (role === "heading") return block(`${"#".repeat(Number(el.ariaLevel ?? el.localName[1]) || 2)} ${squash(text)}`);
    if (role === "link" && el instanceof HTMLAnchorElement) return this.link(el, inner);
    if (role === "listitem") return `\n${markerOf(el)}${tidy(text).replace(/\n+/g, "\n  ")}`;
    if (el.localName === "pre")
      return block(
        "```\n" +
          inner.replace(/^\n+|\s+$/g, "").replace(/^[ \t]+/gm, (indent) => "\x01".repeat(indent.length)) +
          "\n```",
      );
    if (el.localName === "blockquote") return block(tidy(text).replace(/^/gm, "> "));
    const mark = { b: "**", strong: "**", i: "*", em: "*", code: "`", del: "~~", s: "~~" }[el.localName];
    if (typeof mark === "string" && !el.closest("pre")) return around(inner, mark, mark);
    if (isInline(display)) return inner;
    return display.startsWith("inline") || display === "table-cell"
      ? ` ${text} `
      : block(role === "list" ? inner : text);
  }

  /** @param {HTMLAnchorElement} el @param {string} inner */
  link(el, inner) {
    if (this.navigation.has(el)) {
      this.folded++;
      return " ";
    }
    const url = shortURL(el);
    const isLong = this.isBrief && el.origin === location.origin && el.search && url.length > LONGEST_QUERY;
    return around(inner, "[", `](${isLong ? "…" : url})`);
  }

  /** @param {Element} el @param {number} depth */
  table(el, depth) {
    /** @type {Map<Element, string>} */
    const texts = new Map();
    const textOf = (/** @type {Element} */ cell) => {
      if (!texts.has(cell)) texts.set(cell, squash(this.content(cell, depth + 1)).replaceAll("|", "\\|"));
      return texts.get(cell) ?? "";
    };
    const all = rowsOf(el);
    const rows = all.map((row) =>
      columnsOf(row).map((place) => (place && (!place.across || isHeaderRow(row)) ? textOf(place.cell) : "")),
    );
    if (!rows.length) return "";
    // Markdown has one row of headings, which says how many columns there are.
    const firstData = all.findIndex((row) => !isHeaderRow(row));
    const headers = rows.splice(0, Math.max(firstData, 1));
    const width = [...headers, ...rows].reduce((most, cells) => Math.max(most, cells.length), 0);
    rows.unshift(Array.from({ length: width }, (_, i) => squash([...new Set(headers.map((row) => row[i]))].join(" "))));
    const lines = rows.map((cells) => `| ${cells.join(" | ")} |`);
    lines.splice(1, 0, "|" + " --- |".repeat(rows[0].length));
    return block([nameOf(el), ...lines].filter(Boolean).join("\n"));
  }
}

/** Whether a link in a navigation bar is the site's, and no part of the content or a message. @param {Element} link */
function isSiteNavigation(link) {
  const content = "main,article,form,dialog,[role=main],[role$=dialog],[role=alert],[role=status]";
  return !link.closest(content) && !link.matches("[rel~=next],[rel~=prev]");
}

/** @param {string} text */
function block(text) {
  return `\n\n${text}\n\n`;
}

/** @param {string} text @param {string} open @param {string} close */
function around(text, open, close) {
  return (/^\s/.test(text) ? " " : "") + open + squash(text) + close + (/\s$/.test(text) ? " " : "");
}

/** @param {string} text */
function tidy(text) {
  return text
    .replace(/[ \t]+\n/g, "\n")
    .replace(/\n (?=\S)/g, "\n")
    .replace(/(?<=\S) {2,}/g, " ")
    .replace(/\n{3,}/g, "\n\n")
    .trim();
}

/** @param {Element} item */
function markerOf(item) {
  const list = item.parentElement;
  return list instanceof HTMLOListElement && !list.children.item(500)
    ? `${list.start + [...list.children].indexOf(item)}. `
    : "- ";
}

/** @param {HTMLAnchorElement} link */
function shortURL(link) {
  const samePage =
    link.origin === location.origin &&
    link.pathname === location.pathname &&
    link.search === location.search &&
    link.hash;
  return clip(
    samePage ? link.hash : link.origin === location.origin ? link.pathname + link.search + link.hash : link.href,
    300,
  );
}

/** @param {Element} el @param {string} role */
function fieldText(el, role) {
  return TOGGLE_ROLES.has(role)
    ? checkedState(el) === "true"
      ? "x"
      : " "
    : role === "button"
      ? nameOf(el)
      : (valueOf(el, role) ?? "");
}

/** @param {{ref?: number, brief?: boolean}} request */
export function readMarkdown({ ref, brief }) {
  const reader = new Reader(allCovers(), Boolean(brief));
  const root = ref ? resolve(ref) : (document.body ?? document.documentElement);
  // Elsewhere a field's value is cut short, so this is how a long one is read.
  const whole = root instanceof HTMLTextAreaElement && isUsable(root) && !isSecretField(root);
  const text = whole
    ? root.value.slice(0, MAX_READ).replaceAll("\0", "")
    : tidy(reader.element(root, 0)).replaceAll("\x01", " ");
  return { ...pageFacts(), text, hidden: reader.hidden, folded: reader.folded, partial: reader.partial };
}

/** The rows of a table, without those of tables inside it. @param {Element} table */
function rowsOf(table) {
  const rows = table instanceof HTMLTableElement ? [...table.rows] : queryDeep(table, "tr,[role=row]");
  return rows.filter((row) => !sightOf(row).gone);
}

/** @param {Element} cell */
function cellText(cell) {
  const fields = cell.firstElementChild ? [...cell.querySelectorAll("input,select,textarea")].filter(isUsable) : [];
  const held = fields.map((el) => (TOGGLE_ROLES.has(roleOf(el)) ? checkedState(el) : valueOf(el, roleOf(el))));
  return [...seenPieces(cell, 10000), ...held].filter(Boolean).join(" ");
}

/** Rows gathered from a table or list, across the stops of a sweep. */
class Gathering {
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
  const gathering = new Gathering(source);
  const scroller = scrollerFor(source);
  let outcome = "end";
  if (mayHoldMore(scroller) && (draws(source, scroller) || draws(source, rowsIn(scroller)))) {
    const top = scroller.scrollTop;
    outcome = await sweep(scroller, () => (gathering.collect(scroller), gathering.rows.size > rows), limit);
    scroller.scrollTo({ top, behavior: "instant" });
  } else {
    gathering.collect(null);
  }
  const all = [...gathering.rows].sort(([a], [b]) => a - b).map(([, texts]) => texts);
  return { headers: gathering.headers, rows: all.slice(0, rows), partial: outcome !== "end" || all.length > rows };
}

/** The state of a box that selects every row does not name its column. @param {Element} cell */
function headingText(cell) {
  const text = cellText(cell);
  return /^(true|false|mixed)$/.test(text) && cell.querySelector("[type=checkbox],[role=checkbox]") ? "" : text;
}

/** The text beside a label. Where a field holds the value, that text is only its unit. @param {Element} label */
function pairedText(label) {
  const value = label.nextElementSibling;
  if (!value || value.querySelector("time,relative-time") || label.querySelector("table")) return "";
  const fields = value.querySelectorAll("input:not([type=checkbox],[type=button],[type=submit]),select,textarea");
  return [...fields].some(isUsable) ? "" : seenText(value);
}

/**
 * What an approver would check: labelled fields, and the pairs that a summary shows.
 * @param {{ref?: number}} request
 */
export function keyFields({ ref }) {
  /** @type {{name: string, value: string}[]} */
  const fields = [];
  const add = (/** @type {string} */ name, /** @type {string | null | undefined} */ value) =>
    name &&
    value &&
    fields.length < 40 &&
    fields.push({ name: clip(name.replace(/\s*:$/, ""), 60), value: clip(value, 200) });
  const subject = meanings.get(ref ?? 0)?.element.deref();
  // On a large page only what is around the control is about its action.
  const around = subject?.closest(
    isLargePage() ? "dialog,[aria-modal=true],form,tr,li,section" : "dialog,[aria-modal=true]",
  );
  const scope = around ?? (isLargePage() ? undefined : document);
  if (!scope) return fields;
  const candidates = scope.querySelectorAll(
    "input,select,textarea,output,dt,th:first-child:nth-last-child(2),td:first-child:nth-last-child(2)," +
      "[id*=total i],[class*=total i],[id*=amount i],[class*=amount i]",
  );
  for (let i = 0; i < Math.min(candidates.length, 200) && fields.length < 40; i++) {
    const el = candidates[i],
      role = roleOf(el);
    if (role === "button" || role === "searchbox" || !isUsable(el) || el.closest("nav,header,footer:not(form *),thead"))
      continue;
    if (el.matches("input,select,textarea"))
      add(
        nameOf(el) || nearbyLabel(el),
        TOGGLE_ROLES.has(role) ? (checkedState(el) === "true" ? "checked" : "") : valueOf(el, role),
      );
    else if (el.matches("dt,th,td")) add(seenText(el), pairedText(el));
    else if (!el.closest("dd,td") && !el.querySelector("input,dt,output,[id*=total i],[class*=total i]"))
      add(
        role ? nameOf(el) || "Total" : nearbyLabel(el) || "Total",
        /\d/.test(el.textContent ?? "") ? seenText(el, 80) : "",
      );
  }
  return fields;
}

/**
 * The charset in which an element's form is submitted: the first known one that the form accepts, or the page's.
 * @param {{ref?: number}} request
 */
export function formCharset({ ref }) {
  const element = meanings.get(ref ?? 0)?.element.deref();
  const owner = element && "form" in element ? element.form : element?.closest("form");
  const accepted = owner instanceof HTMLFormElement ? Element.prototype.getAttribute.call(owner, "accept-charset") : "";
  for (const label of [...(accepted ?? "").split(/[\s,]+/), (element?.ownerDocument ?? document).characterSet]) {
    try {
      const { encoding } = new TextDecoder(label);
      return encoding.startsWith("utf-16") ? "utf-8" : encoding;
    } catch {
      // The browser passes over a label that it does not know, too.
    }
  }
  return "utf-8";
}
