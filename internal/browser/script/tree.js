// The page as it is drawn: one tree through shadow roots and slots.

import { isSeen, textBox } from "./sight.js";
import { wordSet } from "./words.js";

/** Closed shadow roots by host. Chrome hands them to this world alone. @type {WeakMap<Element, ShadowRoot>} */
const closedRoots = new WeakMap();
/** Elements already shown to Chrome as possible hosts. @type {WeakSet<Element>} */
export let examinedHosts = new WeakSet();
/** Possible hosts met since Chrome was last asked. @type {Set<Element>} */
export const suspectedHosts = new Set();
/** Whether the page's scripts have made a closed root, so that any element may hide one. */
let makesClosedRoots = false;
/** The hosts of the shadow roots met so far. @type {Set<Element>} */
export const usedShadowHosts = new Set();
/** The id of the frame that each iframe holds. @type {Map<Element, string>} */
export const frameOwners = new Map();

const PLAIN_HOSTS = wordSet(`article aside blockquote body div footer h1 h2 h3 h4 h5 h6 header main nav p
  section span`);
export const NOT_CONTENT = wordSet(`script style template noscript head meta link title datalist defs desc
  metadata`);
/** Deeper nesting than this is cut, and marked. */
export const MAX_DEPTH = 600;
const MAX_SUSPECTS = 4000;
// A global of the DOM is slow to look up, and these are wanted for every node.
const { ELEMENT_NODE, TEXT_NODE } = Node;

/** @param {Node} node @returns {node is Element} */
export function isElement(node) {
  return node.nodeType === ELEMENT_NODE;
}

/** @param {Node} node @returns {node is Text} */
export function isText(node) {
  return node.nodeType === TEXT_NODE;
}

/** @param {Element} el */
export function shadowOf(el) {
  const root = el.shadowRoot ?? closedRoots.get(el) ?? null;
  if (root) usedShadowHosts.add(el);
  return root;
}

/** The shadow roots met so far. */
export function knownShadowRoots() {
  return [...usedShadowHosts].flatMap((host) => shadowOf(host) ?? []);
}

/**
 * Notes el if it may host a closed root. Asking Chrome costs about 30 µs an element, so
 * unless scripts make such roots only those that markup is likely to declare one on are noted.
 * @param {Element} el
 */
export function suspect(el) {
  const custom = el.localName.includes("-");
  if (!custom && !PLAIN_HOSTS.has(el.localName)) return;
  if (examinedHosts.has(el) || shadowOf(el) || suspectedHosts.size >= MAX_SUSPECTS) return;
  if (
    custom ||
    makesClosedRoots ||
    !hasMoreElementsThan(150) ||
    el.firstElementChild?.hasAttribute("slot") ||
    (isBlank(el) && el.getBoundingClientRect().height > 0)
  ) {
    suspectedHosts.add(el);
  }
}

/** Costs no more on a huge page than on one of that size. @param {number} count */
export function hasMoreElementsThan(count) {
  return document.getElementsByTagName("*").item(count) !== null;
}

export function isLargePage() {
  return hasMoreElementsThan(3000);
}

/** @param {Element} el */
export function isBlank(el) {
  return !el.firstElementChild && !/\S/.test(el.textContent ?? "");
}

/** Whether el holds any text, shown or not. @param {Element} el */
export function hasText(el) {
  const walker = document.createTreeWalker(el, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode());) {
    if (/\S/.test(node.nodeValue ?? "") && !NOT_CONTENT.has(node.parentElement?.localName ?? "")) return true;
  }
  return false;
}

/** The page has made a closed root, so every element is a suspect again. */
export function expectClosedRoots() {
  makesClosedRoots = true;
  examinedHosts = new WeakSet();
}

export function takeSuspects() {
  const hosts = [...suspectedHosts];
  for (const host of hosts) examinedHosts.add(host);
  suspectedHosts.clear();
  return hosts;
}

/** The nodes drawn inside el. @param {Element} el @returns {Iterable<Node>} */
export function drawnChildren(el) {
  const root = shadowOf(el);
  if (root) return root.childNodes;
  if (el instanceof HTMLSlotElement) {
    const assigned = el.assignedNodes();
    if (assigned.length) return assigned;
  }
  if (el instanceof HTMLDetailsElement && !el.open) return el.querySelectorAll(":scope > summary:first-of-type");
  const children = [];
  // Quicker than iterating childNodes.
  for (let node = el.firstChild; node; node = node.nextSibling) children.push(node);
  return children;
}

/** Whether el draws its own children, as they are. @param {Element} el */
export function drawsOwnChildren(el) {
  return !shadowOf(el) && el.localName !== "slot" && el.localName !== "details";
}

/** The element that node is drawn inside. @param {Node} node @returns {Element | null} */
export function drawnParent(node) {
  const parent = node.parentNode;
  if (!parent) return null;
  if (!isElement(parent)) return parent instanceof ShadowRoot ? parent.host : null;
  const root = shadowOf(parent);
  if (!root) return parent;
  const slotted = /** @type {Element | Text} */ (node);
  return (
    slotted.assignedSlot ??
    [...root.querySelectorAll("slot")].find((slot) => slot.assignedNodes().includes(node)) ??
    parent
  );
}

/**
 * The nearest of el and those it is drawn inside that passes test.
 * @param {Element | null} el
 * @param {(el: Element) => unknown} test
 */
export function nearest(el, test) {
  while (el && !test(el)) el = drawnParent(el);
  return el;
}

/** @param {Element} outer @param {Element | null} inner */
export function draws(outer, inner) {
  return nearest(inner, (el) => el === outer) !== null;
}

/**
 * The elements under scope that match selector, through every shadow root.
 * @param {Element | Document} scope @param {string} selector
 */
export function queryDeep(scope, selector) {
  /** @type {Set<Element>} */
  const found = new Set();
  /** @type {(Element | Document | ShadowRoot)[]} */
  const roots = [scope];
  for (const root of roots) {
    for (const el of root.querySelectorAll(selector)) found.add(el);
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT);
    for (let node = /** @type {Node | null} */ (root); node; node = walker.nextNode()) {
      if (!isElement(node)) continue;
      const shadow = shadowOf(node);
      if (shadow) roots.push(shadow);
      else if (makesClosedRoots || node.localName.includes("-")) suspect(node);
      if (node.localName !== "slot" || scope === document) continue;
      for (const assigned of /** @type {HTMLSlotElement} */ (node).assignedElements?.() ?? []) {
        if (scope.contains(assigned)) continue;
        if (assigned.matches(selector)) found.add(assigned);
        roots.push(assigned);
      }
    }
  }
  return [...found];
}

/** The element that has the keyboard. */
export function focusedElement() {
  let el = document.activeElement;
  for (let inner; el && (inner = shadowOf(el)?.activeElement);) el = inner;
  return el;
}

/** The innermost element that a pointer at x, y would hit. @param {number} x @param {number} y */
export function elementAt(x, y) {
  let el = document.elementFromPoint(x, y);
  while (el) {
    const root = shadowOf(el);
    const inner = root?.elementFromPoint(x, y);
    if (!root || !inner) break;
    // Slotted text answers with its host, though the pointer is over what draws the slot.
    if (inner === el) return slotAt(root, x, y) ?? el;
    if (!root.contains(inner)) break;
    el = inner;
  }
  return el;
}

/** @param {ShadowRoot} root @param {number} x @param {number} y */
function slotAt(root, x, y) {
  return [...root.querySelectorAll("slot")].find((slot) =>
    slot.assignedNodes().some((node) => {
      const box = isText(node) && textBox(node);
      return box && x >= box.left && x <= box.right && y >= box.top && y <= box.bottom;
    }),
  );
}

/** The elements that an attribute such as aria-labelledby names. @param {Element} el @param {string} attribute */
export function referencedBy(el, attribute) {
  const root = /** @type {Document | ShadowRoot} */ (el.getRootNode());
  return (el.getAttribute(attribute) ?? "").split(/\s+/).flatMap((id) => (id && root.getElementById?.(id)) || []);
}

/** @param {string} text */
export function squash(text) {
  return text
    .replace(/[\u200b\u00ad\ufeff]/g, "")
    .replace(/\s+/g, " ")
    .trim();
}

/** Shortens text, never between the halves of a character. @param {string} text @param {number} limit */
export function clip(text, limit) {
  return text.length <= limit ? text : text.slice(0, limit).replace(/[\ud800-\udbff]$/, "") + "…";
}

/** @param {ShadowRoot} root */
export function adoptRoot(root) {
  closedRoots.set(root.host, root);
}

/** @param {Element} owner @param {string} frame */
export function adoptFrame(owner, frame) {
  for (const known of frameOwners.keys()) if (!known.isConnected) frameOwners.delete(known);
  frameOwners.set(owner, frame);
}

export function seenFrames() {
  return [...frameOwners].filter(([owner]) => owner.isConnected && isSeen(owner)).map(([, frame]) => frame);
}

/** The box of the element that holds a frame, unless that has gone. @param {{frame: string}} request */
export function frameBoxes({ frame }) {
  return [...frameOwners]
    .filter(([owner, id]) => id === frame && owner.isConnected)
    .map(([owner]) => owner.getBoundingClientRect().toJSON());
}

/**
 * Gives properties a second name that no form's field can take. The bundler renames
 * every use of them in these modules, on every kind of object.
 * @param {string[]} names @param {string} suffix
 */
export function defineAliases(names, suffix) {
  for (const name of names) {
    Object.defineProperty(Object.prototype, name + suffix, {
      get() {
        return this[name];
      },
      set(value) {
        this[name] = value;
      },
    });
    for (const { prototype } of [Node, Element]) {
      const own = Object.getOwnPropertyDescriptor(prototype, name);
      if (own) Object.defineProperty(prototype, name + suffix, own);
    }
  }
}
