// Locators, matched over the whole document.

import { FIELDS, inFront, likeliestFields, rankField } from "./form.js";
import { prefetch } from "./freshness.js";
import { headingIn, nameOf, placeholderOf } from "./name.js";
import { Refusal, resolve } from "./refs.js";
import { FIELD_ROLES, isControl, roleOf, selectorFor, shownRole } from "./role.js";
import { refuseProbe, withSecretsMasked } from "./secrets.js";
import { isSeen, seenText, sightOf } from "./sight.js";
import { describe, hintFor, isInert, isUsable, nearbyLabel, titleOf, valueOf } from "./state.js";
import { spreadText } from "./tables.js";
import {
  drawnParent,
  draws,
  frameOwners,
  isElement,
  isLargePage,
  nearest,
  NOT_CONTENT,
  queryDeep,
  shadowOf,
  squash,
  usedShadowHosts,
} from "./tree.js";
/** @import { Prefetch } from "./freshness.js" */

/**
 * @typedef {{by: string, role?: string, value: string, named?: boolean, exact?: boolean, ref?: number}} Step
 * @typedef {{step: number, ranks: number[]}} Progress how much of a locator is matched, and how well
 */

const EXACT = 0;
export const SAME_BUT_CASE = 1;
const WHOLE_PART = 2;
export const WHOLE_WORDS = 3;
export const NO_MATCH = 9;
const MAX_LISTED = 10;

/** An accent can be one character or two, which look the same. @param {string} text */
const mayHaveAccents = (text) => /[^ -~]/.test(text);

/** How well text matches what is wanted. @param {string} text @param {string} wanted */
export function rankText(text, wanted) {
  text = withSecretsMasked(text);
  if (mayHaveAccents(wanted)) [text, wanted] = [text.normalize(), wanted.normalize()];
  if (text === wanted) return EXACT;
  const lower = text.toLowerCase(),
    sought = wanted.toLowerCase();
  if (lower === sought) return SAME_BUT_CASE;
  if (sought.endsWith("…") && lower.startsWith(sought.slice(0, -1))) return WHOLE_PART;
  if (lower.replace(/[\s:*]+$/, "") === sought || lower.split(" | ").includes(sought)) return WHOLE_PART;
  return hasWords(lower, sought) || hasWords(lower.replaceAll(" | ", " "), sought) ? WHOLE_WORDS : NO_MATCH;
}

/**
 * Whether sought stands in text as whole words: INV-1 is not in INV-10, nor 5 in 5.50.
 * @param {string} text
 * @param {string} sought
 */
export function hasWords(text, sought) {
  /** Scripts written without spaces have no word edges to respect. @param {string} a @param {string} b */
  const joins = (a, b) =>
    /^[\p{L}\p{N}_]{2}$/u.test(a + b) && !/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u.test(a + b);
  for (let at = sought ? text.indexOf(sought) : -1; at >= 0; at = text.indexOf(sought, at + 1)) {
    const end = at + sought.length;
    const inNumber =
      /^\d[.,]\d$/.test(text.slice(end - 1, end + 2)) || (at > 1 && /^\d[.,]\d$/.test(text.slice(at - 2, at + 1)));
    if (!inNumber && !joins(text[at - 1] ?? " ", text[at]) && !joins(text[end - 1], text[end] ?? " ")) return true;
  }
  return false;
}

/** A cheap test that rules out most elements before their names are worked out. @param {string} wanted */
function roughFilter(wanted) {
  const words =
      wanted
        .normalize()
        .toLowerCase()
        .match(/[\p{L}\p{N}]+/gu) ?? [],
    accented = mayHaveAccents(wanted);
  const named = "[aria-label],[aria-labelledby],[alt],[title],[id],slot,input";
  return (/** @type {Element} */ el) => {
    const written = el.textContent ?? "",
      text = (accented ? written.normalize() : written).toLowerCase();
    if (words.every((word) => text.includes(word))) return true;
    if (el.localName === "tr") {
      const mayShareCells = wanted.includes("|") && text.includes(words.at(-1) ?? "");
      return mayShareCells || el.hasAttribute("aria-label") || hasCustomParts(el);
    }
    return (
      !text.trim() ||
      el.matches(named) ||
      el.matches("select,textarea") ||
      el.querySelector(named) !== null ||
      hasCustomParts(el) ||
      !isLargePage()
    );
  };
}

/** @param {Element} el */
function hasCustomParts(el) {
  return shadowOf(el) !== null || (usedShadowHosts.size > 0 && [...el.querySelectorAll("*")].some(shadowOf));
}

/** @param {Element} el @param {Step} step */
function rankElement(el, step) {
  const wanted = squash(step.value);
  switch (step.by) {
    case "role": {
      const role = step.role === "img" ? "image" : step.role;
      const actual = role === "clickable" || role === "scrollable" ? shownRole(el) : roleOf(el);
      if (actual !== role) return NO_MATCH;
      if (!step.named) return EXACT;
      const name = nameOf(el, role);
      if ((role === "row" || role === "listitem") && name) return rankRow(el, name, wanted);
      // A table, form or card with no name of its own is known by what it says.
      const standIn = name
        ? ""
        : [
            titleOf(el, role),
            hintFor(el, role),
            FIELD_ROLES.has(role) ? (role === "combobox" && valueOf(el, role)) || "" : headingIn(el),
          ]
            .filter(Boolean)
            .join(" | ");
      return standIn && wanted ? Math.max(rankText(standIn, wanted), WHOLE_PART) : rankText(name, wanted);
    }
    case "label":
      return isControl(el) || el.hasAttribute("aria-label")
        ? rankText(nameOf(el) || nearbyLabel(el), wanted)
        : NO_MATCH;
    case "field":
      return rankField(el, wanted);
    case "placeholder":
      return rankText(placeholderOf(el), wanted);
    case "text":
      return rankText(el instanceof HTMLInputElement ? nameOf(el) : seenText(el, 5000), wanted);
    default:
      return el.matches(selectorOf(step)) ? EXACT : NO_MATCH;
  }
}

/**
 * A row is also known as it is printed, with empty cells and with those that it shares with the rows above.
 * @param {Element} row @param {string} name @param {string} wanted
 */
function rankRow(row, name, wanted) {
  const rank = rankText(name, wanted);
  if (rank < NO_MATCH || !wanted.includes("|")) return rank;
  const words = (/** @type {string} */ text) => squash(withSecretsMasked(text).replaceAll("|", " ")).toLowerCase();
  if (hasWords(words(name), words(wanted))) return WHOLE_WORDS;
  return roleOf(row) === "row" && hasWords(words(spreadText(row)), words(wanted)) ? WHOLE_WORDS : NO_MATCH;
}

/** @param {Step} step */
function selectorOf({ by, role = "", value }) {
  if (by === "role") return selectorFor(role === "img" ? "image" : role);
  if (by === "label") return "input,select,textarea,[contenteditable],[aria-label],[aria-labelledby],button[id]";
  if (by === "field") return FIELDS;
  if (by === "placeholder") return "[placeholder],[aria-placeholder]";
  if (by === "testid")
    return ["data-testid", "data-test-id", "data-test"].map((name) => `[${name}="${CSS.escape(value)}"]`).join();
  try {
    document.createDocumentFragment().querySelector(value);
  } catch {
    throw new Refusal("bad_selector", { detail: value });
  }
  refuseProbe(value);
  return value;
}

/**
 * The best matches of one step under scope, and how many more are hidden.
 * @param {Element | Document} scope
 * @param {Step} step
 * @param {boolean} hiddenToo
 */
export function matchStep(scope, step, hiddenToo) {
  let candidates = step.by === "text" ? holdersOf(scope, step.value) : queryDeep(scope, selectorOf(step));
  if (step.by === "role" && step.named) candidates = candidates.filter(roughFilter(step.value));
  if (step.by === "field") candidates = inFront(candidates);
  let best = step.exact ? EXACT : WHOLE_WORDS,
    hidden = 0;
  /** @type {Element[]} */
  let found = [];
  for (const el of candidates) {
    const rank = rankElement(el, step);
    if (rank > best) {
      if (!found.length && !hidden && step.by === "role" && sightOf(el).gone && roleOf(el) === step.role)
        hidden += Number(rankText(squash(el.textContent ?? ""), step.value) < NO_MATCH);
    } else if (!hiddenToo && !isUsable(el) && !(step.by !== "text" && showsAPart(el))) {
      hidden++;
    } else if (rank < best) {
      best = rank;
      found = [el];
    } else {
      found.push(el);
    }
  }
  if (found.length > 1 && found.length < 100 && !found.every(isInert)) found = found.filter((el) => !isInert(el));
  if (step.by === "field") found = likeliestFields(found, squash(step.value));
  return { found: step.by === "text" || step.role === "row" ? innermost(found) : found, rank: best, hidden };
}

/** Whether a box with no size of its own holds something that shows. @param {Element} el */
export function showsAPart(el) {
  return !sightOf(el).gone && !isControl(el) && [...el.children].slice(0, 8).some(isSeen);
}

/** @param {Element[]} elements */
export function innermost(elements) {
  if (elements.length < 2) return elements;
  const outer = new Set();
  for (const el of elements) for (let at = drawnParent(el); at && !outer.has(at); at = drawnParent(at)) outer.add(at);
  return elements.filter((el) => !outer.has(el));
}

/** The smallest elements whose text could hold wanted. @param {Element | Document} scope @param {string} wanted */
export function holdersOf(scope, wanted) {
  const plain = (/** @type {string} */ text) => text.replace(/[\s|…\u200b\u00ad]+/g, "").toLowerCase();
  const sought = plain(wanted);
  /** @type {Set<Element>} */
  const holders = new Set();
  const roots = [
    scope,
    ...queryDeep(scope, "*")
      .concat(isElement(scope) ? scope : [])
      .flatMap((el) => shadowOf(el) ?? []),
  ];
  for (const root of sought ? roots : []) {
    // All the text in one string finds words that markup splits, at the cost of one pass.
    const nodes = /** @type {Node[]} */ ([]),
      ends = /** @type {number[]} */ ([]);
    let all = "";
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    for (let node; (node = walker.nextNode());) {
      const text = plain(node.nodeValue ?? "");
      if (text) {
        all += text;
        nodes.push(node);
        ends.push(all.length);
      }
    }
    for (let at = all.indexOf(sought), i = 0; at >= 0; at = all.indexOf(sought, at + 1)) {
      while (ends[i] <= at) i++;
      let last = i;
      while (ends[last] < at + sought.length) last++;
      const holder = nearest(
        drawnParent(nodes[i]),
        (el) => el.localName !== "slot" && draws(el, drawnParent(nodes[last])),
      );
      if (holder && !NOT_CONTENT.has(holder.localName)) holders.add(holder);
    }
    for (const button of root.querySelectorAll("input[type=submit],input[type=button],input[type=reset]")) {
      if (plain(nameOf(button)).includes(sought)) holders.add(button);
    }
  }
  return [...holders];
}

/**
 * Matches a locator in this frame, and says how far it has got at each frame inside.
 * @param {{steps: Step[], starts: Progress[], hiddenToo?: boolean, ahead?: Prefetch}} request
 */
export function locate({ steps, starts, hiddenToo = false, ahead }) {
  /** @type {(Progress & {scope: Element | Document})[]} */
  const open = starts.map((start) =>
    steps[start.step].by === "ref"
      ? { step: 1, ranks: [EXACT], scope: resolve(steps[0].ref ?? 0) }
      : { ...start, scope: document },
  );
  /** @type {Map<Element, number[]>} */
  const matched = new Map();
  /** @type {(Progress & {frame: string})[]} */
  const frames = [];
  let hidden = 0;
  for (const { scope, step, ranks } of open) {
    if (step === steps.length) {
      const known = matched.get(/** @type {Element} */ (scope));
      if (!known || ranks.join() < known.join()) matched.set(/** @type {Element} */ (scope), ranks);
      continue;
    }
    for (const [owner, frame] of frameOwners) {
      if (owner.isConnected && (!isElement(scope) || draws(scope, owner)) && isSeen(owner))
        frames.push({ frame, step, ranks });
    }
    const result = matchStep(scope, steps[step], hiddenToo && step === steps.length - 1);
    hidden += result.hidden;
    for (const el of result.found) open.push({ scope: el, step: step + 1, ranks: [...ranks, result.rank] });
  }
  const rank = [...matched.values()].map((ranks) => ranks.join()).sort()[0] ?? "";
  const best = [...matched].filter(([, ranks]) => ranks.join() === rank).map(([el]) => el);
  const lines = best.slice(0, MAX_LISTED).map(describe);
  return {
    lines,
    count: best.length,
    rank,
    frames,
    hidden,
    prefetched: ahead && best.length === 1 ? prefetch(lines[0].ref ?? 0, ahead) : null,
  };
}

/**
 * Whether el, or something that it is inside, is what the locator names. Frames around this one are taken to match.
 * @param {Element} el
 * @param {Step[]} steps
 */
export function isNamedBy(el, steps) {
  let at = /** @type {Element | null} */ (el);
  for (const step of steps.toReversed()) {
    if (step.role === "iframe") return window !== top;
    const match = nearest(
      at,
      (candidate) =>
        rankElement(candidate, step) <= (step.exact ? EXACT : WHOLE_WORDS) &&
        (step.by !== "text" || isControl(candidate) || candidate === el),
    );
    if (!match) return window !== top && at !== el;
    at = drawnParent(match);
  }
  return true;
}
