// Chrome draws a select's list outside the page, so the live view must draw one of its own.

import { announce } from "./fields.js";
import { focusedElement, squash } from "./tree.js";

const MAX_OPTIONS = 2000;

function openSelect() {
  const el = focusedElement();
  const isNative = el instanceof HTMLSelectElement && getComputedStyle(el).appearance !== "base-select";
  return isNative && el.matches(":open") ? el : null;
}

export function openDropdown() {
  const select = openSelect();
  if (!select) return null;
  const options = [...select.options].filter((option) => getComputedStyle(option).display !== "none");
  return options.slice(0, MAX_OPTIONS).map((option) => ({
    index: option.index,
    label: squash(option.label),
    group: option.closest("optgroup")?.label,
    selected: option.selected,
    disabled: option.matches(":disabled"),
  }));
}

/** Closes the list. An index that no option has chooses nothing. @param {{index: number}} request */
export function closeDropdown({ index }) {
  const select = focusedElement();
  if (!(select instanceof HTMLSelectElement)) return false;
  const option = select.options[index];
  select.blur();
  select.focus({ preventScroll: true });
  if (option && !option.selected && !option.matches(":disabled")) {
    select.selectedIndex = index;
    announce(select);
  }
  return true;
}
