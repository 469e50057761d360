// What a part of a page is to a reader: navigation, a mere wrapper, or a document of its own.

import { CELL_ROLES } from "./role.js";
import { headingOver } from "./tables.js";
/** @import { Branch } from "./walk.js" */

/**
 * Whether el is in what a site puts around each of its pages.
 * @param {Element} el @param {string} role @param {boolean} isInside
 */
export function isAside(el, role, isInside) {
  if (/^(main|dialog|alertdialog|alert|status)$/.test(role)) return false;
  const isFooter = el.localName === "footer" && !el.closest("article,aside,main,section,[role=main]");
  if (!isFooter && !/^(navigation|banner|contentinfo|search)$/.test(role)) return isInside;
  if (role === "search" && el.closest("main,[role=main]")) return isInside;
  return !el.parentElement?.closest("form,dialog,[role$=dialog]");
}

/**
 * Whether a branch only wraps what is in it.
 * @param {Branch} branch @param {Branch[]} said its texts @param {Branch[]} rest its other parts
 */
export function addsNothing({ role, name, ref, states, element }, said, rest) {
  const el = /** @type {Element} */ (element);
  if (role === "table" && !ref && !name) return !rest.some((part) => part.role === "row");
  if (said.length || el.getAttribute("draggable") === "true") return false;
  if (role === "listitem") return !ref;
  if (role === "clickable") return rest.length > 0;
  // An empty cell under a heading may be where a value is entered.
  if (CELL_ROLES.has(role)) return rest.length > 0 || (!name && !states && !headingOver(el));
  return !ref && !name && role !== "row" && rest.length === 1 && rest[0].role === role;
}

/** The document that an embed or an object shows, which has no text that can be read. @param {Element} el */
export function documentOf(el) {
  if (!(el instanceof HTMLEmbedElement || el instanceof HTMLObjectElement || el instanceof HTMLIFrameElement))
    return null;
  const url = el instanceof HTMLObjectElement ? el.data : el.src;
  const isPDF = /pdf/i.test(el.getAttribute("type") ?? "") || /^[^?#]*\.pdf($|[?#])|^data:application\/pdf/i.test(url);
  if (!url || (!isPDF && el instanceof HTMLIFrameElement)) return null;
  return { kind: isPDF ? "pdf" : "document", url: url.startsWith("data:") ? "data:" : url };
}
