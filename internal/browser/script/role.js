// Roles, as Chrome's accessibility tree gives them, without the cost of building it.

import { askPage } from "./settle.js";
import { sightOf } from "./sight.js";
import { drawnParent, isBlank, nearest, shadowOf } from "./tree.js";
import { wordSet } from "./words.js";

export const CONTROL_ROLES = wordSet(`button checkbox combobox link listbox menuitem menuitemcheckbox
  menuitemradio option radio searchbox slider spinbutton switch tab textbox
  treeitem`);
export const FIELD_ROLES = wordSet(`checkbox combobox listbox radio searchbox slider spinbutton switch textbox`);
export const TOGGLE_ROLES = wordSet("checkbox radio switch menuitemcheckbox menuitemradio");
export const CELL_ROLES = wordSet("cell gridcell columnheader rowheader");
const OTHER_ROLES = wordSet(`alert alertdialog application article banner complementary contentinfo
  dialog figure form grid group heading image list listitem log main menu
  menubar meter navigation progressbar radiogroup region row search status
  table tablist tabpanel toolbar tooltip tree treegrid`);

/** @type {Record<string, string | undefined>} */
const TAG_ROLES = Object.setPrototypeOf(
  {
    article: "article",
    aside: "complementary",
    button: "button",
    canvas: "canvas",
    details: "group",
    dialog: "dialog",
    fieldset: "group",
    figure: "figure",
    form: "form",
    frame: "iframe",
    h1: "heading",
    h2: "heading",
    h3: "heading",
    h4: "heading",
    h5: "heading",
    h6: "heading",
    iframe: "iframe",
    img: "image",
    li: "listitem",
    main: "main",
    menu: "list",
    meter: "meter",
    nav: "navigation",
    ol: "list",
    option: "option",
    output: "status",
    progress: "progressbar",
    search: "search",
    summary: "button",
    table: "table",
    td: "cell",
    textarea: "textbox",
    tr: "row",
    ul: "list",
  },
  null,
);

/** @type {Record<string, string | undefined>} */
export const INPUT_ROLES = {
  button: "button",
  checkbox: "checkbox",
  file: "button",
  hidden: "",
  image: "button",
  number: "spinbutton",
  radio: "radio",
  range: "slider",
  reset: "button",
  search: "searchbox",
  submit: "button",
};

const MAX_BARE_PARTS = 8;
/** An svg this wide and high is a surface to point at, and no icon. */
const MIN_DRAWING = 64;

/** Valid for one call. @type {Map<Element, string>} */
const roles = new Map();

/** The role of el, or "" if it has none worth showing. @param {Element} el @returns {string} */
export function roleOf(el) {
  let role = roles.get(el);
  if (role === undefined) roles.set(el, (role = declaredRole(el)));
  return role;
}

/** @param {Element} el */
function declaredRole(el) {
  const declared = el.getAttribute("role");
  for (const word of declared ? declared.toLowerCase().split(/\s+/) : []) {
    const role = word === "img" ? "image" : word;
    if (CONTROL_ROLES.has(role) || OTHER_ROLES.has(role) || CELL_ROLES.has(role)) return role;
    if (role === "none" || role === "presentation") {
      const native = nativeRole(el);
      return CONTROL_ROLES.has(native) || native === "iframe" ? native : "";
    }
  }
  return nativeRole(el);
}

/** @param {Element} el */
function nativeRole(el) {
  if (el instanceof HTMLInputElement) {
    const role = INPUT_ROLES[el.type] ?? "textbox";
    return el.list && /textbox|searchbox|spinbutton/.test(role) ? "combobox" : role;
  }
  if (el instanceof HTMLSelectElement) return el.multiple || el.size > 1 ? "listbox" : "combobox";
  if (isEditor(el)) return "textbox";
  switch (el.localName) {
    case "a":
    case "area":
      return el.hasAttribute("href") || el.hasAttribute("xlink:href") ? "link" : "";
    case "th":
      return el.getAttribute("scope") === "row" || el.parentElement?.querySelector(":scope > td")
        ? "rowheader"
        : "columnheader";
    case "section":
      return el.hasAttribute("aria-label") || el.hasAttribute("aria-labelledby") ? "region" : "";
    case "header":
    case "footer":
      return el.closest("article,aside,main,nav,section") ? "" : el.localName === "header" ? "banner" : "contentinfo";
    case "svg":
      if (el.hasAttribute("aria-label") || el.firstElementChild?.localName === "title") return "image";
      return el.ariaHidden !== "true" &&
        Math.min(el.clientWidth, el.clientHeight) >= MIN_DRAWING &&
        !nearest(drawnParent(el), isControl)
        ? "canvas"
        : "";
    default:
      return TAG_ROLES[el.localName] ?? "";
  }
}

/**
 * Whether el is the root of a rich text editor.
 * @param {Element} el
 * @returns {el is HTMLElement & {contentEditable: "true"}}
 */
export function isEditor(el) {
  if (!el.hasAttribute("contenteditable") && el.localName !== "body") return false;
  return (
    el instanceof HTMLElement &&
    el.isContentEditable &&
    (el.localName === "body" || !el.parentElement?.isContentEditable)
  );
}

/** What the page's scripts listen on for a press, as the shim tells it. @type {WeakSet<EventTarget>} */
export const listeners = new WeakSet();
/** Whether the shim has been asked during this call. */
let knowsListeners = false;

export function forgetRoles() {
  roles.clear();
  knowsListeners = false;
}

/** Whether el has no role but takes a click or a drag. @param {Element} el */
export function isClickable(el) {
  return looksClickable(el) || isBareControl(el);
}

/**
 * Whether el takes input with no sign in its style: an icon that only has a listener, or a slider's
 * handle that only takes the focus. What holds much more than that is listening for its parts.
 * @param {Element} el
 */
function isBareControl(el) {
  if (!knowsListeners) {
    knowsListeners = true;
    askPage("pressable");
  }
  if (!listeners.has(el) && !(el.getAttribute("tabindex") === "0" && isBlank(el))) return false;
  if (
    el === document.body ||
    el === document.documentElement ||
    el.localName === "label" ||
    el.getElementsByTagName("*").item(MAX_BARE_PARTS)
  )
    return false;
  return (
    !nearest(el, isControl) &&
    !shadowOf(el) &&
    ![...el.querySelectorAll("*")].some((part) => roleOf(part) && roleOf(part) !== "image")
  );
}

/** Whether el's markup or cursor invites a click or a drag. @param {Element} el */
export function looksClickable(el) {
  if (el === document.body || el === document.documentElement) return false;
  if (el instanceof HTMLLabelElement && el.control) return false;
  if (el.hasAttribute("onclick") || el.getAttribute("draggable") === "true") return true;
  const { style, display } = sightOf(el);
  const cursor = style.cursor;
  if (display === "contents" || !/^(pointer|grab|move)$/.test(cursor)) return false;
  const parent = drawnParent(el);
  return !parent || sightOf(parent).style.cursor !== cursor;
}

/** The role that a snapshot prints for el. @param {Element} el */
export function shownRole(el) {
  return roleOf(el) || (isClickable(el) ? "clickable" : sightOf(el).scrolls ? "scrollable" : "");
}

/** @param {Element} el */
export function isControl(el) {
  return CONTROL_ROLES.has(roleOf(el));
}

/** A selector for every element that could have role. @param {string} role */
export function selectorFor(role) {
  if (role === "clickable" || role === "scrollable") return "*";
  /** @type {Record<string, string | undefined>} */
  const special = {
    link: "a,area",
    button: "input",
    checkbox: "input",
    radio: "input",
    slider: "input",
    spinbutton: "input",
    searchbox: "input",
    textbox: "input,[contenteditable],body",
    combobox: "input,select",
    listbox: "select",
    columnheader: "th",
    rowheader: "th",
    region: "section",
    banner: "header",
    contentinfo: "footer",
    image: "svg,[role~=img]",
    canvas: "svg",
  };
  const tags = Object.keys(TAG_ROLES).filter((tag) => TAG_ROLES[tag] === role);
  return [...tags, special[role] ?? [], `[role~="${CSS.escape(role)}" i]`].flat().join(",");
}
