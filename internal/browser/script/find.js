// Searching for text that shows, anywhere in the document.

import { markCovered } from "./covered.js";
import { allCovers, isCovered } from "./layers.js";
import { holdersOf } from "./locate.js";
import { nameOf } from "./name.js";
import { keyOf, resolve } from "./refs.js";
import { isClickable, isControl, roleOf, shownRole } from "./role.js";
import { withSecretsMasked } from "./secrets.js";
import { isInline, isSeen, seenText, sightOf, textBox } from "./sight.js";
import { describe, isUsable, valueOf } from "./state.js";
import { isLayoutRow } from "./tables.js";
import { clip, drawnParent, draws, frameOwners, isElement, nearest, queryDeep, squash } from "./tree.js";
import { pageFacts } from "./view.js";
import { costOf, flatten, Walk } from "./walk.js";

/** @import { Line } from "./state.js" */

/** Whether sought is in text, though not as part of a longer number. @param {string} text @param {string} sought */
export function hasPhrase(text, sought) {
  for (let at = text.indexOf(sought); at >= 0; at = text.indexOf(sought, at + 1)) {
    const end = at + sought.length;
    if (!/^\d\d$/.test(text.slice(end - 1, end + 1)) && !(at > 0 && /^\d\d$/.test(text.slice(at - 1, at + 1))))
      return true;
  }
  return false;
}

/** The elements that show text, wherever they are. @param {Element | Document} scope @param {string} text */
export function showing(scope, text, has = hasPhrase) {
  const sought = squash(text).toLowerCase().replaceAll(" | ", " ");
  const holders = holdersOf(scope, text);
  const covers = holders.length ? allCovers() : [];
  return holders.values().filter((el) => {
    if (covers.length && isCovered(covers, el, textBox(el))) return false;
    const seen = el instanceof HTMLInputElement ? (isSeen(el) ? nameOf(el) : "") : seenText(el, Infinity);
    return has(withSecretsMasked(seen).toLowerCase().replaceAll(" | ", " "), sought);
  });
}

/**
 * The rows, controls and passages that have any of the texts.
 * @param {{texts: string[], ref?: number, budget: number, urls?: boolean}} request
 */
export function find({ texts, ref, budget, urls }) {
  const scope = ref ? resolve(ref) : document;
  const sought = texts.map((text) => squash(text).toLowerCase());
  const has = (/** @type {string | null | undefined} */ said) =>
    said && sought.some((text) => withSecretsMasked(said).toLowerCase().includes(text));
  const labelled = queryDeep(scope, "input,select,textarea,[aria-label],[aria-labelledby],[title],[alt]").filter(
    (el) => {
      const likely =
        el.matches("input,select,textarea,[aria-labelledby]") ||
        ["aria-label", "title", "alt"].some((name) => has(el.getAttribute(name)));
      return likely && shownRole(el) && isUsable(el) && (has(nameOf(el)) || has(valueOf(el, roleOf(el))));
    },
  );
  /** @type {Set<Element>} */
  const units = new Set();
  let more = 0;
  const holders = texts.flatMap((text) => [...showing(scope, text, (said, part) => said.includes(part)).take(2000)]);
  for (const el of [...holders, ...labelled]) {
    const control = nearest(el, (at) => isControl(at) || isClickable(at));
    const row = nearest(el, (at) => /^(row|listitem)$/.test(roleOf(at)) && !isLayoutRow(at));
    const small = row && row.getElementsByTagName("*").item(60) === null;
    const field = el.closest("label")?.control;
    units.add(small ? row : (control ?? field ?? nearest(el, (at) => !isInline(sightOf(at).display)) ?? el));
  }
  /** @type {Line[]} */
  const lines = [];
  const walk = new Walk({ budget: Infinity, urls }, false);
  const covers = units.size ? allCovers() : [];
  for (const unit of [...units].filter((unit) => !nearest(drawnParent(unit), (at) => units.has(at)))) {
    if (budget <= 0) {
      more++;
      continue;
    }
    walk.root.parts = [];
    walk.visit(unit, 0);
    walk.endText();
    markCovered(walk.branches(), covers);
    const own = flatten(walk.root.parts, 0, []).filter((line) => !line.covered);
    for (const line of own.length > 45 ? own.filter((line) => has(line.name)) : own) {
      // A cut could leave a part that is not known for one.
      if (line.name.length > 400) line.name = withSecretsMasked(line.name);
      const at = sought.map((text) => line.name.toLowerCase().indexOf(text)).find((index) => index >= 0) ?? -1;
      const name =
        line.name.length > 400
          ? (at > 150 ? "…" : "") + clip(line.name.slice(Math.max(0, at - 150)).toWellFormed(), 400)
          : line.name;
      const cells = own.length > 45 || line.name.length > 400 ? undefined : line.cells;
      lines.push({ ...line, name, cells, place: 0, floats: false });
      budget -= costOf(lines[lines.length - 1]);
    }
  }
  for (const [owner] of frameOwners) {
    const searched = owner.isConnected && (!isElement(scope) || draws(scope, owner)) && isSeen(owner);
    if (searched && !lines.some((line) => line.key === keyOf(owner))) lines.push({ ...describe(owner), depth: 0 });
  }
  return { ...pageFacts(), lines, more };
}
