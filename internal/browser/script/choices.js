// Choosing in native selects, and in lists that the page draws itself.

import { refuseIfDisabled, usable } from "./aim.js";
import { forgetPage } from "./api.js";
import { announce, ensureUncovered, fieldIn } from "./fields.js";
import { hasWords, innermost, NO_MATCH, rankText, SAME_BUT_CASE } from "./locate.js";
import { nameOf } from "./name.js";
import { currentRefs, elementOf, Refusal, storedElement } from "./refs.js";
import { isClickable, isControl, isEditor, roleOf } from "./role.js";
import { mayHoldMore } from "./scroll.js";
import { touchedElements, twoFrames, wasTouched } from "./settle.js";
import { isSeen, seenPieces, seenText, sightOf } from "./sight.js";
import {
  checkedState,
  describe,
  heldText,
  isOptionList,
  isReadOnly,
  isTextField,
  isUsable,
  lineFor,
  optionLabels,
  valueOf,
} from "./state.js";
import { drawnParent, draws, focusedElement, nearest, queryDeep, referencedBy, squash } from "./tree.js";

const MAX_CHOICES = 30;

/**
 * Picks the one best match among labelled things.
 * @template T
 * @param {T[]} things
 * @param {(thing: T) => number} rank
 */
function bestOf(things, rank) {
  const ranks = things.map(rank);
  const best = Math.min(...ranks);
  return best >= NO_MATCH ? [] : things.filter((_, i) => ranks[i] === best);
}

/**
 * Chooses in a native select, whose list is drawn outside the page. Answers null for anything else.
 * @param {{ref: number, wanted: string[]}} request
 */
export function chooseNative({ ref, wanted }) {
  const el = fieldIn(
    usable(ref),
    (part) =>
      (part instanceof HTMLSelectElement && part.ariaHidden !== "true") ||
      (part instanceof HTMLInputElement && part.list),
  );
  if (el instanceof HTMLInputElement) return chooseSuggested(el, wanted.join(" "));
  if (!(el instanceof HTMLSelectElement)) return null;
  const subject = describe(el);
  refuseIfDisabled(el);
  if (wanted.length > 1 && !el.multiple) throw new Refusal("one_option", { subject });
  ensureUncovered(el);
  const chosen = wanted.map((text) => {
    const found = bestOf([...el.options], (option) =>
      Math.min(rankText(squash(option.label), squash(text)), option.value === text ? SAME_BUT_CASE : NO_MATCH),
    );
    if (found.length > 1)
      throw new Refusal("many_options", {
        subject,
        detail: text,
        texts: found.slice(0, MAX_CHOICES).map((option) => option.label),
      });
    if (!found.length)
      throw new Refusal("no_option", { subject, detail: text, texts: optionLabels(el).slice(0, MAX_CHOICES + 1) });
    if (found[0].matches(":disabled")) throw new Refusal("disabled", { subject: lineFor(found[0]) });
    return found[0];
  });
  // Read first: the page may rebuild the options when it hears of the change.
  const value = [...el.options]
    .filter((option) => chosen.includes(option))
    .map((option) => squash(option.label))
    .join(", ");
  el.focus({ preventScroll: true });
  if (chosen.length !== el.selectedOptions.length || chosen.some((option) => !option.selected)) {
    for (const option of el.options) option.selected = chosen.includes(option);
    announce(el);
  }
  return { line: subject, value };
}

/** Chooses one of the suggestions of an input's datalist. @param {HTMLInputElement} el @param {string} text */
function chooseSuggested(el, text) {
  const subject = describe(el),
    options = [...(el.list?.options ?? [])];
  const found = bestOf(options, (option) => Math.min(rankText(option.value, text), rankText(option.label, text)));
  if (isReadOnly(el)) throw new Refusal("readonly", { subject });
  if (found.length !== 1) {
    throw new Refusal(found.length ? "many_options" : "no_option", {
      subject,
      detail: text,
      texts: (found.length ? found : options).slice(0, MAX_CHOICES + 1).map((option) => option.value),
    });
  }
  ensureUncovered(el);
  el.value = found[0].value;
  announce(el);
  return { line: subject, value: el.value };
}

/** The options on show for a drawn list: its own if it names them, or else any. @param {Element} control */
function openOptions(control) {
  const selector = "[role=option],[role^=menuitem],[role=treeitem],[role=radio],input[type=radio]";
  const owner = ownerOf(control);
  const lists = [...referencedBy(owner, "aria-controls"), ...referencedBy(owner, "aria-owns"), owner];
  const within = (/** @type {Element | Document} */ scope) => queryDeep(scope, selector).filter(isUsable);
  const own = lists.flatMap(within);
  if (own.length) return own;
  // An open list may have no roles on its items, and may have been opened before this action.
  const popups = lists.flatMap((el) => (el === owner ? queryDeep(el, "[role=listbox],[role=menu]") : el));
  const items = owner.ariaExpanded === "true" ? itemsIn(popups, control) : [];
  if (items.length) return items;
  const fresh = (/** @type {Element} */ el) => !currentRefs.has(el) || nearest(el, wasTouched);
  const anywhere = within(document).filter((el) => roleOf(el) !== "radio" && fresh(el));
  if (anywhere.length) return anywhere;
  // A menu that styles alone open changes no element, but hangs beside its control.
  const hanging = [...(control.parentElement?.children ?? [])].filter(
    (el) => !isControl(el) && sightOf(el).style.position === "absolute",
  );
  return itemsIn([...touchedElements(), ...hanging], control).filter((el) => mayBelong(el, owner));
}

/** The dropdown that el is the caption of, or else el. @param {Element} el */
function ownerOf(el) {
  return (!isControl(el) && nearest(el, (at) => roleOf(at) === "combobox")) || el;
}

/** What looks like an option in lists that give theirs no role. @param {Element[]} lists @param {Element} control */
function itemsIn(lists, control) {
  const parts = new Set(lists.flatMap((el) => [el, ...queryDeep(el, "*")]));
  return innermost(
    [...parts].filter((el) => !draws(el, control) && isSeen(el) && (isClickable(el) || el.matches("li,a[href]"))),
  );
}

/** Whether el is in a layer that does not hold the control. @param {Element} el @param {Element} control */
export function popsUp(el, control) {
  return nearest(el, (at) => !draws(at, control) && /absolute|fixed/.test(sightOf(at).style.position)) !== null;
}

/**
 * Whether an item that changed during the action is placed as the control's options would be.
 * @param {Element} item @param {Element} control
 */
function mayBelong(item, control) {
  if (nearest(item, isEditor) || [...item.querySelectorAll("[contenteditable]")].some(isEditor)) return false;
  if (control.ariaExpanded !== "false" && popsUp(item, control)) return true;
  if (tokenBoxOf(control)) return false; // those are its tokens
  if (isInDialog(item) && !isInDialog(control)) return true;
  const list = (drawnParent(item) ?? item).getBoundingClientRect(),
    box = (drawnParent(control) ?? control).getBoundingClientRect();
  return list.left <= box.right && list.right >= box.left;
}

/** The box of a field that turns its text into tokens, or null. Only classes tell. @param {Element} control */
function tokenBoxOf(control) {
  let box = null;
  let at = fieldIn(control, isTextField);
  for (let levels = 0; at && at !== document.body && levels < 4; levels++, at = drawnParent(at)) {
    if (queryDeep(at, "input,textarea").filter((el) => isTextField(el) && isUsable(el)).length > 1) break;
    const classes = (at.getAttribute("class") ?? "").replace(/([a-z])([A-Z])/g, "$1-$2");
    if (levels > 0 && /(^|[^a-z])(token|tag|chip)s?(input|field)?([^a-z]|$)/i.test(classes)) box = at;
  }
  return box;
}

/** Whether a field has given up its text for a token that says it. @param {{ref: number, text: string}} request */
export function hasToken({ ref, text }) {
  const control = elementOf(ref);
  const box = tokenBoxOf(control),
    field = fieldIn(control, isTextField);
  if (!box || !field || heldText(field) !== "") return false;
  const says = (/** @type {Element} */ el) =>
    rankText(seenText(el).replace(/\s*[×✕✖]$/, ""), squash(text)) <= SAME_BUT_CASE;
  return queryDeep(box, "*").some((el) => isSeen(el) && !nearest(el, isOptionList) && says(el));
}

/** Finds an option of a drawn list. @param {{ref: number, wanted: string}} request */
export function findOption({ ref, wanted }) {
  const control = elementOf(ref);
  const options = [...new Set(openOptions(control))];
  const label = (/** @type {Element} */ el) => nameOf(el) || seenText(el);
  const found = bestOf(options, (el) =>
    Math.min(
      rankText(label(el), squash(wanted)),
      [el.getAttribute("value"), el.getAttribute("data-value")].includes(wanted) ? SAME_BUT_CASE : NO_MATCH,
    ),
  );
  const search = [focusedElement(), fieldIn(control, isTextField)].find(
    (el) => el && isTextField(el) && !isReadOnly(el) && (draws(control, el) || nearest(el, wasTouched)),
  );
  if (found.length) {
    beforeChoosing = textAround(control, found[0]).at(-1) ?? [];
    heldBefore = search ? heldText(search) : "";
  }
  const tokens = tokenBoxOf(control) !== null;
  const list = options[0] && nearest(options[0], (at) => sightOf(at).scrolls);
  return {
    chosen:
      found.length === 1 &&
      (looksChosen(found[0]) || found[0].matches("[aria-multiselectable=true] [aria-selected=true]")),
    found: found.slice(0, MAX_CHOICES).map(describe),
    holds: !tokens && isExactly(control, wanted),
    tokens,
    inDialog: isInDialog(control),
    labels: options.slice(0, MAX_CHOICES + 1).map(label),
    typed: Boolean(fieldIn(control, (el) => isTextField(el) && !isReadOnly(el))),
    search: search ? describe(search) : undefined,
    list: list && mayHoldMore(list) ? describe(list) : undefined,
  };
}

/** Whether a drawn list's own value is just that. @param {Element} control @param {string} wanted */
function isExactly(control, wanted) {
  const field = fieldIn(control, isTextField) ?? control;
  return rankText(valueOf(field, roleOf(field)) ?? "", squash(wanted)) <= SAME_BUT_CASE;
}

/** What shows around a drawn list's control, but for its options. @param {Element} control @param {Element} [option] */
function textAround(control, option) {
  const texts = [];
  let at = /** @type {Element | null} */ (control);
  for (let levels = 0; at && at !== document.body && levels < 5; levels++, at = drawnParent(at)) {
    if (levels > 0 && at.querySelectorAll("[role=combobox],select:not([aria-hidden])").length > 1) break;
    texts.push(seenPieces(at, 1000, (part) => isOptionList(part) || part === option));
  }
  return texts;
}

/** @param {Element} option */
function looksChosen(option) {
  const ticked = option.querySelector("input:checked") !== null || checkedState(option) === "true";
  return ticked || /(^|[\s_-])(checked|chosen)(\s|$)/.test(option.getAttribute("class") ?? "");
}

/** What showed around the control before its option was clicked. @type {string[]} */
let beforeChoosing = [];
let heldBefore = "";

/** Whether a drawn list now shows an option as chosen. @param {{ref: number, option: number, label: string}} request */
export function isChosen({ ref, option, label }) {
  const picked = storedElement(option);
  const control = storedElement(ref);
  const sought = label.toLowerCase();
  const says = (/** @type {string} */ text) => {
    const said = squash(text).toLowerCase();
    return said !== "" && (hasWords(said, sought) || (sought.startsWith(said) && hasWords(sought, said)));
  };
  const stillOffered = Boolean(picked?.isConnected && isSeen(picked));
  if (picked?.isConnected && looksChosen(picked)) return true;
  if (!control?.isConnected) return touchedElements().some((el) => seenPieces(el, 1000, isOptionList).some(says));
  // In a list that is typed into, "selected" marks only where the arrow keys are, and the value is what was typed.
  const typedInto = fieldIn(control, (el) => isTextField(el) && !isReadOnly(el));
  if (
    picked?.isConnected &&
    picked.ariaSelected === "true" &&
    (!typedInto || picked.closest("[aria-multiselectable=true]"))
  )
    return true;
  const field = fieldIn(control, isTextField) ?? control;
  if (says(valueOf(field, roleOf(field)) ?? "") && !(typedInto && stillOffered && heldBefore === heldText(field)))
    return true;
  // A list that is always drawn shows no more of a choice than the field's value.
  if (typedInto && picked && isExactly(control, label) && !staysOpen({ ref, option })) return true;
  const around = textAround(control, picked);
  const count = (/** @type {string[]} */ texts) => texts.filter(says).length;
  return (
    count(around.at(-1) ?? []) > count(beforeChoosing) ||
    (!stillOffered && around.slice(0, 3).some((texts) => texts.length <= 2 && texts.some(says)))
  );
}

/** Whether an option still shows in a list that popped up. @param {{ref: number, option: number}} request */
function staysOpen({ ref, option }) {
  const picked = storedElement(option),
    control = storedElement(ref);
  if (!picked?.isConnected || !control || !isSeen(picked) || control.ariaExpanded === "false") return false;
  return popsUp(picked, control);
}

/** @param {Element | undefined} el */
function isInDialog(el) {
  return nearest(el ?? null, (at) => /dialog/.test(roleOf(at))) !== null;
}

/** @param {{ref: number, option: number}} request */
export function listState(request) {
  const control = storedElement(request.ref);
  const expanded = control !== undefined && !isTextField(control) && ownerOf(control).ariaExpanded === "true";
  return { open: staysOpen(request), expanded, inDialog: isInDialog(control) };
}

/**
 * Some lists ignore Escape, and close only when they lose the keyboard.
 * @param {{ref: number, option: number}} request
 */
export function leaveIfOpen(request) {
  const focused = focusedElement();
  if (staysOpen(request) && focused instanceof HTMLElement) focused.blur();
}

/**
 * Closes a list without Escape, which a dialog around it would take for its own. Answers what is still to try:
 * "escape" if the keyboard is in the list itself, "click" on its control, or "" once it is closed.
 * @param {{ref: number}} request
 */
export async function leaveList({ ref }) {
  const control = elementOf(ref),
    focused = focusedElement();
  const isOpen = () => control.ariaExpanded !== "false" && openOptions(control).length > 0;
  if (!isOpen() && control.ariaExpanded !== "true") return "";
  const popup = nearest(focused, (at) => isOptionList(at) || /dialog/.test(roleOf(at)));
  if (popup && !draws(popup, control)) return "escape";
  if (focused instanceof HTMLElement) focused.blur();
  await twoFrames();
  forgetPage();
  return isOpen() && !fieldIn(control, isTextField) ? "click" : "";
}
