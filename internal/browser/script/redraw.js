// Carrying refs across a re-render, to the new elements that say what the old ones did.

import { hasCode, isFigure, skeletonOf } from "./figures.js";
import { isSameRecord, textOf, wasWorkedIn } from "./records.js";
import { currentRefs, keys, meanings } from "./refs.js";
import { secretFields, valueOf } from "./state.js";
/** @import { Meaning } from "./refs.js" */
/** @import { Branch } from "./walk.js" */

/** How many lines from a control a text may be, and still say what the control is about. */
const CONTEXT_LINES = 15;

/** The last whole view. Only what was in it is carried, so a dialog that comes again has new refs. */
let last = { url: "", branches: /** @type {Branch[]} */ ([]) };

/** Whether a ref was in the last whole view. @param {number} ref */
export function wasInView(ref) {
  return last.branches.some((branch) => branch.ref === ref);
}

/** @param {Branch} branch */
function meaningOf(branch) {
  return /** @type {Meaning} */ (meanings.get(branch.ref ?? 0));
}

/** @param {Branch} branch */
function signatureOf(branch) {
  const { role, stem, row, marks } = meaningOf(branch);
  const el = /** @type {Element} */ (branch.element);
  const name = row === el || /cell$/.test(role) ? "" : stem;
  const place = row ? [textOf(marks[0] ?? ""), Reflect.get(el, "cellIndex")] : [el.getAttribute("name")];
  return JSON.stringify([role, name, el.getAttribute("href"), el.localName, place]);
}

/** Gives the refs of elements that have left the page to their successors. @param {Branch[]} branches a whole view */
export function carryRefs(branches) {
  const { url, branches: old } = last;
  last = { url: location.href, branches };
  const hasRef = (/** @type {Branch} */ branch) => meanings.has(branch.ref ?? 0);
  const gone = url === location.href ? old.filter((branch) => hasRef(branch) && !branch.element?.isConnected) : [];
  if (!gone.length) return;
  const shown = new Set(old.map((branch) => branch.element));
  const fresh = Map.groupBy(
    branches.filter((branch) => hasRef(branch) && !shown.has(branch.element)),
    signatureOf,
  );
  const lost = lostLines(old, branches);
  if (lost.some((at) => old[at].role === "heading")) return;
  const isInContext = (/** @type {Branch} */ branch) =>
    lost.every((at) => old[at].role === "text" && Math.abs(at - old.indexOf(branch)) > CONTEXT_LINES);
  for (const [signature, group] of Map.groupBy(gone, signatureOf)) {
    const heirs = fresh.get(signature) ?? [];
    if (meaningOf(group[0]).row) carryInRows(group, heirs);
    else if (heirs.length === group.length && group.every(isInContext))
      group.forEach((branch, i) => inherit(branch, heirs[i]));
  }
}

/** Only where one record has one heir, and that heir no other. @param {Branch[]} group @param {Branch[]} heirs */
function carryInRows(group, heirs) {
  if (group.length * heirs.length > 2500) return;
  const matches = group.map((branch) => {
    const meaning = meaningOf(branch);
    const wasWorked = wasWorkedIn(/** @type {Element} */ (meaning.row));
    const isHeir = (/** @type {Branch} */ heir) =>
      isSameRecord(meaning, /** @type {Element} */ (meaningOf(heir).row), wasWorked);
    return meaning.marks.length ? heirs.filter(isHeir) : [];
  });
  matches.forEach(([heir, second], i) => {
    if (heir && !second && matches.filter((others) => others.includes(heir)).length === 1) inherit(group[i], heir);
  });
}

/**
 * Where the old view had a heading, a text or a field's value that the new one lacks, figures aside.
 * @param {Branch[]} old @param {Branch[]} now
 */
function lostLines(old, now) {
  const said = new Set(now.flatMap(({ name, value }) => [name, skeletonOf(name), `${name}\0${value}`]));
  const walked = new Set(now.map((branch) => branch.element ?? branch.holder));
  return old.flatMap((branch, at) => {
    const { role, name, element } = branch;
    const drawn = element ?? branch.holder;
    if (!walked.has(drawn) && drawn?.checkVisibility()) return []; // it is outside the window
    if (role === "heading" || role === "text") {
      const counts = isFigure(name) || (role === "text" && !hasCode(name) && !/\d{4}|\d[-/]\d/.test(name));
      return said.has(name) || (counts && said.has(skeletonOf(name))) || branch.isPassing ? [] : at;
    }
    // An element that has left the page still holds what was typed since the view.
    const value = element?.isConnected === false && element.matches("input,textarea") && valueOf(element, role);
    return value && !isFigure(value) && !meaningOf(branch)?.row && !said.has(`${name}\0${value}`) ? at : [];
  });
}

/** @param {Branch} old @param {Branch} heir */
function inherit(old, heir) {
  const el = /** @type {Element} */ (heir.element);
  const ref = /** @type {number} */ (old.ref);
  if (secretFields.has(/** @type {Element} */ (old.element))) secretFields.add(el);
  meanings.set(ref, { ...meaningOf(heir) });
  currentRefs.set(el, ref);
  keys.set(el, /** @type {number} */ (old.key));
  Object.assign(heir, { ref, key: old.key, value: valueOf(el, heir.role) });
}
