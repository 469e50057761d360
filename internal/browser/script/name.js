// Accessible names, by the W3C's algorithm as Chrome applies it. Text meant for screen
// readers stays; text disguised in the colour of its background does not.

import { CELL_ROLES, CONTROL_ROLES, FIELD_ROLES, INPUT_ROLES, roleOf, shownRole, TOGGLE_ROLES } from "./role.js";
import {
  holdsItsValue,
  isInline,
  isLegible,
  isRendered,
  MIN_TEXT_HEIGHT,
  seenPieces,
  seenText,
  sightOf,
} from "./sight.js";
import { isDisabled, valueOf } from "./state.js";
import { clip, drawnChildren, isElement, isText, NOT_CONTENT, referencedBy, squash } from "./tree.js";
import { wordSet } from "./words.js";

export const NAMED_BY_CONTENT = wordSet(`button checkbox link menuitem menuitemcheckbox menuitemradio option radio
  switch tab treeitem tooltip`);
/** Parts whose text Chrome leaves out of the name of what holds them. */
const APART_FROM_NAMES = wordSet(`application article dialog grid group main menu menubar navigation tablist
  toolbar tree treegrid`);
export const MAX_NAME = 200;

/**
 * @typedef {object} Naming
 * @property {Element} subject
 * @property {Set<Element>} visited
 * @property {boolean} [referenced] inside aria-labelledby, which is not followed twice
 * @property {boolean} [hiddenToo] the referenced element is itself hidden
 */

/** The name that a snapshot prints and a locator matches. @param {Element} el @param {string} role */
export function nameOf(el, role = shownRole(el)) {
  if (role === "row" || role === "listitem") return rowName(el);
  /** @type {Naming} */
  const naming = { subject: el, visited: new Set([el]) };
  let name = squash(givenName(el, naming));
  if (!name && NAMED_BY_CONTENT.has(role)) name = squash(contentName(el, naming, 0));
  if (!name && (role === "heading" || role === "clickable" || role === "" || CELL_ROLES.has(role)))
    name = seenText(el, MAX_NAME);
  if (!name && role === "clickable") name = squash(contentName(el, naming, 0));
  if (!name && /^(alert)?dialog$/.test(role)) name = headingIn(el);
  name ||= squash(el.getAttribute("title") ?? "") || placeholderOf(el);
  if (!name && role === "iframe") name = squash(el.getAttribute("name") ?? "");
  return clip(name, MAX_NAME);
}

/** @param {Element} el */
export function placeholderOf(el) {
  return squash(el.getAttribute("placeholder") ?? el.getAttribute("aria-placeholder") ?? "");
}

/** @param {Element} el */
export function headingIn(el) {
  const heading = el.querySelector("h1,h2,h3,h4,h5,h6,[role=heading]");
  return heading ? seenText(heading, 80) : "";
}

/** A row is named by what it shows, without its buttons and fields. @param {Element} el */
export function rowName(el) {
  return clip(rowPieces(el).join(" | "), 2 * MAX_NAME) || squash(el.getAttribute("aria-label") ?? "");
}

/** @param {Element} el */
function rowPieces(el) {
  return seenPieces(el, 2 * MAX_NAME, (part) => {
    const role = roleOf(part);
    return role === "list" || role === "table" || (role !== "link" && CONTROL_ROLES.has(role));
  });
}

/**
 * The name that the author gave el, by ARIA or by HTML's own means.
 * @param {Element} el
 * @param {Naming} naming
 * @returns {string}
 */
function givenName(el, naming) {
  if (!naming.referenced && el.hasAttribute("aria-labelledby")) {
    const name = referencedBy(el, "aria-labelledby")
      .map((label) =>
        partName(
          label,
          { subject: naming.subject, visited: new Set(), referenced: true, hiddenToo: !isRendered(label) },
          0,
        ),
      )
      .join(" ");
    if (name.trim()) return name;
  }
  const label = el.getAttribute("aria-label");
  return label?.trim() ? label : nativeName(el, naming);
}

/** @param {Element} el @returns {HTMLLabelElement[]} */
export function labelsOf(el) {
  const field = /** @type {HTMLInputElement} */ (el);
  return el.localName === "form" ? [] : [...(field.labels ?? [])];
}

/** @param {Element} el @param {Naming} naming @returns {string} */
function nativeName(el, naming) {
  const labelled = labelsOf(el)
    .map((label) => partName(label, naming, 0))
    .join(" ");
  if (labelled.trim()) return labelled;
  if (el instanceof HTMLInputElement) {
    if (el.type === "image") return el.alt || el.value || el.title || "Submit";
    if (el.type === "file") return el.title || (el.multiple ? "Choose Files" : "Choose File");
    if (INPUT_ROLES[el.type] !== "button") return "";
    return el.getAttribute("value") ?? { submit: "Submit", reset: "Reset" }[el.type] ?? "";
  }
  if (el.localName === "img" || el.localName === "area") return el.getAttribute("alt") ?? "";
  if (el instanceof SVGElement) return el.querySelector(":scope > title")?.textContent ?? "";
  if (el instanceof HTMLOptionElement) return el.getAttribute("label") ?? "";
  const isCaptioned = el.localName === "fieldset" || el.localName === "figure";
  const caption =
    el instanceof HTMLTableElement
      ? el.caption
      : isCaptioned && el.querySelector(":scope > legend, :scope > figcaption");
  return caption ? seenText(caption) : "";
}

/**
 * What el adds to the name of something that holds or cites it.
 * @param {Element} el
 * @param {Naming} naming
 * @param {number} depth
 * @returns {string}
 */
function partName(el, naming, depth) {
  if (naming.visited.has(el) || NOT_CONTENT.has(el.localName) || depth > 40) return "";
  naming.visited.add(el);
  const hidden = sightOf(el).gone || (depth > 0 && el.getAttribute("aria-hidden") === "true");
  if (hidden && !naming.hiddenToo) return "";
  const role = roleOf(el);
  if (el !== naming.subject && FIELD_ROLES.has(role) && !TOGGLE_ROLES.has(role)) return ` ${valueOf(el, role) ?? ""} `;
  const given = givenName(el, naming);
  if (given.trim()) return ` ${given} `;
  if (depth > 0 && !naming.referenced && APART_FROM_NAMES.has(role)) return " ";
  const content = contentName(el, naming, depth + 1);
  return content.trim() || !role ? content : ` ${el.getAttribute("title") ?? ""} `;
}

/** @param {Element} el @param {Naming} naming @param {number} depth @returns {string} */
function contentName(el, naming, depth) {
  let name = generatedText(el, "::before");
  for (const node of holdsItsValue(el) ? [] : drawnChildren(el)) {
    if (name.length > 4 * MAX_NAME && squash(name).length > MAX_NAME) break;
    if (isText(node)) {
      if (naming.hiddenToo || !/\S/.test(node.data) || el.localName === "option" || !isDisguised(el, naming.subject))
        name += node.data;
    } else if (isElement(node)) {
      const { display, gone } = sightOf(node);
      const part = partName(node, naming, depth + 1);
      name += (isInline(display) && node.localName !== "br") || (gone && !part) ? part : ` ${part} `;
    }
  }
  return name + generatedText(el, "::after");
}

/**
 * Whether text in el is hidden from sight but not in a way that labels for screen readers are.
 * A control that has nothing else to be known by keeps its faint or zero-size label.
 * @param {Element} el @param {Element} subject
 */
function isDisguised(el, subject) {
  if (!isRendered(el)) return true;
  const sight = sightOf(el);
  if (sight.clipped || (isLegible(el) && parseFloat(sight.style.fontSize) >= MIN_TEXT_HEIGHT)) return false;
  const box = subject.getBoundingClientRect();
  const isIcon = box.width < 80 && box.height > 8 && (el.textContent ?? "").length < 40;
  return !isIcon && !isDisabled(subject);
}

/** @param {Element} el @param {string} part */
function generatedText(el, part) {
  if (el instanceof SVGElement) return "";
  const style = getComputedStyle(el, part);
  const content = style.content;
  if (
    !content.includes('"') ||
    style.display === "none" ||
    style.visibility !== "visible" ||
    content.startsWith("url(")
  )
    return "";
  const spoken = content.split(/" \/ (?=")/).at(-1) ?? "";
  const text = [...spoken.matchAll(/"((?:[^"\\]|\\.)*)"/g)]
    .map((match) => match[1])
    .join("")
    .replace(/\\([0-9a-f]{1,6}) ?|\\(.)/gi, (_, code, plain) => plain ?? String.fromCodePoint(parseInt(code, 16)))
    .replace(/\p{Private_Use}/gu, ""); // icon fonts
  return isInline(style.display) ? text : ` ${text} `;
}
