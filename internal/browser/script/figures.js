// Telling a total or a counter, which changes while its record stays, from a number that names a record.

const AMOUNT_WORDS =
  /\b((sub)?total|sum|amount|count|qty|quantity|balance|price|cost|stock|tax|items|votes|likes|views|unread)\b/i;
const NAMING_WORDS = new RegExp(
  "(#|\\b(id|no|nr|num|number|ref|reference|code|step|page|question|order|invoice|ticket|record|row|line|item|case|" +
    "room|seat|account|customer|user|year|week|version))\\W*$",
  "i",
);
const NUMBERS = /[-−+]?\d+(?:[.,'\u00a0 ]\d+)*/g;
const PAGER = /^\S{1,6} (\/|of) \d+$/;

/** Text with its numbers left out. @param {string} text */
export function skeletonOf(text) {
  return PAGER.test(text) ? "# / #" : text.replace(NUMBERS, "#").replace(/(# \p{L}+?)s\b/u, "$1");
}

/** Whether text holds a code, such as INV-12 or "order 12". A date is none. @param {string} text */
export function hasCode(text) {
  return [...text.matchAll(/\d+/g)].some(({ index }) => {
    const before = text.slice(0, index);
    return /\p{L}[-_/]?$/u.test(before) || NAMING_WORDS.test(before);
  });
}

/** Whether text is plainly an amount or a count. @param {string} text */
export function isFigure(text) {
  if (text.length > 40 || hasCode(text) || /\d[-/:]\d+[-/:]\d|\d\.\d\d?\.\d/.test(text)) return false;
  return (
    PAGER.test(text) ||
    (AMOUNT_WORDS.test(text) && /\d/.test(text)) ||
    /^[^\p{L}\d]*(\p{L}{1,3} )?[\d.,'\s]*\d[.,]\d+\s*\S{0,4}$/u.test(text) ||
    /^\W*(\p{Sc}\s*[\d.,\s]+|[\d.,\s]+[\p{Sc}%])\W*$/u.test(text) ||
    /\(\s*\d{1,3}\s*\)$/.test(text) ||
    /^\d{1,3}( \p{Ll}+){1,3}$/u.test(text)
  );
}

/** What a heading or a label says of the numbers by it. @param {string} label */
export function kindOfNumbers(label) {
  return AMOUNT_WORDS.test(label) ? "amount" : NAMING_WORDS.test(label) || /[-_/]$/.test(label) ? "code" : "";
}

/** A control's name without the count that it carries, as in "Inbox (3)". @param {Element} el @param {string} name */
export function withoutCount(el, name) {
  if (!/\d/.test(name)) return name;
  const badge = el.querySelector("[class*=badge i],[class*=count i],[class*=pill i],[class*=label i]");
  const count = badge?.textContent?.trim() ?? "";
  const at = /^\d{1,4}\+?$/.test(count) ? name.lastIndexOf(count) : -1;
  const rest = at >= 0 ? name.slice(0, at) + name.slice(at + count.length) : name.replace(/\(\d{1,3}(\/\d+)?\)$/, "");
  return /\p{L}/u.test(rest) ? rest.trim() : name;
}
