// Scrolling, and going through lists that draw only the rows in sight.

import { forgetPage } from "./api.js";
import { hasWords, holdersOf, locate } from "./locate.js";
import { resolve } from "./refs.js";
import { askPage, looksBusy, nextFrame, nextTask, scrollNoticed, twoFrames } from "./settle.js";
import { boxOf, isSeen, seenText, sightOf } from "./sight.js";
import { draws, nearest, queryDeep, shadowOf, squash } from "./tree.js";
/** @import { Step } from "./locate.js" */

const GROW_WAIT = 1200;

export function pageScroller() {
  return document.scrollingElement ?? document.documentElement;
}

/** @param {Element} scroller */
export function scrollStates(scroller) {
  const states = [`at ${Math.round(scroller.scrollTop)} of ${scroller.scrollHeight}`];
  if (mayHoldMore(scroller)) states.push("more on scrolling");
  return states;
}

/** The longest run of sibling rows near the middle of what a scroller shows. @param {Element} scroller */
export function rowsIn(scroller) {
  let list = null;
  let level = [scroller === pageScroller() ? (document.body ?? scroller) : scroller];
  for (let depth = 0; depth < 10 && level.length && !list; depth++) {
    const tall = level.filter(
      (el) =>
        el.children.item(4) &&
        el.children[1].localName === el.children[3].localName &&
        el.children[1].classList[0] === el.children[3].classList[0],
    );
    list = tall.find(
      (el) =>
        el.getBoundingClientRect().height > scroller.clientHeight / 2 ||
        el.children[3].getBoundingClientRect().height * el.childElementCount > scroller.clientHeight / 2,
    );
    level = level
      .flatMap((el) =>
        el.children.item(40)
          ? []
          : [...(shadowOf(el) ?? el).children].filter((child) => !sightOf(child).gone && !sightOf(child).scrolls),
      )
      .slice(0, 200);
  }
  return list ?? null;
}

/** The stretch of the scroller, from its top, that drawn rows cover. @param {Element} scroller @param {Element} list */
function drawnStretch(scroller, list) {
  const rows = list.children.item(400)
    ? [list.children[0], /** @type {Element} */ (list.lastElementChild)]
    : [...list.children];
  const boxes = rows
    .filter((row) => /\S/.test(row.textContent ?? ""))
    .map((row) => row.getBoundingClientRect())
    .filter((box) => box.height > 0);
  const origin = (scroller === pageScroller() ? 0 : scroller.getBoundingClientRect().top) - scroller.scrollTop;
  return {
    top: Math.min(...boxes.map((box) => box.top)) - origin,
    bottom: Math.max(...boxes.map((box) => box.bottom)) - origin,
  };
}

/** Whether scrolling may draw or load rows that are not in the document now. @param {Element} scroller */
export function mayHoldMore(scroller) {
  if (scroller.scrollHeight <= scroller.clientHeight + 4 || !askPage("watchesScrolling")) return false;
  const list = rowsIn(scroller);
  if (!list) return false;
  const { top, bottom } = drawnStretch(scroller, list);
  const blank =
    (scroller === pageScroller() ? (list.parentElement?.getBoundingClientRect().height ?? 0) : scroller.scrollHeight) -
    (bottom - top);
  const isVirtual = blank > 3 * scroller.clientHeight && (list.parentElement?.childElementCount ?? 0) < 5;
  return (
    isVirtual ||
    (list.children.item(9) !== null &&
      bottom > scroller.scrollHeight - 250 &&
      bottom - top > scroller.clientHeight * 0.7)
  );
}

/** What scrolls el, or the main scroller if there is no el. @param {Element} [el] */
export function scrollerFor(el) {
  const scrolls = (/** @type {Element} */ at) => !sightOf(at).gone && sightOf(at).scrolls;
  const largestIn = (/** @type {Element | Document} */ scope) =>
    queryDeep(scope, "*")
      .filter((at) => at.scrollHeight > at.clientHeight + 4 && at.clientHeight > 0 && scrolls(at))
      .sort((a, b) => b.clientWidth * b.clientHeight - a.clientWidth * a.clientHeight)[0];
  const page = pageScroller();
  if (el) return (scrolls(el) ? el : (largestIn(el) ?? nearest(el, scrolls))) ?? page;
  const modal = document.querySelector("dialog:modal,[aria-modal=true]");
  return (
    (modal && isSeen(modal) && (scrolls(modal) ? modal : largestIn(modal))) ||
    (page.scrollHeight > page.clientHeight + 4 ? page : (largestIn(document) ?? page))
  );
}

/** @param {{ref?: number, direction: string, by: number}} request */
export function scrollPart({ ref, direction, by }) {
  const el = ref ? resolve(ref) : undefined;
  const sideways = direction === "left" || direction === "right";
  const scroller =
    (sideways &&
      nearest(el ?? null, (at) => at.scrollWidth > at.clientWidth + 4 && sightOf(at).style.overflowX !== "visible")) ||
    scrollerFor(el);
  const before = [scrollX, scrollY, scroller.scrollLeft, scroller.scrollTop].join();
  if (el && !direction && (!draws(el, scroller) || scroller === pageScroller())) {
    el.scrollIntoView({
      block: boxOf(el).height > innerHeight ? "start" : "center",
      inline: "nearest",
      behavior: "instant",
    });
  } else {
    const screen = (sideways ? scroller.clientWidth : scroller.clientHeight) * 0.9;
    const distance =
      (direction === "top" || direction === "bottom" ? scroller.scrollHeight : by || screen) *
      (/up|left|top/.test(direction) ? -1 : 1);
    scroller.scrollBy({ [sideways ? "left" : "top"]: distance, behavior: "instant" });
  }
  return {
    moved: before !== [scrollX, scrollY, scroller.scrollLeft, scroller.scrollTop].join(),
    at: Math.round(sideways ? scroller.scrollLeft : scroller.scrollTop),
    of: sideways ? scroller.scrollWidth : scroller.scrollHeight,
  };
}

/** Waits until test holds, looking after each frame. @param {() => boolean} test @param {number} limit */
async function framesUntil(test, limit) {
  const end = performance.now() + limit;
  for (forgetPage(); !test(); forgetPage()) {
    if (performance.now() > end) return false;
    await nextFrame();
  }
  return true;
}

/**
 * Scrolls from the top to the end, calling look at each stop until it answers true.
 * @param {Element} scroller @param {() => boolean} look @param {number} limit milliseconds
 * @returns {Promise<"found" | "end" | "time">}
 */
export async function sweep(scroller, look, limit) {
  const end = performance.now() + limit;
  const stretch = () => {
    const list = rowsIn(scroller);
    return list ? drawnStretch(scroller, list) : { top: 0, bottom: scroller.scrollHeight };
  };
  for (let to = 0; performance.now() < end;) {
    scroller.scrollTo({ top: to, behavior: "instant" });
    // Chrome would tell the page at its next frame. Telling it now makes a long list many times quicker.
    (scroller === pageScroller() ? document : scroller).dispatchEvent(
      new Event("scroll", { bubbles: scroller === pageScroller() }),
    );
    await nextTask();
    const top = scroller.scrollTop,
      height = scroller.scrollHeight;
    const atEnd = top + scroller.clientHeight >= height - 2;
    await framesUntil(
      () =>
        stretch().top <= top + scroller.clientHeight / 2 &&
        stretch().bottom >= Math.min(top + scroller.clientHeight * 0.7, height - 250),
      250,
    );
    if (look()) return "found";
    if (atEnd) {
      await scrollNoticed();
      await framesUntil(
        () => scroller.scrollHeight > height || !(askPage("isWorking") || looksBusy()),
        Math.min(GROW_WAIT * 3, end - performance.now()),
      );
      if (scroller.scrollHeight <= height) return look() ? "found" : "end";
      await scrollNoticed(); // the page must see its end go out of view before it will load more
    }
    to = Math.max(top + scroller.clientHeight * 0.6, Math.min(stretch().bottom - 40, scroller.scrollHeight));
  }
  return "time";
}

/**
 * Goes through the lists that may hold more, until a locator or a text is there.
 * @param {{ref?: number, steps?: Step[], text?: string, anywhere?: boolean, limit: number}} request
 */
export async function seek({ ref, steps, text = "", anywhere, limit }) {
  const candidates = ref
    ? [scrollerFor(resolve(ref))]
    : [
        ...queryDeep(document, "*").filter(
          (el) => el.scrollHeight > el.clientHeight + 4 && el.clientHeight > 0 && sightOf(el).scrolls,
        ),
        pageScroller(),
      ];
  const likely = candidates.filter(mayHoldMore);
  const scrollers = likely.length || !anywhere ? likely : ref ? candidates : [scrollerFor()];
  const sought = () =>
    steps
      ? locate({ steps, starts: [{ step: 0, ranks: [] }] }).count > 0
      : holdersOf(document, text).some((el) =>
          hasWords(seenText(el, Infinity).toLowerCase(), squash(text).toLowerCase()),
        );
  let outcome = "none";
  const end = performance.now() + limit;
  for (const scroller of scrollers) {
    const top = scroller.scrollTop;
    // The end is the likeliest place that the start does not show, and in a virtual list the dearest to reach.
    if (scroller.scrollHeight > 50 * scroller.clientHeight) {
      scroller.scrollTo({ top: scroller.scrollHeight, behavior: "instant" });
      await twoFrames();
      if (await framesUntil(sought, 150)) return "found";
    }
    outcome = await sweep(scroller, sought, end - performance.now());
    if (outcome !== "found") scroller.scrollTo({ top, behavior: "instant" });
    await twoFrames();
    if (outcome === "found") break;
  }
  return outcome;
}
