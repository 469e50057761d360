// The page as Markdown.

import { allCovers, isCovered } from "./layers.js";
import { nameOf } from "./name.js";
import { documentOf } from "./parts.js";
import { resolve } from "./refs.js";
import { roleOf, TOGGLE_ROLES } from "./role.js";
import { holdsItsValue, isInline, isReadable, isSeen, sightOf, textBox } from "./sight.js";
import { checkedState, isSecretField, isUsable, valueOf } from "./state.js";
import { columnsOf, isHeaderRow, rowsOf } from "./tables.js";
import {
  clip,
  drawnChildren,
  frameOwners,
  hasText,
  isElement,
  isText,
  MAX_DEPTH,
  NOT_CONTENT,
  squash,
  suspect,
} from "./tree.js";
import { pageFacts } from "./view.js";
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
  if (link.origin !== location.origin) return clip(link.href, 300);
  const isSamePage = link.pathname === location.pathname && link.search === location.search && link.hash;
  return clip(isSamePage ? link.hash : link.pathname + link.search + link.hash, 300);
}

/** @param {Element} el @param {string} role */
function fieldText(el, role) {
  if (TOGGLE_ROLES.has(role)) return checkedState(el) === "true" ? "x" : " ";
  return role === "button" ? nameOf(el) : (valueOf(el, role) ?? "");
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
