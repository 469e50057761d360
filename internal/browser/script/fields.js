// Preparing fields for input, and reading them back.

import { clearPoint, refuseIfDisabled, usable } from "./aim.js";
import { forgetPage } from "./api.js";
import { enterBoxes, firstBoxIn, hideSlotsOf } from "./boxes.js";
import { isNamedBy, matchStep } from "./locate.js";
import { elementOf, keepRowOf, meanings, Refusal, resolve, storedElement } from "./refs.js";
import { INPUT_ROLES, isControl, isEditor, looksClickable, roleOf } from "./role.js";
import { pressedPart } from "./rules.js";
import { askPage, nextFrame, offersChoices } from "./settle.js";
import { isSeen, sightOf } from "./sight.js";
import {
  checkedState,
  describe,
  heldText,
  isReadOnly,
  isSecretField,
  isTextField,
  isUsable,
  lineFor,
  secretFields,
} from "./state.js";
import { drawnParent, draws, focusedElement, isBlank, nearest, queryDeep } from "./tree.js";
import { beginTyping, isTextFieldAt, placeOf, successorOf } from "./typing.js";
/** @import { Offset } from "./aim.js" */
/** @import { Step } from "./locate.js" */
/** @import { Line } from "./state.js" */

/** Inputs whose keys depend on the locale, or that take none. */
const SET_DIRECTLY = /^(date|time|month|week|datetime-local|range|color)$/;

/**
 * For each input that was swapped in on focus, the one that shows its value otherwise.
 * @type {WeakMap<Element, Element>}
 */
const displayFields = new WeakMap();
/** How long a field that hides on focus has to pass the keyboard on, in milliseconds. */
const SWAP_TIMEOUT = 1000;
const TERMINAL = ".xterm,.terminal";

/** The field that el is, labels or alone holds. @param {Element} el @param {(el: Element) => unknown} test */
export function fieldIn(el, test) {
  if (test(el)) return el;
  const labelled = el.closest("label")?.control;
  if (labelled && test(labelled)) return labelled;
  const inside = queryDeep(el, "input,select,textarea,[contenteditable],[role]").filter(
    (part) => test(part) && isUsable(part),
  );
  return inside.length === 1 ? inside[0] : nearest(el, test);
}

/** @param {Element} el */
export function takesText(el) {
  return (
    isTextField(el) ||
    isEditor(el) ||
    (roleOf(el) === "textbox" &&
      el instanceof HTMLElement &&
      el.tabIndex >= 0 &&
      !el.querySelector("input,textarea,[contenteditable]"))
  );
}

/**
 * Refuses a field that something covers, without the cost of scrolling to one that nothing does.
 * @param {Element} el
 */
export function ensureUncovered(el) {
  try {
    clearPoint(el);
  } catch (refusal) {
    // A floating label or an editor's drawn text may lie over its own field.
    const { other, code } = /** @type {{other?: Line, code?: string}} */ (refusal);
    const cover = other?.ref ? elementOf(other.ref) : null;
    const inert = nearest(el, (at) => at.hasAttribute("inert")) !== null;
    if (inert || (code === "covered" && cover && isLayerOver(cover, el))) throw refusal;
  }
}

/** @param {Element} cover @param {Element} el */
function isLayerOver(cover, el) {
  if (/dialog/.test(roleOf(cover)) || sightOf(cover).style.position === "fixed") return true;
  const shared = nearest(cover, (at) => draws(at, el));
  return (
    !shared ||
    shared === document.body ||
    shared.querySelectorAll("input,select,textarea,button").length > 3 ||
    roleOf(shared) === "form"
  );
}

/** Whatever takes keys for target, field or not. @param {Element} target */
function keyTaker(target) {
  const field = fieldIn(target, takesText) ?? firstBoxIn(target);
  if (field || isControl(target)) return field;
  const hidden = queryDeep(target.closest(TERMINAL) ?? target, "textarea").filter(isTerminal);
  if (hidden.length === 1) return hidden[0];
  return nearest(target, (el) => el.hasAttribute("tabindex") && el !== document.body && !isControl(el));
}

/**
 * Gives a field the keyboard, with its text selected or the caret at the end.
 * @param {{ref: number, replace: boolean, secret?: boolean, inBoxes?: boolean}} request
 */
export async function enterField({ ref, replace, secret, inBoxes }) {
  const target = usable(ref);
  const shown = keyTaker(target);
  const noField = () => new Refusal("not_a_field", { subject: describe(target) });
  if (!(shown instanceof HTMLElement) || (secret && !takesText(shown))) throw noField();
  const subject = describe(shown);
  refuseIfDisabled(shown);
  if (isReadOnly(shown)) throw new Refusal("readonly", { subject });
  if (!isTerminal(shown)) ensureUncovered(shown);
  if (secret) secretFields.add(shown);
  const hadFocus = focusedElement() === shown;
  const el = await focusField(shown);
  if (!el) throw takesText(shown) ? new Refusal("unfocused", { subject }) : noField();
  const isInput = isTextField(el) || isEditor(el);
  const terminal = isTerminal(el);
  const byKeys = terminal || (!isEditor(el) && !isCodeEditor(el) && askPage(isInput ? "hearsOnlyKeys" : "hearsKeys"));
  if (!takesText(el) && !(byKeys && (!replace || terminal))) throw noField();
  if (secretFields.has(shown)) secretFields.add(el);
  const line = el === shown ? subject : describe(el);
  const type = el instanceof HTMLInputElement ? el.type : "";
  const keyed = byKeys && !isInput;
  const relays = !keyed && !terminal && relaysToEditor(el);
  if (isTextField(el) && !relays) {
    // editors keep a selection of their own, and follow only keys
    if (replace) el.select();
    else if (el.selectionStart !== null) el.setSelectionRange(el.value.length, el.value.length);
  }
  const boxes = inBoxes ? undefined : enterBoxes(el);
  if (isSecretField(el)) hideSlotsOf(el);
  beginTyping(el, replace && !relays && !terminal);
  const suggests = /combobox|searchbox/.test(line.role) || el.hasAttribute("aria-autocomplete");
  const editsInPlace = el.closest("[role=grid],[role=treegrid]") !== null || (hadFocus && !el.closest("form"));
  return {
    relays,
    line,
    type,
    boxes,
    terminal,
    keyed,
    byKeys: byKeys && !relays,
    held: heldText(el),
    secret: isSecretField(el) || boxes?.secret,
    origin: globalThis.origin,
    editor: relays || (!isTextField(el) && !keyed),
    direct: SET_DIRECTLY.test(type),
    keepFocus: suggests || editsInPlace || relays || terminal || !isTextField(el) || !askPage("watchesFields"),
  };
}

/**
 * Focuses a field, and gives the element that then has the keyboard for it, or null. Some pages show a value
 * in one input and put another in its place for editing.
 * @param {HTMLElement} shown
 */
async function focusField(shown) {
  const place = placeOf(shown);
  shown.focus({ preventScroll: true });
  await Promise.resolve(); // a framework redraws here
  const focused = focusedElement();
  if (shown.checkVisibility({ visibilityProperty: true }) && (focused === shown || !isTextFieldAt(focused, place))) {
    return draws(shown, focused) ? shown : null;
  }
  const deadline = performance.now() + SWAP_TIMEOUT;
  while (!isTextFieldAt(focusedElement(), place)) {
    if (performance.now() > deadline) return null;
    await nextFrame();
  }
  const swapped = /** @type {HTMLElement} */ (focusedElement());
  forgetPage();
  if (isTextField(shown)) displayFields.set(swapped, shown);
  return swapped;
}

/** Whether el passes each key on to a program, and has no text of its own to replace. @param {Element} el */
function isTerminal(el) {
  if (el instanceof HTMLCanvasElement) return true;
  const isCalledOne = el.closest(TERMINAL) !== null || /\bterminal\b/i.test(el.ariaLabel ?? "");
  return isCalledOne && el instanceof HTMLTextAreaElement && !isCodeEditor(el) && (relaysToEditor(el) || !isSeen(el));
}

/** @param {Element} el */
function isCodeEditor(el) {
  const drawsItself = Boolean(Reflect.get(el, "editContext"));
  return drawsItself || el.closest("[role=code]") !== null || el.ariaRoleDescription === "editor";
}

/** Whether el only collects keys for a code editor that draws its text elsewhere. @param {Element} el */
function relaysToEditor(el) {
  if (el instanceof HTMLInputElement || isEditor(el)) return false;
  const { width, height } = el.getBoundingClientRect();
  return !isTextField(el) || isCodeEditor(el) || width < 12 || height < 4;
}

/**
 * Code editors indent and close brackets in what is typed, but not in what is pasted.
 * @param {{ref: number, text: string}} request
 */
export function pasteInto({ ref, text }) {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  return !elementOf(ref).dispatchEvent(
    new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true, composed: true }),
  );
}

/** Whether an editor holds only the lines near its caret, and not its whole text. @param {Element} el */
function drawsAPart(el) {
  const isGap = (/** @type {Element} */ part) => isBlank(part) && part.getBoundingClientRect().height > 200;
  return relaysToEditor(el) || (isEditor(el) && [...el.children].some(isGap));
}

/** @param {Element} el */
export function announce(el) {
  el.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  el.dispatchEvent(new Event("change", { bubbles: true }));
}

/**
 * Sets an input that takes no portable keys, if it would hold exactly that value.
 * @param {{ref: number, text: string, trial?: boolean}} request
 */
export function setValue({ ref, text, trial: onlyTry }) {
  const el = /** @type {HTMLInputElement} */ (elementOf(ref));
  const trial = /** @type {HTMLInputElement} */ (el.cloneNode());
  trial.value = el.type === "datetime-local" ? text.replace(" ", "T") : text;
  if (!holdsAsGiven(trial, text) || trial.validity.rangeOverflow || trial.validity.rangeUnderflow) {
    throw new Refusal("bad_value", { subject: describe(el), detail: el.type, texts: [el.min, el.max, el.step] });
  }
  if (onlyTry) return text;
  el.value = trial.value;
  announce(el);
  return trial.value;
}

/** An input replaces a value that is invalid for its type. @param {HTMLInputElement} el @param {string} text */
function holdsAsGiven(el, text) {
  if (el.type === "range") return text.trim() !== "" && Number(el.value) === Number(text);
  if (el.type === "color") return el.value === text.toLowerCase();
  return el.value !== "" || text === "";
}

/**
 * Gives an ISO date to the native picker that a text field has beside it, as the field's own format is not known.
 * @param {{ref: number, text: string}} request
 */
export function pickDate({ ref, text }) {
  const el = elementOf(ref);
  let at = drawnParent(el);
  for (let levels = 0; at && levels < 2; levels++, at = drawnParent(at)) {
    const [other, ...more] = queryDeep(at, "input:not([type=hidden])").filter((input) => input !== el);
    if (!(other instanceof HTMLInputElement)) continue;
    const isOwn = other.type === "date" && !more.length && !other.labels?.length && !other.ariaLabel;
    if (!isOwn || (isSeen(other) && other.getBoundingClientRect().width > 60)) return false;
    const was = heldText(el);
    if (other.value === text && was) return true;
    other.value = text;
    announce(other);
    return heldText(el) !== was;
  }
  return false;
}

/**
 * Leaves a field and comes back, so that the page takes the change as finished.
 * @param {{ref: number, hasText: boolean}} request
 */
export function commitField({ ref, hasText }) {
  const entered = storedElement(ref);
  const el = /** @type {HTMLElement} */ ((entered && successorOf(entered)) ?? elementOf(ref));
  if (focusedElement() !== el || (hasText && heldText(el) === "") || offersChoices(heldText(el))) return false;
  el.blur();
  if (focusedElement() === document.body) el.focus({ preventScroll: true });
  return true;
}

/** What a field holds now. A framework may have put a new element in its place. @param {{ref: number}} request */
export function readField({ ref }) {
  keepRowOf(ref);
  const meaning = meanings.get(ref);
  let el = meaning?.element.deref();
  const display = el && displayFields.get(el);
  if (el && display?.checkVisibility({ visibilityProperty: true }) && focusedElement() !== el) el = display;
  else if (el) el = successorOf(el) ?? el;
  if (meaning && !el?.isConnected) {
    const twins = matchStep(
      meaning.row?.isConnected ? meaning.row : document,
      { by: "role", role: meaning.role, value: meaning.name, named: true, exact: true },
      false,
    ).found;
    if (el && twins.length === 1 && secretFields.has(el)) secretFields.add(twins[0]);
    el = twins.length === 1 ? twins[0] : undefined;
  }
  if (!el) throw new Refusal("stale");
  const complaint = isTextField(el) || el instanceof HTMLSelectElement ? el.validationMessage : "";
  return {
    line: describe(el),
    held: takesText(el) || el === focusedElement() ? heldText(el) : "",
    partial: takesText(el) && drawsAPart(el),
    checked: checkedState(el),
    complaint,
  };
}

/** The checkbox, radio button or switch that ref names. @param {{ref: number}} request */
export function findToggle({ ref }) {
  const target = resolve(ref);
  const el = fieldIn(target, (part) => checkedState(part) !== null);
  if (!el) throw new Refusal("not_a_toggle", { subject: describe(target) });
  return { line: describe(el), checked: checkedState(el) };
}

/** Gives an element the keyboard. @param {{ref: number}} request */
export function focusOn({ ref }) {
  const target = usable(ref);
  const el = /** @type {HTMLElement} */ (
    fieldIn(
      target,
      (part) => part instanceof HTMLElement && (part.tabIndex >= 0 || isEditor(part) || part.hasAttribute("tabindex")),
    ) ?? target
  );
  ensureUncovered(el);
  el.focus();
  if (!draws(el, focusedElement())) throw new Refusal("unfocused", { subject: describe(el) });
}

/** The element that has the keyboard, if any does. */
export function focusedLine() {
  const el = focusedElement();
  return el && (el !== document.body || isEditor(el)) ? describe(el) : null;
}

/**
 * What an action on ref would set off, for the rules on controls. Enter in a field presses its form's button.
 * @param {{ref: number, at?: Offset, enter?: boolean, rules: Step[][]}} request
 */
export function controlFacts({ ref, at, enter, rules }) {
  const named = elementOf(ref);
  let el = at || (rules.length && !isControl(named) && named !== focusedElement()) ? pressedPart(named, at) : named;
  if (enter && el instanceof HTMLInputElement && INPUT_ROLES[el.type] !== "button" && el.form) {
    el =
      [...Reflect.get(HTMLFormElement.prototype, "elements", el.form)].find((part) =>
        /^(submit|image)$/.test(/** @type {HTMLButtonElement} */ (part).type),
      ) ?? el;
  }
  const inside = isControl(el) || !rules.length ? [] : queryDeep(el, "*").filter(isControl);
  const control =
    el instanceof HTMLIFrameElement
      ? el
      : (el.closest("label")?.control ??
        nearest(el, (part) => isControl(part) || looksClickable(part)) ??
        (inside.length === 1 ? inside[0] : el));
  const matches = rules.map((steps) =>
    [named, el, control, ...(inside.length === 1 ? inside : [])].some((part) => isNamedBy(part, steps)),
  );
  // A quoted key keeps its name, which the bundler would take for Element.matches.
  return { line: lineFor(control), "matches": matches, link: control.closest("a[href]") !== null };
}
