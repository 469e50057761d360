// Timers and animation frames.

import { action, afterHop, afterLink, currentCause, runAs } from "./cause.js";
import { finishWork, startWork } from "./work.js";
import { afterCall, wrap } from "./wrap.js";
/** @import { Cause } from "./cause.js" */
/** @import { Work } from "./work.js" */

// In milliseconds:
/** A timer up to this only defers a call, as libraries of promises do. */
const MAX_DEFERRAL = 4;
/** A timer up to this stands in for an animation frame. */
const MAX_FRAME = 20;
const MAX_AWAITED = 1000;
const MAX_DEBOUNCE = 2000;
/** What a chain may spend on pauses that it has made before, until it is taken for a poll. */
const MAX_REPEATED_PAUSES = 600;
/** An earlier action's timer that is shorter than this may be a loop that handles the latest action's input. */
const MIN_OWN_PERIOD = 200;
const CLOCK_TICK = 1000;

const MAX_FRAMES = 4;

const codeOf = Function.prototype.toString;

export function trackTimers() {
  /** The two kinds of timer share their ids. @type {Map<unknown, Work>} */
  const timers = new Map();
  track("setTimeout", "clearTimeout", timers, afterTimeout);
  track("setInterval", "clearInterval", timers, (cause) => ({ ...cause, polls: true }));
  track("requestAnimationFrame", "cancelAnimationFrame", new Map(), afterFrame);
}

/**
 * @param {string} set
 * @param {string} clear
 * @param {Map<unknown, Work>} scheduled by id
 * @param {(cause: Cause, callback: Function, delay: number) => Cause} after
 */
function track(set, clear, scheduled, after) {
  /** @param {unknown} id */
  const forget = (id) => {
    finishWork(scheduled.get(id));
    scheduled.delete(id);
  };
  wrap(window, set, (call, self, args) => {
    const callback = args[0];
    if (typeof callback !== "function") return Reflect.apply(call, self, args);
    const delay = Number(args[1]) || 0;
    const cause = after(currentCause(), callback, delay);
    /** @this {unknown} @param {unknown[]} given */
    args[0] = function (...given) {
      runAs(cause.action !== action && delay >= MIN_OWN_PERIOD ? { ...cause, origin: "page" } : cause);
      if (set !== "setInterval") forget(id);
      return Reflect.apply(callback, this, given);
    };
    const id = Reflect.apply(call, self, args);
    scheduled.set(id, startWork(cause, action === 1 && delay === CLOCK_TICK ? "tick" : "timer", { delay }));
    return id;
  });
  afterCall(window, clear, (_, [id]) => forget(id));
}

/** @param {Cause} cause @returns {Cause} */
function afterFrame(cause) {
  return {
    ...cause,
    frames: cause.frames + 1,
    polls: cause.polls || cause.frames >= MAX_FRAMES,
    // A drawing loop may also handle input, so what it sends is never put down to the page alone.
    origin: cause.origin === "page" ? "unknown" : cause.origin,
  };
}

/** @param {Cause} cause @param {Function} callback @param {number} delay @returns {Cause} */
function afterTimeout(cause, callback, delay) {
  if (delay <= MAX_DEFERRAL) return afterHop(cause);
  if (delay <= MAX_FRAME) return afterFrame(cause);
  const code = codeOf.call(callback);
  // Every sleep passes the browser's own function, so only the place of the call tells one from another.
  const place = code.endsWith("[native code] }") && !callback.name ? callSite() : "";
  const link = {
    kind: `${Math.round(Math.log2(delay))} ${place || callback.name + code.slice(0, 80)}`,
    identity: place || callback,
  };
  const earlier = cause.history.filter(({ kind }) => kind === link.kind);
  const repeatedPauses = cause.repeatedPauses + (earlier.length ? delay : 0);
  const loops = earlier.some(({ identity }) => identity === link.identity) || repeatedPauses > MAX_REPEATED_PAUSES;
  // A debounce may find that more was typed, and set its timer once again.
  const polls = loops && !(cause.typed && earlier.length === 1);
  const late = cause.late || delay > (cause.typed ? MAX_DEBOUNCE : MAX_AWAITED);
  return { ...afterLink(cause, link, polls), repeatedPauses, late };
}

/** The page's innermost calls: enough to get out of a sleep function, and no further. */
function callSite() {
  const OWN_LINES = 4;
  return String(new Error().stack)
    .split("\n")
    .slice(OWN_LINES, OWN_LINES + 4)
    .join();
}
