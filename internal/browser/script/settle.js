// Waiting for the work that an action started, and noting what showed meanwhile.

import { forgetPage } from "./api.js";
import { noteLooks, noteRestyling } from "./looks.js";
import { isClickable, isControl, listeners } from "./role.js";
import { tell } from "./secrets.js";
import { settings } from "./settings.js";
import { isSeen, parseColour, seenPieces, sightOf } from "./sight.js";
import { describe, isOptionList } from "./state.js";
import {
  clip,
  drawnParent,
  expectClosedRoots,
  focusedElement,
  hasText,
  isBlank,
  isElement,
  isLargePage,
  nearest,
  shadowOf,
  squash,
  usedShadowHosts,
} from "./tree.js";
import { hasSeenCanvas } from "./walk.js";

// How long to wait with no progress, in milliseconds:
/** For anything. */
const STALL_TIMEOUT = 3000;
/** For work that the page plainly needs: a reply, or its own computing. */
const SLOW_WORK_TIMEOUT = 10000;
/** For a request of a new page that looks complete without it, and so may be a long poll. */
const LOAD_REPLY_TIMEOUT = 2000;
/** For a new page's pictures and the like. */
const LOAD_EVENT_TIMEOUT = 900;

/** A wait that ends this many milliseconds late shows that the page kept its thread busy. */
const LONG_TASK = 250;

const MAX_TOUCHED = 200;
const MAX_GLIMPSES = 40;

/** Elements added or changed since the action began. @type {Set<Element>} */
const touched = new Set();
/** Those not looked at since. @type {Set<Element>} */
const unread = new Set();
/** Those whose text is new or was hidden. The others may only have changed their looks. @type {Set<Element>} */
const rewritten = new Set();
/** Text that showed during the action, and where. @type {Map<string, Element>} */
export const glimpses = new Map();
/** Placeholders that have outlasted a whole wait, and so are part of the page. @type {WeakSet<Element>} */
const alwaysBusy = new WeakSet();
let mutations = 0;
let glimpsing = 0;
/** When the action last began or ended a request that was no repeat. */
let progressAt = 0;
/** When the page last came out of a long task. */
let computedAt = -Infinity;
/** @type {(() => void) | undefined} */
let onActivity;

const observer = new MutationObserver((records) => {
  mutations += records.length;
  if (document.readyState === "loading") return;
  for (const record of records.slice(0, MAX_TOUCHED)) {
    noteRestyling(record);
    const isRestyled = record.type === "attributes";
    for (const node of record.type === "childList" ? record.addedNodes : [record.target]) {
      const el = isElement(node) ? node : drawnParent(node);
      if (!el || el === document.body || el === document.documentElement || touched.size >= MAX_TOUCHED) continue;
      touched.add(el);
      unread.add(el);
      if (!isRestyled || record.attributeName === "hidden" || /display: ?none/.test(record.oldValue ?? ""))
        rewritten.add(el);
    }
  }
  if (unread.size && !glimpsing) glimpsing = setTimeout(glimpse, 30); // even while nobody is settling
  onActivity?.();
});

/** Asks the page's shim. It can be tampered with, so no guard rests on its answers. @param {string} question */
export function askPage(question) {
  return !dispatchEvent(new CustomEvent(settings.channel, { detail: question, cancelable: true }));
}

export function listenToPage() {
  addEventListener(
    settings.channel,
    (event) => {
      const news = /** @type {CustomEvent} */ (event).detail;
      if (news === "closedRoot") expectClosedRoots();
      if (news === "workDone") onActivity?.();
      if (news === "progress") progressAt = performance.now();
      if (/^(backgroundRequest|synchronousRequest|requestMade)$/.test(news)) tell({ requestMark: news });
      if (news === "listens") listeners.add(event.composedPath()[0]);
    },
    { capture: true },
  );
}

/** The field that kept its form from being submitted during the action. @type {Element | null} */
let objector = null;

export function listenForObjections() {
  addEventListener(
    "invalid",
    (event) => {
      const el = /** @type {HTMLInputElement} */ (event.target);
      // A script's own check fires this too, but only Chrome's refusal moves the keyboard there.
      void nextTask().then(() => (objector ??= focusedElement() === el && !editedNow.has(el) ? el : null));
    },
    { capture: true },
  );
  addEventListener("input", (event) => editedNow.add(/** @type {Element} */ (event.target)), { capture: true });
}

/** @type {Set<Element>} */
const editedNow = new Set();

export function beginAction() {
  objector = null;
  editedNow.clear();
  askPage("begin");
  for (const noted of [touched, unread, rewritten, glimpses]) noted.clear();
  mutations = 0;
  noteLooks(hasSeenCanvas);
  observePage();
}

export function observePage() {
  watchEverywhere(observer);
}

/** @param {MutationObserver} watcher */
export function watchEverywhere(watcher) {
  const options = { subtree: true, childList: true, characterData: true, attributes: true, attributeOldValue: true };
  watcher.observe(document, options);
  for (const el of usedShadowHosts) {
    const root = el.isConnected && shadowOf(el);
    if (root) watcher.observe(root, options);
    else usedShadowHosts.delete(el);
  }
}

/** @param {Element} el */
export function wasTouched(el) {
  return touched.has(el);
}

export function touchedElements() {
  return [...touched].filter((el) => el.isConnected);
}

/** Whether typing has opened a list of suggestions. @param {string} typed */
export function offersChoices(typed) {
  const suggests = (/** @type {Element} */ part) =>
    (part.textContent ?? "").toLowerCase().includes(typed.trim().toLowerCase());
  return touchedElements().some(
    (el) =>
      isSeen(el) &&
      el.getElementsByTagName("*").item(300) === null &&
      [el, ...el.querySelectorAll("*")].some(
        (part) =>
          (isOptionList(part) && !part.closest("select")) ||
          (suggests(part) &&
            (part.matches("li,a,button") ||
              isClickable(part) ||
              part.previousElementSibling?.localName === part.localName)),
      ),
  );
}

/** Spares working out the style of all that is around an element which is not rendered. @param {Element} el */
function isPlainlyGone(el) {
  return !el.checkVisibility() && getComputedStyle(el).display !== "contents";
}

function glimpse() {
  glimpsing = 0;
  forgetPage();
  for (const el of unread) {
    if (glimpses.size >= MAX_GLIMPSES) break;
    if (
      !el.isConnected ||
      el.getElementsByTagName("*").item(40) ||
      el.closest("[contenteditable],label") ||
      isPlainlyGone(el) ||
      nearest(el, isControl) ||
      sightOf(el).gone
    ) {
      unread.delete(el);
      continue;
    }
    const pieces = seenPieces(el, 300, isControl);
    for (const text of pieces) if (!saysLoading(text)) glimpses.set(clip(text, 300), el);
    if (pieces.length) unread.delete(el);
  }
}

/** The text that the watch has seen, and whether that is still there. */
export function endAction() {
  glimpse();
  const seen = [...glimpses].flatMap(([text, el]) => {
    const gone = !el.isConnected || !seenPieces(el, 300, isControl).some((piece) => clip(piece, 300) === text);
    return gone || rewritten.has(el) ? { text, gone } : [];
  });
  glimpses.clear(); // the watch goes on, for a wait that follows
  const refusal = objector && {
    subject: describe(objector),
    text: /** @type {HTMLInputElement} */ (objector).validationMessage,
  };
  objector = null;
  return { glimpses: seen, refusal };
}

/** Words that mean a wait only when dots follow them: "Processing" alone may be an order's state. */
const DOING = /^\s*(saving|checking|searching|submitting|processing|fetching|validating)\b/i;

/** @param {string} text */
function saysLoading(text) {
  return (
    text.length < 40 &&
    (/^(loading|please wait|wird geladen|chargement|cargando|加载中|正在加载|読み込み中|로딩|불러오는)/i.test(text) ||
      (DOING.test(text) && /(…|\.\.)$/.test(text)))
  );
}

/** The placeholders on show: skeletons, spinners and "Loading…". */
function placeholders() {
  if (isLargePage())
    return touchedElements().filter(
      (el) => el.ariaBusy === "true" || (!el.firstElementChild && saysLoading(squash(el.textContent ?? ""))),
    );
  const marked = document.querySelectorAll(
    "[aria-busy=true],[class*=skeleton i],[class*=spinner i],[class*=shimmer i]," +
      ".loading,.loader,.placeholder,[role=progressbar]:not([aria-valuenow])",
  );
  const signs = [...marked].slice(0, 50).filter((el) => el.ariaBusy === "true" || !/\S/.test(el.textContent ?? ""));
  const walker = document.createTreeWalker(document, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode());) {
    const { data } = /** @type {Text} */ (node);
    const parent = node.parentElement;
    if (data.length >= 80 || !parent) continue;
    // Dots that blink are elements of their own.
    const text = ((DOING.test(data) && parent.textContent) || data).trim();
    if (saysLoading(text) && /(…|\.\.|^\S+)$/.test(text)) signs.push(parent);
  }
  return signs.filter(isSeen);
}

export function looksBusy() {
  return placeholders().some((el) => !alwaysBusy.has(el));
}

export function stillBusy() {
  return placeholders().length > 0;
}

/** Whether something with text in it is still sliding or fading. Colours and endless spinners do not count. */
function isAnimating() {
  return document.getAnimations().some((animation) => {
    const effect = animation.effect;
    if (
      animation.playState !== "running" ||
      !(effect instanceof KeyframeEffect) ||
      !effect.target ||
      effect.pseudoElement
    )
      return false;
    if (
      Number(effect.getComputedTiming().endTime) > 1000 ||
      !nearest(effect.target, wasTouched) ||
      effect.target.matches("label,legend") ||
      isControl(effect.target)
    )
      return false;
    const moves = effect
      .getKeyframes()
      .some((frame) =>
        Object.keys(frame).some((name) =>
          /^(opacity|transform|translate|scale|visibility|(max)?[hH]eight|top|left|right|bottom)$/.test(name),
        ),
      );
    return moves && hasText(effect.target);
  });
}

/** Making a channel costs more than a whole task, so one is kept. @type {MessageChannel | undefined} */
let taskChannel;
/** @type {((value?: unknown) => void)[]} */
const awaitingTask = [];

export function nextTask() {
  if (!taskChannel) (taskChannel = new MessageChannel()).port1.onmessage = () => awaitingTask.shift()?.();
  taskChannel.port2.postMessage(0);
  return new Promise((done) => awaitingTask.push(done));
}

/** A tab out of sight may get no frames. @param {number} patience milliseconds */
export function nextFrame(patience = 50) {
  return new Promise((done) => {
    requestAnimationFrame(done);
    setTimeout(done, patience);
  });
}

export async function twoFrames() {
  await nextFrame();
  await nextFrame();
}

/**
 * For a page that learns of a scroll only as it is drawn, which on a busy machine can be late.
 * Its intersection observers are told in a task of their own, and ours is told in the same one.
 */
export async function scrollNoticed() {
  await nextFrame(1000);
  await new Promise((done) => {
    const last = new IntersectionObserver(() => done(last.disconnect()));
    last.observe(document.documentElement);
    setTimeout(() => done(last.disconnect()), 1000);
  });
  await nextTask();
}

/**
 * Drag libraries sample the pointer on a timer, commonly every 50 ms. This waits on
 * the page's own clock until one such period has passed with nothing rearranged.
 */
export async function restPointer() {
  for (let periods = 0, seen = -1; seen !== mutations && periods < 6; periods++) {
    seen = mutations;
    await new Promise((done) => setTimeout(done, 60));
    await nextFrame();
  }
}

/** @param {number} limit */
function nextActivity(limit) {
  return new Promise((done) => {
    const timer = setTimeout(done, limit);
    onActivity = () => done(clearTimeout(timer));
  });
}

/**
 * Waits until the action's work is done, or for limit milliseconds. quiet is how long the daemon has seen no progress.
 * Answers what is unfinished, or "", and whether that is still getting somewhere.
 * @param {{limit: number, quiet: number, loaded?: boolean}} request
 */
export async function settle({ limit, quiet, loaded = false }) {
  const start = performance.now();
  for (let calm = 0, lookedAt = start; ;) {
    const seen = mutations;
    await nextTask();
    glimpse();
    const now = performance.now();
    if (now - lookedAt > LONG_TASK) computedAt = now;
    lookedAt = now;
    const idle = now - Math.max(start - quiet, progressAt);
    const pending = askPage("isWorking") && !(loaded && !askPage("isWorkingButForTicks") && showsClock());
    const reason = reasonToWait(pending, loaded, idle);
    const isSlow = () => needsReply(loaded) || (pending && (now - computedAt < STALL_TIMEOUT || looksBusy()));
    const stalled = idle >= STALL_TIMEOUT && !(idle < SLOW_WORK_TIMEOUT && isSlow());
    if (!reason) {
      calm += seen === mutations ? 1 : 0.2;
      if (calm >= 2) return { unfinished: pending ? "working" : "" };
    } else if (stalled || now - start >= limit) {
      const unfinished = looksBusy() ? "busy" : reason === "working" ? reason : "";
      if (stalled) for (const el of placeholders()) alwaysBusy.add(el);
      return { unfinished, progressing: !stalled };
    } else {
      calm = 0;
      await nextActivity(Math.min(25, start + limit - now));
    }
  }
}

/** @param {boolean} pending @param {boolean} loaded the action loaded this document @param {number} idle */
function reasonToWait(pending, loaded, idle) {
  if (pending && (!loaded || idle < LOAD_REPLY_TIMEOUT || askPage("hasTimers") || isUnfilled())) return "working";
  if (loaded && document.readyState !== "complete" && (idle < LOAD_EVENT_TIMEOUT || isUnfilled())) return "working";
  if (mutations && isAnimating()) return "moving";
  return (mutations || loaded) && looksBusy() ? "busy" : "";
}

/** Whether a slow request is no long poll, as the page has nothing to show without it. @param {boolean} loaded */
function needsReply(loaded) {
  if (!askPage("awaitsReply")) return false;
  return looksBusy() || (loaded ? isUnfilled() : ![...rewritten].some((el) => el.isConnected && hasText(el)));
}

/** Whether the page tells a time that changes by the second: a timer, a recent moment, or one that a script draws. */
function showsClock() {
  const MINUTE = 60000;
  const isRecent = (/** @type {Element} */ el) =>
    Math.abs(Date.now() - Date.parse(el.getAttribute("datetime") ?? "")) < MINUTE;
  return [...document.querySelectorAll("[role=timer],[datetime]")].some(
    (el) => el.role === "timer" || el.localName.includes("-") || isRecent(el),
  );
}

/** Whether something that does not show yet may be about to. */
export function expectsChange() {
  const ends = (/** @type {Animation} */ animation) =>
    animation.playState === "running" && Number(animation.effect?.getComputedTiming().endTime) <= STALL_TIMEOUT;
  return askPage("mayChange") || document.getAnimations().some(ends) || stillBusy();
}

/** Whether the page is blank, or shows empty shaded boxes where content is to come. */
function isUnfilled() {
  if (!document.body || isLargePage()) return false;
  const isShaded = (/** @type {Element} */ el) => {
    if (!isBlank(el) || shadowOf(el) || el.clientWidth < 40 || el.clientHeight < 8 || !isSeen(el)) return false;
    return (
      parseColour(sightOf(el).style.backgroundColor)[3] > 0 || sightOf(el).style.backgroundImage.includes("gradient")
    );
  };
  const blank = seenPieces(document.body, 1).length === 0 && !document.querySelector("input,canvas,iframe,img");
  return blank || [...document.querySelectorAll("div,span,li,p")].filter(isShaded).length > 1;
}

/** Resolves at the next change to the page, for a caller that then looks again. @param {{limit: number}} request */
export async function pageChange({ limit }) {
  const watcher = new MutationObserver(() => onActivity?.());
  watchEverywhere(watcher);
  await nextActivity(limit);
  watcher.disconnect();
  glimpse();
}
