// The read-only view that sandboxed code has of the page. It names a member; only those listed here answer.

import { Refusal } from "./refs.js";
import { refuseProbe } from "./secrets.js";
import { twoFrames } from "./settle.js";
import { describe, isSecretField, MASK } from "./state.js";
import { clip, elementAt, examinedHosts, queryDeep, shadowOf, suspectedHosts } from "./tree.js";
import { wordSet } from "./words.js";

/**
 * @typedef {{kind: "data" | "missing" | "object" | "list" | "method" | "changes" | "private", data?: unknown, handle?:
 * string, items?: Member[]}} Member
 */

const READABLE = wordSet(`
  nodeType nodeName nodeValue textContent data length isConnected ownerDocument baseURI
  parentNode parentElement childNodes children childElementCount firstChild lastChild previousSibling nextSibling
  firstElementChild lastElementChild previousElementSibling nextElementSibling shadowRoot host mode assignedSlot slot
  tagName localName namespaceURI id className classList attributes dataset style innerText innerHTML outerHTML
  title lang dir hidden inert tabIndex role draggable isContentEditable contentEditable
  clientWidth clientHeight clientTop clientLeft offsetWidth offsetHeight offsetTop offsetLeft offsetParent
  scrollWidth scrollHeight scrollTop scrollLeft width height naturalWidth naturalHeight complete
  name type value defaultValue checked defaultChecked indeterminate disabled readOnly required multiple placeholder
  min max step minLength maxLength pattern accept autocomplete validationMessage form labels control htmlFor elements
  action method
  options selectedOptions selectedIndex selected index label text open dateTime alt src currentSrc rel target download
  content
  href origin protocol hostname port pathname search hash
  rows cells tHead tBodies tFoot caption rowIndex sectionRowIndex cellIndex colSpan rowSpan
  paused ended muted duration currentTime readyState URL documentURI referrer characterSet contentType compatMode
  visibilityState
  documentElement head body activeElement scrollingElement forms links images scripts location document defaultView
  innerWidth innerHeight scrollX scrollY pageXOffset pageYOffset devicePixelRatio`);

const CALLABLE = wordSet(`
  querySelector querySelectorAll getElementById getElementsByTagName getElementsByClassName getElementsByName
  matches closest contains compareDocumentPosition isSameNode hasChildNodes getRootNode assignedNodes assignedElements
  getAttribute getAttributeNames hasAttribute hasAttributes getBoundingClientRect getClientRects getBBox
  checkVisibility
  elementFromPoint hasFocus getComputedStyle getPropertyValue`);

/** Objects beyond this many are forgotten, oldest first. */
const MAX_HANDLES = 300000;
const MAX_DOM_TEXT = 4000000;

/** @type {Map<string, object>} */
const objects = new Map();
/** @type {WeakMap<object, string>} */
const handles = new WeakMap();
let lastHandle = 0;

/** @param {{world: number, object: string, member: string, arguments: any[] | null}} request @returns {Member} */
export function readDOM({ world, object, member, arguments: given }) {
  const subject = objectOf(object);
  if (member === "#ref") return { kind: "data", data: describe(subject) };
  if (member === "#text") return { kind: "data", data: summaryOf(subject) };
  if (!(member in subject)) return { kind: "missing" };
  if (!CALLABLE.has(member)) {
    const isStyle = subject instanceof CSSStyleDeclaration && typeof Reflect.get(subject, member) === "string";
    if (READABLE.has(member) || /^aria[A-Z]/.test(member) || isStyle)
      return toMember(world, readMember(subject, member));
    const inherited = Object.getPrototypeOf(subject);
    const acts =
      /^(set|remove|append|prepend|insert|replace|toggle|dispatch|add|attach|create|write)/.test(member) ||
      /^(exec|show|request|scroll|post)/.test(member) ||
      /^(click|focus|blur|submit|reset|select|before|after|open|close|assign|reload|play|pause|eval)$/.test(member);
    return {
      kind: acts && (subject === window || member in inherited || subject === location) ? "changes" : "private",
    };
  }
  if (!given) return { kind: "method" };
  try {
    return toMember(
      world,
      callMember(
        subject,
        member,
        given.map((value) => (value?.handle ? objectOf(value.handle) : value)),
      ),
    );
  } catch (error) {
    if (error instanceof Refusal) throw error;
    return { kind: "private", data: String(error) };
  }
}

/** How an object prints. @param {unknown} subject */
function summaryOf(subject) {
  if (subject instanceof Element) return clip(markupOf(subject, true), 300);
  return subject instanceof Node ? subject.nodeName : String(subject);
}

/** @param {string} handle @returns {any} */
function objectOf(handle) {
  if (handle === "window") return window;
  if (handle === "document") return document;
  if (handle === "location") return location;
  const object = objects.get(handle);
  if (!object) throw new Refusal("stale");
  return object;
}

/** Whether a field's value is kept from the sandbox. @param {unknown} el @returns {el is HTMLInputElement} */
function hidesValue(el) {
  return (
    el instanceof HTMLInputElement &&
    (isSecretField(el) || (el.type === "hidden" && /token|csrf|xsrf|secret|passw|session/i.test(el.name)))
  );
}

/** @param {string | null} text */
function masked(text) {
  return text && MASK;
}

/** @param {any} subject @param {string} member */
function readMember(subject, member) {
  if (!(subject instanceof Element || subject instanceof ShadowRoot)) return subject[member];
  if (member === "innerHTML" || member === "outerHTML") return markupOf(subject, member === "outerHTML");
  if (subject instanceof Element && member === "shadowRoot") {
    if (!shadowOf(subject) && !examinedHosts.has(subject)) suspectedHosts.add(subject);
    return shadowOf(subject);
  }
  if (hidesValue(subject) && (member === "value" || member === "defaultValue")) return masked(subject[member]);
  return Reflect.get(subject, member);
}

/**
 * Some frameworks copy what is typed into the value attribute, so markup can hold a password.
 * @param {Element | ShadowRoot} subject
 * @param {boolean} outer
 */
function markupOf(subject, outer) {
  let markup = outer && subject instanceof Element ? subject.outerHTML : subject.innerHTML;
  for (const field of [subject, ...subject.querySelectorAll("input[value]")].filter(hidesValue)) {
    markup = markup.replaceAll(field.outerHTML, () => field.outerHTML.replace(/ value="[^"]+"/, ` value="${MASK}"`));
  }
  return markup;
}

/** @param {any} subject @param {string} member @param {any[]} given */
function callMember(subject, member, given) {
  const selector = String(given[0]);
  if (/^(querySelector|matches|closest)/.test(member)) refuseProbe(selector);
  if (member === "querySelector") return subject.querySelector(selector) ?? queryDeep(subject, selector)[0] ?? null;
  if (member === "querySelectorAll") return queryDeep(subject, selector);
  if (member === "getElementById")
    return (
      subject.getElementById(selector) ?? (selector ? queryDeep(subject, "#" + CSS.escape(selector))[0] : null) ?? null
    );
  if (member === "elementFromPoint") return elementAt(Number(given[0]), Number(given[1]));
  if (member === "getAttribute" && selector.toLowerCase() === "value" && hidesValue(subject))
    return masked(subject.getAttribute("value"));
  return subject[member](...given);
}

/** @param {number} world @param {any} value @returns {Member} */
function toMember(world, value) {
  if (value === undefined) return { kind: "missing" };
  if (value === null || typeof value === "number" || typeof value === "boolean") return { kind: "data", data: value };
  if (typeof value === "string")
    return value.length > MAX_DOM_TEXT ? { kind: "private", data: "it is too long" } : { kind: "data", data: value };
  if (value === window || value === document || value === location)
    return { kind: "object", handle: value === window ? "window" : value === document ? "document" : "location" };
  if (value instanceof Attr)
    return {
      kind: "data",
      data: {
        name: value.name,
        value: value.name === "value" && hidesValue(value.ownerElement) ? masked(value.value) : value.value,
      },
    };
  if (value instanceof DOMStringMap) return { kind: "data", data: { ...value } };
  if (value instanceof DOMRectReadOnly) return { kind: "data", data: value.toJSON() };
  if (value instanceof SVGRect)
    return { kind: "data", data: { x: value.x, y: value.y, width: value.width, height: value.height } };
  if (value instanceof SVGAnimatedString) return { kind: "data", data: value.baseVal };
  if (value instanceof Node || value instanceof CSSStyleDeclaration) {
    let handle = handles.get(value);
    if (!handle) handles.set(value, (handle = `${world}.${++lastHandle}`));
    objects.set(handle, value);
    if (objects.size > MAX_HANDLES) objects.delete(objects.keys().next().value ?? "");
    return { kind: "object", handle };
  }
  return Symbol.iterator in value
    ? { kind: "list", items: Array.from(value, (item) => toMember(world, item)) }
    : { kind: "private" };
}

/** What a pointer at a point of this frame would press. @param {{x: number, y: number}} request */
export function pointedAt({ x, y }) {
  const el = elementAt(x, y);
  return el && describe(el);
}

/**
 * Scrolls once the viewport has its new size, and gives the height of the content.
 * @param {{width?: number, scroll?: number}} request
 */
export async function shiftPage({ width, scroll }) {
  if (width) await twoFrames();
  if (scroll !== undefined) scrollTo({ top: scroll, behavior: "instant" });
  return Math.round((document.body?.getBoundingClientRect().bottom ?? 0) + scrollY);
}
