// What led to the code that is running now. A cause is handed down from each timer, request or message
// to the next, which is how an action's chain of work is told from what the page does by itself.

import { listen } from "./wrap.js";

/**
 * @typedef {object} Cause
 * @property {number} action the action that began the chain
 * @property {"input" | "unknown" | "earlier" | "page"} origin "earlier" is the reply to a request that was
 *   open when the latest action began; "page" is the page's own business
 * @property {boolean} typed typing began it, and it has made no request yet
 * @property {boolean} polls it has led back to itself
 * @property {boolean} late it has been through a timer too long to wait for
 * @property {Link[]} history its latest requests and pauses
 * @property {number} repeatedPauses milliseconds spent in pauses that it had made before
 * @property {number} hops deferred calls and messages since its last request
 * @property {number} frames animation frames and short timers since its last request
 *
 * @typedef {object} Link
 * @property {string} kind a request's operation, or a timer's code
 * @property {unknown} identity the same only for a repeat of the very same request or timer
 * @property {string} [method] a request's
 * @property {number} [took] how long a request's reply took, in milliseconds
 */

const MAX_HISTORY = 48;
const MAX_HOPS = 150;
const MAX_RECURRING = 500;
/** A callback's cause lasts for this many turns of the promises that follow it. */
const PROMISE_TURNS = 32;

const currentEvent = /** @type {() => Event | undefined} */ (Object.getOwnPropertyDescriptor(window, "event")?.get);

/** The number of the latest action. Loading the page is the first. */
export let action = 1;
/** @type {Cause | null} */
let running = null;
/** The event that is being dispatched, if its cause is known. @type {Event | undefined} */
let dispatching;
/** @type {WeakMap<Event, Cause | undefined>} */
const eventCauses = new WeakMap();
/** @type {WeakMap<EventTarget, (event: Event) => Cause | undefined>} */
const eventSources = new WeakMap();
/** The kinds of request and timer that the page has been seen to repeat. @type {Set<string>} */
const recurring = new Set();

export function nextAction() {
  action++;
}

/** Work of no known cause is taken for the latest action's. @returns {Cause} */
export function currentCause() {
  if (running) return running;
  const event = currentEvent.call(window);
  if (event) traceEvent(event);
  const known = dispatching?.eventPhase ? eventCauses.get(dispatching) : undefined;
  if (known) return known;
  const isInput = event instanceof UIEvent || event?.type === "change" || event?.type === "submit";
  return {
    action,
    origin: isInput ? "input" : "unknown",
    typed: event instanceof InputEvent || (event instanceof KeyboardEvent && isTyping(event)),
    polls: false,
    late: false,
    history: [],
    repeatedPauses: 0,
    hops: 0,
    frames: 0,
  };
}

/** @param {KeyboardEvent} event */
function isTyping({ key, ctrlKey, metaKey, target }) {
  return target instanceof HTMLInputElement && !ctrlKey && !metaKey && /^(.|Backspace|Delete)$/u.test(key);
}

/** Gives a cause to the callback that runs next, and to the promises that follow it. @param {Cause} cause */
export function runAs(cause) {
  running = cause;
  void expire(cause);
}

/** It awaits, as each queueMicrotask would be a call out of the engine. @param {Cause} cause */
async function expire(cause) {
  for (let turn = 0; turn <= PROMISE_TURNS && running === cause; turn++) await null;
  if (running === cause) running = null;
}

/**
 * Gives a cause to the listeners of a target's events. causeOf is called once for each event.
 * @param {EventTarget} target
 * @param {string[]} types
 * @param {(event: Event) => Cause | undefined} causeOf
 */
export function traceEvents(target, types, causeOf) {
  eventSources.set(target, (event) => (types.includes(event.type) ? causeOf(event) : undefined));
  for (const type of types) listen.call(target, type, traceEvent, { capture: true });
}

/** The page's own listener may run before ours, so either may get here first. @param {Event} event */
function traceEvent(event) {
  const causeOf = event.currentTarget && eventSources.get(event.currentTarget);
  if (!causeOf || eventCauses.has(event)) return;
  eventCauses.set(event, causeOf(event));
  if (!dispatching?.eventPhase) dispatching = event;
}

/** The cause after a step that takes no time to speak of. @param {Cause} cause @returns {Cause} */
export function afterHop(cause) {
  return { ...cause, hops: cause.hops + 1, polls: cause.polls || cause.hops >= MAX_HOPS };
}

/**
 * The cause after a request or a pause.
 * @param {Cause} cause
 * @param {Link} link
 * @param {boolean} polls
 * @returns {Cause}
 */
export function afterLink(cause, link, polls) {
  if (polls) noteRecurring(link.kind);
  const isEcho = cause.origin === "unknown" && recurring.has(link.kind);
  return { ...cause, polls: cause.polls || polls || isEcho, history: [...cause.history.slice(-MAX_HISTORY), link] };
}

/** @param {string} kind */
export function noteRecurring(kind) {
  if (recurring.size < MAX_RECURRING) recurring.add(kind);
}
