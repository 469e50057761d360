// Requests made by scripts. They are told apart by their cause and their operation, never by address alone.

import { action, afterLink, currentCause, traceEvents } from "./cause.js";
import { tell } from "./channel.js";
import { identify, isNamedAsPoll } from "./operation.js";
import { finishWork, isActionsWork, startWork, trackPromise, whenSettled } from "./work.js";
import { afterCall, now, wrap } from "./wrap.js";
/** @import { Cause, Link } from "./cause.js" */

/**
 * @typedef {object} Call
 * @property {string} method
 * @property {string} url
 * @property {unknown} [body]
 * @property {boolean} [synchronous]
 */

// In milliseconds:
/** A request that took this long and is at once made again is a long poll. */
const MIN_LONG_POLL = 1000;
/** How long to wait for what is probably a long poll. */
const POLL_TIMEOUT = 900;
/** Nothing tells of a beacon's end. This is time for it to reach the gate. */
const BEACON_TIMEOUT = 50;

/** How often a chain may use one operation, as in reading page after page. */
const MAX_REPEATS = 12;

// A page may use these names for something of its own.
const { Request, XMLHttpRequest } = window;

export function trackRequests() {
  trackFetch();
  trackXHR();
  afterCall(Navigator.prototype, "sendBeacon", () => startWork(currentCause(), "other", { timeout: BEACON_TIMEOUT }));
}

function trackFetch() {
  /** @type {WeakMap<Response, Cause>} */
  const causes = new WeakMap();
  wrap(window, "fetch", (call, self, args) => {
    const [resource, options] = args;
    const given = resource instanceof Request ? resource : undefined;
    const request = startRequest({
      method: String(options?.method ?? given?.method ?? "GET").toUpperCase(),
      url: given?.url ?? String(resource),
      body: options?.body ?? (given?.method === "GET" ? undefined : given),
    });
    return whenSettled(
      request.send(() => Reflect.apply(call, self, args)),
      (/** @type {Response=} */ response) => {
        request.finish();
        if (response) causes.set(response, request.replyCause());
        return request.replyCause();
      },
    );
  });
  for (const reader of ["json", "text", "blob", "arrayBuffer", "bytes", "formData"]) {
    wrap(Response.prototype, reader, (call, self, args) =>
      trackPromise(Reflect.apply(call, self, args), causes.get(self)),
    );
  }
}

function trackXHR() {
  /** @type {WeakMap<XMLHttpRequest, Call>} */
  const opened = new WeakMap();
  /** @type {WeakMap<XMLHttpRequest, () => void>} */
  const unfinished = new WeakMap();
  afterCall(XMLHttpRequest.prototype, "open", (xhr, args) => {
    unfinished.get(xhr)?.(); // opening it again drops its request, with no event
    const synchronous = args.length > 2 && !args[2];
    opened.set(xhr, { method: String(args[0]).toUpperCase(), url: String(args[1]), synchronous });
  });
  wrap(XMLHttpRequest.prototype, "send", (call, xhr, args) => {
    const made = opened.get(xhr);
    if (!made) return Reflect.apply(call, xhr, args);
    opened.delete(xhr);
    const request = startRequest({ ...made, body: args[0] });
    unfinished.set(xhr, request.finish);
    traceEvents(xhr, ["readystatechange", "load", "error", "timeout", "loadend"], ({ type }) => {
      const wasSentAgain = xhr.readyState === XMLHttpRequest.OPENED; // by a listener for an earlier event
      if (type === "loadend" && !wasSentAgain) request.finish();
      return request.replyCause();
    });
    return request.send(() => Reflect.apply(call, xhr, args));
  });
}

/** @param {Call} call */
function startRequest({ method, url, body, synchronous }) {
  const began = now();
  const beganIn = action;
  /** @type {Link} */
  const link = { method, ...identify(method, url, body) };
  const before = attribute(currentCause(), link);
  const { polls, repeats, timeout } = compareWithChain(before, link);
  const cause = { ...afterLink(before, link, polls), typed: false, hops: 0, frames: 0 };
  const opensPoll = mayOpenPoll(before, method) && isNamedAsPoll(url, body);
  const work = startWork(cause, "request", { timeout: opensPoll ? POLL_TIMEOUT : timeout });
  const isBackground = method !== "GET" && (opensPoll || cause.origin === "page");
  const noteProgress = () => isActionsWork(cause) && repeats < 2 && !opensPoll && tell("progress");
  let finished = false;
  const finish = () => {
    if (finished) return;
    finished = true;
    noteProgress();
    finishWork(work);
  };
  return {
    finish,
    /** The daemon applies these marks to the request that Chrome announces between them. @param {() => any} send */
    send(send) {
      noteProgress();
      if (isBackground) tell("backgroundRequest");
      if (synchronous) tell("synchronousRequest");
      try {
        return send();
      } catch (error) {
        finish();
        throw error;
      } finally {
        if (isBackground || synchronous) tell("requestMade");
      }
    },
    /** @returns {Cause} */
    replyCause() {
      link.took = now() - began;
      return beganIn === action ? cause : { ...cause, origin: "earlier" };
    },
  };
}

/**
 * What follows a request from before the action is the page's own if it has been done before.
 * Anything new may be the action's, queued behind that request.
 * @param {Cause} cause
 * @param {Link} link
 * @returns {Cause}
 */
function attribute(cause, link) {
  if (cause.origin !== "earlier") return cause;
  if (cause.history.some(({ kind }) => kind === link.kind)) return { ...cause, origin: "page" };
  return { ...cause, action, polls: false, late: false };
}

/**
 * Whether a request repeats its chain as a poll does, and else how long to wait for it.
 * @param {Cause} cause
 * @param {Link} link
 */
function compareWithChain({ history }, link) {
  const earlier = history.filter(({ kind }) => kind === link.kind);
  const repeats = earlier.length;
  const previous = history.findLast(({ method }) => method);
  if (previous?.kind !== link.kind) return { repeats, polls: repeats >= MAX_REPEATS, timeout: Infinity };
  const took = previous.took ?? 0;
  const paused = history.at(-1) !== previous;
  const copies = earlier.filter(({ identity }) => identity === link.identity).length;
  const isCopy = previous.identity === link.identity;
  const polls = repeats >= MAX_REPEATS || (isCopy && (paused || copies > 1 || took >= MIN_LONG_POLL));
  // The next page of a list comes about as quickly as the last did. A long poll that has caught up does not.
  return { repeats, polls, timeout: POLL_TIMEOUT + 3 * took };
}

/**
 * A page connects as it loads or after a sign-in. An action's first write is its own, whatever its name.
 * @param {Cause} cause
 * @param {string} method
 */
function mayOpenPoll({ action: by, origin, history }, method) {
  if (by === 1 && origin !== "input") return true;
  return history.some((link) => link.method && (method === "GET" || link.method !== "GET"));
}
