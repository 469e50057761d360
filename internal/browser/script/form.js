// Finding a field by its label alone, and saying how it is set.

import { boxesFrom, firstBoxIn } from "./boxes.js";
import { popsUp } from "./choices.js";
import { fieldIn, takesText } from "./fields.js";
import { innermost, NO_MATCH, rankText, SAME_BUT_CASE, WHOLE_WORDS } from "./locate.js";
import { nameOf, placeholderOf } from "./name.js";
import { elementOf, Refusal } from "./refs.js";
import { FIELD_ROLES, isClickable, isControl, isEditor, roleOf } from "./role.js";
import { touchedElements } from "./settle.js";
import { isSeen, seenText, sightOf } from "./sight.js";
import { checkedState, describe, heldText, hintFor, isDisabled, isReadOnly, isTextField, valueOf } from "./state.js";
import { draws, elementAt, nearest, queryDeep, squash } from "./tree.js";

export const FIELDS = "input,select,textarea,fieldset,[contenteditable],[role],[aria-haspopup=listbox]";
/** The best that anything but a field's own name can rank. */
const BY_HINT = 2;

/** The role of the boxes or buttons that el groups, if it holds no other field. @param {Element} el */
function groupedRole(el) {
  if (!/^(radiogroup|group)$/.test(roleOf(el))) return "";
  const fields = queryDeep(el, "input:not([type=hidden]),select,textarea,[role=radio],[role=checkbox]");
  const roles = new Set(fields.map(roleOf));
  return roles.has("radio") ? "radio" : roles.size === 1 && roles.has("checkbox") ? "checkbox" : "";
}

/** How well a label names el. @param {Element} el @param {string} label */
export function rankField(el, label) {
  const role = roleOf(el);
  const isGroup = groupedRole(el) || (role === "group" && firstBoxIn(el));
  if (!FIELD_ROLES.has(role) && !isEditor(el) && el.ariaHasPopup !== "listbox" && !isGroup) return NO_MATCH;
  const name = nameOf(el),
    placeholder = placeholderOf(el);
  const hints = [placeholder, name && name !== placeholder ? "" : hintFor(el, "textbox")];
  const byLabel = Math.min(rankText(name, label), ...hints.map((hint) => Math.max(rankText(hint, label), BY_HINT)));
  // What a dropdown shows may be its value, so it counts only whole, and never beats another field's label.
  const isDropdown = (role === "combobox" || el.ariaHasPopup === "listbox") && !takesText(el);
  const showsLabel = !name && isDropdown && isJust(valueOf(el, "combobox") ?? "", label);
  return showsLabel ? Math.min(byLabel, WHOLE_WORDS) : byLabel;
}

/**
 * Whether text is the label, apart from a required mark, punctuation or a parenthesis.
 * @param {string} text @param {string} label
 */
function isJust(text, label) {
  const bare = text
    .replace(/[(（[][^()（）[\]]*[)）\]]/g, " ")
    .replace(/^[\s\p{P}\p{S}]+|([\s\p{P}\p{S}]|\brequired\b)+$/giu, "");
  return label !== "" && [text, squash(bare)].some((said) => rankText(said, label) <= SAME_BUT_CASE);
}

/** The dialog that shuts off the rest of the page, if one does. */
function modalDialog() {
  const fillsView = (/** @type {Element} */ el) => {
    const { width, height } = el.getBoundingClientRect();
    return sightOf(el).style.position === "fixed" && width > innerWidth * 0.9 && height > innerHeight * 0.9;
  };
  return queryDeep(document, "dialog[open],[role=dialog],[role=alertdialog]").findLast((dialog) => {
    if (!isSeen(dialog)) return false;
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    const hit = elementAt((left + right) / 2, (Math.max(top, 0) + Math.min(bottom, innerHeight)) / 2);
    return (
      draws(dialog, hit) && (dialog.matches(":modal,[aria-modal=true]") || nearest(elementAt(1, 1), fillsView) !== null)
    );
  });
}

/** Leaves out what is behind a modal dialog. @param {Element[]} candidates */
export function inFront(candidates) {
  const dialog = modalDialog();
  return dialog ? candidates.filter((el) => draws(dialog, el)) : candidates;
}

/** Of fields with one label, those that a person would mean. @param {Element[]} found @param {string} label */
export function likeliestFields(found, label) {
  if (found.length > 1 && boxesFrom(found[0]).boxes.length === found.length) return [found[0]];
  const open = found.filter((el) => !isDisabled(el) && !isReadOnly(el));
  const fields = innermost(open.length ? open : found);
  const plain = fields.length > 1 ? fields.filter((el) => isJust(nameOf(el) || hintFor(el, "textbox"), label)) : [];
  return plain.length ? plain : fields;
}

/**
 * How a field is set: by "text", as a "list", a "toggle", or a group of "radio" or "checkbox".
 * @param {{ref: number}} request
 */
export function fieldKind({ ref }) {
  const target = elementOf(ref);
  const grouped = groupedRole(target);
  if (grouped || firstBoxIn(target)) return grouped || "text";
  const isList = (/** @type {Element} */ el) => /^(combobox|listbox)$/.test(roleOf(el)) || el.ariaHasPopup !== null;
  const el = fieldIn(target, (part) => takesText(part) || isList(part) || checkedState(part) !== null);
  if (!el) throw new Refusal("not_a_field", { subject: describe(target) });
  if (!takesText(el)) return isList(el) ? "list" : "toggle";
  // These suggest, and take any text.
  const isFree =
    !(el instanceof HTMLInputElement) || el.type !== "text" || el.list || el.closest("search,[role=search]");
  const isPicker = el.ariaHasPopup === "dialog" || el.ariaHasPopup === "grid";
  return nearest(el, (at) => roleOf(at) === "combobox") && !isFree && !isPicker ? "list" : "text";
}

/** The one suggestion that typing has brought up and that says just what was typed. @param {{ref: number}} request */
export function exactSuggestion({ ref }) {
  const field = elementOf(ref);
  if (!isTextField(field) || roleOf(field) === "searchbox" || field.closest("search,[role=search]")) return null;
  const typed = squash(heldText(field));
  const shown = new Set(touchedElements().flatMap((el) => [el, ...queryDeep(el, "a,li,[role],div").slice(0, 100)]));
  const found = innermost(
    [...shown].filter(
      (el) =>
        isSeen(el) &&
        (/^(option|menuitem|link)$/.test(roleOf(el)) || (!isControl(el) && isClickable(el))) &&
        // A link that leads elsewhere is a search's result, not a value.
        !el.closest('a[href]:not([href^="#"],[href=""],[href^="javascript:"])') &&
        popsUp(el, field) &&
        rankText(seenText(el), typed) <= SAME_BUT_CASE,
    ),
  );
  return typed && found.length === 1 ? describe(found[0]) : null;
}
