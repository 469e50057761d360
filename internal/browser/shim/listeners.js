// What the page listens for, and whether it makes closed shadow roots.

import { tell } from "./channel.js";
import { afterCall } from "./wrap.js";

const PRESSES = ["click", "mousedown", "pointerdown"];
const LEAVING = ["change", "blur", "focusout"];
const KEYS = ["keydown", "keypress"];
const EDITS = ["input", "beforeinput", "change", "keyup", "paste", "textInput"];
const MAX_PRESSABLE = 2000;

/** The kinds of event that the page listens for. */
const heard = new Set();
/** Elements that listen for a press, and that belay has not been told of. @type {WeakRef<Element>[]} */
let pressable = [];
const hearingKeys = new WeakSet();
const hearingEdits = new WeakSet();

/** @param {any} target @param {string[]} types @param {WeakSet<object>} listening */
const hears = (target, types, listening) => listening.has(target) || types.some((type) => target["on" + type]);

export function trackListeners() {
  afterCall(Element.prototype, "attachShadow", (_, [options]) => {
    if (options?.mode === "closed") tell("closedRoot");
  });
  afterCall(window.IntersectionObserver?.prototype, "observe", () => heard.add("scroll"));
  afterCall(EventTarget.prototype, "addEventListener", (target, [type]) => {
    heard.add(type);
    if (KEYS.includes(type)) hearingKeys.add(target ?? window);
    if (EDITS.includes(type)) hearingEdits.add(target ?? window);
    if (PRESSES.includes(type) && target instanceof Element && pressable.length < MAX_PRESSABLE) {
      pressable.push(new WeakRef(target));
    }
  });
}

/** What has the keyboard, and all that its events bubble to. */
function focusPath() {
  /** @type {EventTarget[]} */
  const path = [];
  let at = /** @type {Node | null} */ (document.activeElement);
  // Through the prototype, as a form's field may be named parentNode.
  for (; at; at = Reflect.get(Node.prototype, "parentNode", at)) path.push(at);
  return [...path, window];
}

export const listenerAnswers = {
  pressable() {
    const told = pressable;
    pressable = [];
    for (const weak of told) {
      const el = weak.deref();
      if (el?.isConnected) tell("listens", el);
      else if (el) pressable.push(weak); // it may be placed later
    }
  },
  watchesFields() {
    const watches = (/** @type {object} */ target) => LEAVING.some((type) => Reflect.get(target, "on" + type));
    if (focusPath().some(watches) || LEAVING.some((type) => heard.has(type))) return true;
    return document.activeElement?.matches(":not(input,textarea),[onfocusout] *,[onfocusout]");
  },
  hearsKeys: () => focusPath().some((target) => hears(target, KEYS, hearingKeys)),
  hearsOnlyKeys() {
    const path = focusPath();
    return hears(path[0], KEYS, hearingKeys) && !path.some((target) => hears(target, EDITS, hearingEdits));
  },
  watchesScrolling() {
    if (heard.has("scroll") || window.onscroll || document.onscroll) return true;
    const boxes = [...document.querySelectorAll("div,ul,main,section")].slice(0, 300);
    return boxes.some((el) => /** @type {HTMLElement} */ (el).onscroll);
  },
};
