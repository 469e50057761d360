// Fields that are split into boxes, as one-time codes, card numbers and dates often are.

import { nameOf } from "./name.js";
import { Refusal } from "./refs.js";
import { isSeen, seenText } from "./sight.js";
import { describe, isSecretField, isTextField, secretFields } from "./state.js";
import { drawnParent, draws, isText, queryDeep } from "./tree.js";

const MAX_BOX_LENGTH = 6;
/** The widest gap between two boxes of one field, in pixels. */
const MAX_GAP = 60;

/** What is around each field that has been given a secret. @type {Element[]} */
let slotHolders = [];

/** The latest split field. Its boxes are found by place, as a framework may draw them anew. */
let split = { holder: /** @type {Element | null} */ (null), from: 0, count: 0, secret: false };

/** @param {Element} holder */
function inputsIn(holder) {
  return /** @type {HTMLInputElement[]} */ (queryDeep(holder, "input").filter((el) => isTextField(el) && isSeen(el)));
}

/** @param {HTMLInputElement} el */
function isSquare(el) {
  const { width, height } = el.getBoundingClientRect();
  return width < 80 && width <= 2 * height;
}

/** @param {HTMLInputElement} el */
function lengthOf(el) {
  return el.maxLength > 0 && el.maxLength <= MAX_BOX_LENGTH ? el.maxLength : Number(isSquare(el));
}

/**
 * Whether next stands right after el, with no word between but its own unseen label.
 * @param {HTMLInputElement} el
 * @param {HTMLInputElement} next
 */
function follows(el, next) {
  const a = el.getBoundingClientRect(),
    b = next.getBoundingClientRect();
  const between = document.createRange();
  between.setStartAfter(el);
  between.setEndBefore(next);
  const hasLabel = [...(next.labels ?? [])].some((label) => /\p{L}/u.test(seenText(label, 40)));
  return (
    lengthOf(next) > 0 &&
    Math.abs(a.top - b.top) < a.height / 2 &&
    Math.max(b.left - a.right, a.left - b.right) < MAX_GAP &&
    !(hasLabel && /\p{L}/u.test(between.toString())) &&
    !/\p{L}{2}/u.test(next.labels?.length ? "" : between.toString())
  );
}

/** The boxes from el on, or none if it is a field by itself. @param {Element} el */
export function boxesFrom(el) {
  /** @type {{holder: Element | null, boxes: HTMLInputElement[]}} */
  let found = { holder: null, boxes: [] };
  if (!(el instanceof HTMLInputElement) || !lengthOf(el)) return found;
  let holder = drawnParent(el);
  for (let levels = 0; holder && levels < 4; levels++, holder = drawnParent(holder)) {
    if (holder.localName === "tr" && holder.closest("table")?.querySelector("th")) break; // columns of a record
    const inputs = inputsIn(holder),
      boxes = [el];
    for (const next of inputs.slice(inputs.indexOf(el) + 1)) {
      if (!follows(boxes[boxes.length - 1], next)) break;
      boxes.push(next);
    }
    if (boxes.length > Math.max(found.boxes.length, 1)) found = { holder, boxes };
    if (boxes.at(-1) !== inputs.at(-1)) break;
  }
  return found;
}

/** The first box, if all the fields in el are one that is split. @param {Element} el */
export function firstBoxIn(el) {
  const inputs = inputsIn(el);
  return inputs.length > 1 && boxesFrom(inputs[0]).boxes.length === inputs.length ? inputs[0] : null;
}

/**
 * Describes the split field that el begins, or gives nothing.
 * @param {Element} el
 */
export function enterBoxes(el) {
  const { holder, boxes } = boxesFrom(el);
  if (!holder || !boxes.length) return undefined;
  split = { holder, from: inputsIn(holder).indexOf(boxes[0]), count: boxes.length, secret: boxes.some(isSecretField) };
  const names = new Set(boxes.map((box) => nameOf(box).replace(/\d+/g, "")));
  return {
    secret: split.secret,
    lengths: boxes.map(lengthOf),
    square: boxes.every(isSquare),
    alike: names.size === 1 || (names.size === 2 && names.has("")),
  };
}

function currentBoxes() {
  if (!split.holder?.isConnected) throw new Refusal("stale");
  const boxes = inputsIn(split.holder).slice(split.from, split.from + split.count);
  if (boxes.length < split.count) throw new Refusal("stale");
  if (split.secret) for (const box of boxes) secretFields.add(box);
  return boxes;
}

/** The boxes of the latest split field, as they now are. */
export function readBoxes() {
  return currentBoxes().map((box) => ({ line: describe(box), held: box.value }));
}

/**
 * Some fields have each of their characters drawn apart, in a slot, where no redactor would know it for a secret's.
 * Every lone character around such a field is hidden: to hide only the secret's would tell which they are.
 * @param {HTMLElement} field
 */
export function hideSlotsOf(field) {
  if (!(field instanceof HTMLInputElement) || field.type === "password") return;
  let holder = null;
  let at = drawnParent(field);
  for (let levels = 0; at && at !== document.body && levels < 3; levels++, at = drawnParent(at)) {
    if (queryDeep(at, "input:not([type=hidden]),select,textarea,button,a[href]").length > 1) break;
    holder = at;
  }
  if (holder && !slotHolders.includes(holder)) slotHolders = [...slotHolders.filter((el) => el.isConnected), holder];
}

/** @param {Text} text */
export function isSecretSlot(text) {
  return (
    slotHolders.length > 0 &&
    /^\s*[\p{L}\p{N}]\s*$/u.test(text.data) &&
    slotHolders.some((holder) => draws(holder, drawnParent(text)))
  );
}

/** The elements that draw a character of a secret. */
export function secretSlots() {
  return slotHolders
    .flatMap((holder) => queryDeep(holder, "*"))
    .filter((el) => el.isConnected && [...el.childNodes].some((node) => isText(node) && isSecretSlot(node)));
}
