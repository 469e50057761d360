// The work that the page has begun and not finished, and which of it is worth waiting for.

import { action, afterHop, currentCause, nextAction, noteRecurring, runAs } from "./cause.js";
import { tell } from "./channel.js";
import { now } from "./wrap.js";
/** @import { Cause } from "./cause.js" */

/**
 * @typedef {object} Work
 * @property {Cause} cause
 * @property {"timer" | "tick" | "request" | "other"} type a tick is a timer that may only move a clock on
 * @property {number} due when a timer fires, or when other work began
 * @property {number} expires when to stop waiting for what may never answer
 */

// In milliseconds:
/** How far ahead a timer may be, for a control that is missing to be expected of it. */
const HORIZON = 5000;
/** How long after an action a poll that it began may still bring its result. */
const POLL_HORIZON = 3000;
/** After this long, open work is no sign that the page is about to change. */
const MAX_AGE = 10000;

const MAX_OPEN = 2000;

/** @type {Set<Work>} */
const open = new Set();
let actionBegan = now();

/**
 * @param {Cause} cause
 * @param {Work["type"]} type
 * @param {{delay?: number, timeout?: number}} [timing]
 * @returns {Work}
 */
export function startWork(cause, type, { delay = 0, timeout = Infinity } = {}) {
  const work = { cause, type, due: now() + delay, expires: now() + timeout };
  if (open.size >= MAX_OPEN) open.delete(/** @type {Work} */ (open.values().next().value));
  open.add(work);
  return work;
}

/** @param {Work | undefined} work */
export function finishWork(work) {
  if (work && open.delete(work) && isAwaited(work) && !anyOpen(isAwaited)) tell("workDone");
}

/** Whether a chain is the latest action's, and is going somewhere. @param {Cause} cause */
export function isActionsWork(cause) {
  return cause.action === action && cause.origin !== "page" && !cause.polls && !cause.late;
}

/** @param {Work} work */
function isAwaited(work) {
  return isActionsWork(work.cause) && now() < work.expires;
}

/** @param {Work} work */
function mayChangePage({ cause, due, expires }) {
  const time = now();
  if (cause.polls) return cause.action === action && Math.max(time, due) < actionBegan + POLL_HORIZON;
  return time < expires && due - HORIZON < time && time < due + MAX_AGE;
}

/** @param {(work: Work) => boolean} test */
function anyOpen(test) {
  for (const work of open) if (test(work)) return true;
  return false;
}

/**
 * Calls done just before whatever waits on a promise goes on, and gives that the cause which done returns.
 * @template T
 * @param {Promise<T>} promise
 * @param {(value?: T) => Cause} done
 */
export function whenSettled(promise, done) {
  return promise.then(
    (value) => {
      runAs(done(value));
      return value;
    },
    (error) => {
      runAs(done());
      throw error;
    },
  );
}

/** Counts a promise of the browser's as work. @template T @param {Promise<T>} promise @param {Cause} [cause] */
export function trackPromise(promise, cause = currentCause()) {
  const work = startWork(afterHop(cause), "other");
  return whenSettled(promise, () => {
    finishWork(work);
    return work.cause;
  });
}

export const workAnswers = {
  begin() {
    for (const { type, cause } of open) {
      const request = type === "request" && cause.history.at(-1);
      if (request) noteRecurring(request.kind); // still open: a long poll
    }
    nextAction();
    actionBegan = now();
  },
  isWorking: () => anyOpen(isAwaited),
  isWorkingButForTicks: () => anyOpen((work) => isAwaited(work) && work.type !== "tick"),
  hasTimers: () => anyOpen((work) => isAwaited(work) && (work.type === "timer" || work.type === "tick")),
  awaitsReply: () => anyOpen((work) => isAwaited(work) && work.type === "request"),
  mayChange: () => anyOpen(mayChangePage),
};
