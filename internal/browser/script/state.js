// The value and state of a control, and the line that describes an element.

import { labelsOf, nameOf, rowName } from "./name.js";
import { hasTwin, isPanel } from "./records.js";
import { keyOf, meanings, refFor } from "./refs.js";
import {
  CONTROL_ROLES,
  FIELD_ROLES,
  INPUT_ROLES,
  isControl,
  isEditor,
  roleOf,
  shownRole,
  TOGGLE_ROLES,
} from "./role.js";
import { isInline, isReadable, isRendered, isSeen, overlaps, seenPieces, seenText, sightOf } from "./sight.js";
import { isLayoutRow } from "./tables.js";
import { clip, drawnParent, frameOwners, isElement, isText, nearest, squash } from "./tree.js";
/** @import { Area } from "./sight.js" */

/**
 * One line of a view.
 * @typedef {object} Line
 * @property {string} role
 * @property {string} name
 * @property {number} [key] the same for as long as the element is
 * @property {number} [ref] the same for as long as its meaning is
 * @property {string} [value]
 * @property {string[]} [states]
 * @property {string[]} [options]
 * @property {string} [near] the text beside a control that has no name
 * @property {string} [row] the row or card around it
 * @property {string} [rowRole]
 * @property {boolean} [layout] that row is no record, and only places it
 * @property {string} [within] what tells it from a control of the same name
 * @property {string[]} [cells] a row's text by column, with a zero for each line under it
 * @property {boolean} [aside] in the site's navigation, header or footer
 * @property {boolean} [under] under a modal dialog
 * @property {boolean} [covered] under something opaque
 * @property {string} [url]
 * @property {string} [frame]
 * @property {number} [depth]
 * @property {number} [place] -1 above the viewport, 1 below it
 * @property {boolean} [floats]
 * @property {boolean} [behind] shut off while a dialog or a list is open
 */

export const MASK = "••••••";
const MAX_VALUE = 500;
const MAX_OPTIONS = 12;
/** Fields that have held a secret. A "show password" button does not make them readable. @type {WeakSet<Element>} */
export const secretFields = new WeakSet();

/** @param {Element} el */
export function isSecretField(el) {
  if (
    el instanceof HTMLInputElement &&
    (el.type === "password" || /password|one-time-code|cc-number|cc-csc/.test(el.autocomplete))
  )
    secretFields.add(el);
  return secretFields.has(el);
}

/** @param {Element} el @returns {el is HTMLInputElement | HTMLTextAreaElement} */
export function isTextField(el) {
  return (
    el instanceof HTMLTextAreaElement ||
    (el instanceof HTMLInputElement &&
      /^(textbox|searchbox|spinbutton|slider)$/.test(INPUT_ROLES[el.type] ?? "textbox"))
  );
}

/** Everything that a field holds, unmasked. @param {Element} el */
export function heldText(el) {
  if (isTextField(el)) return el.value;
  /** @param {Node} node @returns {string} */
  const read = (node) => {
    if (isText(node)) return node.data;
    if (
      !isElement(node) ||
      sightOf(node).gone ||
      node.matches("[aria-hidden=true],[contenteditable=false][class*=laceholder]")
    )
      return "";
    if (node.localName === "br") return node.nextSibling ? "\n" : "";
    const text = [...node.childNodes].map(read).join("");
    return isInline(sightOf(node).display) ? text : `\0${text || "\u200b"}\0`;
  };
  return read(el)
    .replace(/^\0+|\0+$/g, "")
    .replace(/\0+/g, "\n")
    .replace(/[\u200b\ufeff]/g, "")
    .replace(/\u00a0/g, " ");
}

/** @param {Element} el @param {string} role @returns {string | undefined} */
export function valueOf(el, role) {
  if (el instanceof HTMLSelectElement) return [...el.selectedOptions].map((option) => squash(option.label)).join(", ");
  if (el instanceof HTMLInputElement && el.type === "file")
    return [...(el.files ?? [])].map((file) => file.name).join(", ");
  if (isTextField(el) || isEditor(el)) {
    const text = heldText(el);
    return text && isSecretField(el) ? MASK : clip(text, MAX_VALUE);
  }
  if (el instanceof HTMLProgressElement || el instanceof HTMLMeterElement) return String(el.value);
  if (/^(slider|spinbutton|progressbar|meter)$/.test(role))
    return el.getAttribute("aria-valuetext") ?? el.getAttribute("aria-valuenow") ?? undefined;
  if (!/^(combobox|textbox|searchbox)$/.test(role)) return undefined;
  return clip(seenPieces(el, MAX_VALUE, isOptionList).join(" "), MAX_VALUE);
}

/** @param {Element} el */
export function isOptionList(el) {
  return /^(listbox|menu|option|menuitem)$/.test(roleOf(el));
}

/** @param {Element} el */
export function isDisabled(el) {
  return el.matches(":disabled") || el.closest("[aria-disabled=true]") !== null;
}

/** Whether the page has shut el off from the pointer and the keyboard. @param {Element} el */
export function isInert(el) {
  // A modal dialog is live wherever it is.
  return nearest(el, (at) => at.hasAttribute("inert") || at.localName === "dialog")?.hasAttribute("inert") ?? false;
}

/** The state that only a class tells of, on el or on the item that it fills. @param {Element} el */
function markedState(el) {
  const item = el.parentElement?.localName === "li" && !el.previousElementSibling ? el.parentElement : null;
  const classes = `${el.getAttribute("class") ?? ""} ${item?.getAttribute("class") ?? ""}`;
  if (/(^|\s|(?<!not?)[-_])selected(\s|$)/i.test(classes)) return "selected";
  return /(^|\s|is-|--)(active|current)(\s|$)/i.test(classes) ? "active" : "";
}

/** @param {Element} el */
export function isReadOnly(el) {
  return (isTextField(el) && el.readOnly) || el.getAttribute("aria-readonly") === "true";
}

/** "true", "false" or "mixed"; null if el is not something that is ticked. @param {Element} el */
export function checkedState(el) {
  if (el instanceof HTMLInputElement && (el.type === "checkbox" || el.type === "radio"))
    return el.indeterminate ? "mixed" : String(el.checked);
  return (
    el.getAttribute("aria-checked") ??
    el.getAttribute("aria-pressed") ??
    (TOGGLE_ROLES.has(roleOf(el)) ? "false" : null)
  );
}

/** @param {Element} el @param {string} role */
function statesOf(el, role) {
  const states = [];
  if (el instanceof HTMLInputElement && /^(password|date|time|month|week|datetime-local|color|file)$/.test(el.type))
    states.push(el.type);
  const checked = checkedState(el);
  if (checked === "mixed") states.push("mixed");
  if (checked === "true") states.push(TOGGLE_ROLES.has(role) ? "checked" : "pressed");
  if (checked === null && el.classList.contains("checked") && /link|option|menuitem|clickable/.test(role))
    states.push("checked");
  if (el.ariaSelected === "true") states.push("selected");
  const expanded = el.localName === "summary" ? String(el.parentElement?.hasAttribute("open")) : el.ariaExpanded;
  if (expanded === "true") states.push("expanded");
  if (expanded === "false" && role !== "combobox") states.push("collapsed");
  if (el.ariaCurrent && el.ariaCurrent !== "false") states.push("current");
  const mayBeMarked = checked === null && el.ariaSelected === null && !states.includes("current");
  if (mayBeMarked && /^(link|button|tab|option|menuitem|treeitem|clickable|row|listitem|(grid)?cell)$/.test(role)) {
    const marked = markedState(el);
    if (marked) states.push(marked);
  }
  if (el.ariaSort === "ascending" || el.ariaSort === "descending") states.push(el.ariaSort);
  if (FIELD_ROLES.has(role)) {
    if (el.hasAttribute("required") || el.ariaRequired === "true") states.push("required");
    if (isReadOnly(el)) states.push("readonly");
    if (el.ariaInvalid === "true" || el.matches(":user-invalid")) states.push("invalid");
  }
  if (el.ariaBusy === "true") states.push("busy");
  if (CONTROL_ROLES.has(role) && isDisabled(el)) states.push("disabled");
  if ((CONTROL_ROLES.has(role) || role === "clickable") && sightOf(el).inert && isInert(el)) states.push("inert");
  return states;
}

/**
 * Whether a person could use a control. A native field is often made invisible
 * behind a drawn one, and is then used through its label or its own empty box.
 * @param {Element} el
 */
export function isUsable(el) {
  if (el.ariaHidden === "true" && el.getAttribute("tabindex") === "-1" && !isSeen(el)) return false;
  if (isSeen(el)) return true;
  if (el instanceof HTMLOptionElement)
    return el.closest("select") !== null && isSeen(/** @type {Element} */ (el.closest("select")));
  if (!el.matches("input,select,textarea")) return false;
  if (!isTextField(el) && !(el instanceof HTMLSelectElement) && labelsOf(el).some(isSeen)) return true;
  const holder = isRendered(el) && el.getBoundingClientRect().height > 0 && drawnParent(el);
  return Boolean(
    holder && isSeen(holder) && overlaps(holder.getBoundingClientRect(), grown(el.getBoundingClientRect())),
  );
}

/** @param {Area} area @returns {Area} */
function grown({ left, top, right, bottom }) {
  return { left: left - 2, top: top - 2, right: right + 2, bottom: bottom + 2 };
}

/** @param {Element} el @param {string} role @param {string} name @returns {Line} */
export function lineFor(el, role = shownRole(el), name = nameOf(el, role)) {
  /** @type {Line} */
  const line = { role: role || "text", name, key: keyOf(el), value: valueOf(el, role), frame: frameOwners.get(el) };
  const states = statesOf(el, role);
  if (states.length) line.states = states;
  if (el instanceof HTMLSelectElement && el.length <= MAX_OPTIONS)
    line.options = optionLabels(el).filter((label) => label !== line.value);
  if (!name && (CONTROL_ROLES.has(role) || /^(clickable|image)$/.test(role)))
    line.near = titleOf(el, role) || hintFor(el, role);
  return line;
}

/** @param {HTMLSelectElement} select */
export function optionLabels(select) {
  return [...select.options]
    .filter((option) => !option.hidden && !option.matches(":disabled"))
    .map((option) => clip(squash(option.label), 80));
}

/** The tooltip of an icon, which may be on a part of it or on its wrapper. @param {Element} el @param {string} role */
export function titleOf(el, role) {
  if (FIELD_ROLES.has(role)) return "";
  const wrapper = el.parentElement?.childElementCount === 1 ? [el.parentElement] : [];
  for (const part of [el, ...[...el.querySelectorAll("*")].slice(0, 6), ...wrapper]) {
    for (const { name, value } of part.attributes) {
      const isTitle = /^(title|alt|aria-label|data-([a-z]+-)*(title|tooltip(-content)?|tip(py-content)?))$/.test(name);
      if (isTitle && /\p{L}/u.test(value)) return clip(squash(value), 60);
    }
    if (part.localName === "title") return clip(squash(part.textContent ?? ""), 60);
  }
  return "";
}

/**
 * What tells a nameless control apart: the text just before a field, the name of an icon, or a drawn shape.
 * @param {Element} el
 * @param {string} role
 */
export function hintFor(el, role) {
  if (FIELD_ROLES.has(role)) return nearbyLabel(el) || clip(el.getAttribute("name") ?? "", 40);
  const classes = [el, ...el.querySelectorAll("svg,i,span,use")]
    .slice(0, 4)
    .map((part) => part.getAttribute("class") ?? "")
    .join(" ");
  const icon = /(?:^|\s)(?:\w*icons?|fa|bi|mdi|lucide)-([\w-]+)/.exec(classes)?.[1];
  const shape =
    el instanceof SVGGeometryElement ? `${el.getAttribute("fill") ?? ""} ${el.localName}`.trim() : undefined;
  return clip(
    el.getAttribute("data-testid") ??
      icon ??
      shape ??
      el.getAttribute("id") ??
      (role === "clickable" ? el.classList[0] : "") ??
      "",
    40,
  );
}

/** @param {Element} el */
function holdsField(el) {
  return (
    el.querySelector("input:not([type=hidden]),select,textarea") !== null ||
    [...el.querySelectorAll("[role=combobox],[role=listbox],[role=menu][aria-expanded]")].some(isSeen)
  );
}

/** The short text that a person would take for a field's label. @param {Element} el */
export function nearbyLabel(el) {
  const after = TOGGLE_ROLES.has(roleOf(el));
  let at = /** @type {Element | null} */ (el);
  for (let levels = 0; at && levels < 3; levels++, at = drawnParent(at)) {
    for (
      let node = after ? at.nextSibling : at.previousSibling;
      node;
      node = after ? node.nextSibling : node.previousSibling
    ) {
      if (isElement(node) && (isControl(node) || holdsField(node)) && isSeen(node)) return "";
      const text = labelText(node);
      if (text) return text.length <= 60 ? text : "";
    }
  }
  return "";
}

/** @param {Node} node */
function labelText(node) {
  const parent = drawnParent(node);
  if (isElement(node)) return seenText(node, 61);
  return isText(node) && parent && isReadable(node, parent) ? squash(node.data) : "";
}

/** A line for el that can be acted on, with the row that tells it from its like. @param {Element} el */
export function describe(el) {
  const line = lineFor(el);
  line.ref = refFor(el, line);
  if (!line.name && !isControl(el)) line.near ||= seenText(el, 40);
  const record = meanings.get(line.ref)?.row;
  const isNamed = record && record !== el && (!isPanel(record) || hasTwin(record));
  // A locator can still be scoped by a row that only places its control.
  const row = isNamed ? record : (el.parentElement?.closest("tr") ?? null);
  if (row && (isNamed || isLayoutRow(row))) {
    line.row = clip(rowName(row), 100);
    line.rowRole = /^(row|listitem)$/.test(roleOf(row)) ? roleOf(row) : "";
    line.layout = !isNamed;
  }
  return line;
}
