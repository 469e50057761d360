// Messages to workers, to sockets, and through channels, which frameworks also use to defer their drawing.

import { action, afterHop, afterLink, currentCause, traceEvents } from "./cause.js";
import { finishWork, startWork } from "./work.js";
import { afterCall, now } from "./wrap.js";
/** @import { Cause } from "./cause.js" */
/** @import { Work } from "./work.js" */

// Nothing says whether a message will be answered. These are how long to wait, in milliseconds.
const WORKER_TIMEOUT = 2500;
const LOADING_WORKER_TIMEOUT = 1000;
/** For a worker that did not answer the last time, and for a port that nobody may be listening on. */
const SILENT_TIMEOUT = 100;
const SOCKET_TIMEOUT = 300;

const MAX_UNANSWERED = 200;

/** The other end of each port, while that is in this page. @type {WeakMap<object, MessagePort>} */
const peers = new WeakMap();
/** The work that waits for a target's next messages, oldest first. @type {WeakMap<EventTarget, Work[]>} */
const waiting = new WeakMap();

/** When each worker last sent a message. @type {WeakMap<EventTarget, number>} */
const answeredAt = new WeakMap();

export function trackMessages() {
  pairPorts();
  for (const { prototype } of [Worker, MessagePort]) {
    afterCall(prototype, "postMessage", (sender, [, options]) => {
      const transferred = Array.isArray(options) ? options : options?.transfer;
      if (Array.isArray(transferred)) transferred.forEach(unpair);
      const peer = peers.get(sender);
      const cause = afterHop(currentCause());
      if (peer) expectMessage(peer, cause, SILENT_TIMEOUT);
      else expectMessage(sender, cause, workerTimeout(sender, transferred));
    });
  }
  afterCall(Worker.prototype, "terminate", (worker) => waiting.get(worker)?.splice(0).forEach(finishWork));
  afterCall(WebSocket.prototype, "send", (socket) => {
    const cause = currentCause();
    const link = { kind: "socket", identity: socket };
    const polls = cause.history.filter(({ kind }) => kind === link.kind).length > 3;
    // A socket may answer with no message or with many, so only the latest that was sent is matched.
    waiting.get(socket)?.splice(0).forEach(finishWork);
    expectMessage(socket, afterLink(cause, link, polls), SOCKET_TIMEOUT);
  });
}

function pairPorts() {
  const getterOf = (/** @type {string} */ name) =>
    /** @type {() => MessagePort} */ (Object.getOwnPropertyDescriptor(MessageChannel.prototype, name)?.get);
  const first = getterOf("port1");
  const second = getterOf("port2");
  const paired = new WeakSet();
  /** @param {() => MessagePort} get @param {MessageChannel} channel */
  const apply = (get, channel) => {
    if (!paired.has(channel)) {
      peers.set(first.call(channel), second.call(channel)).set(second.call(channel), first.call(channel));
      paired.add(channel);
    }
    return get.call(channel);
  };
  Object.defineProperties(MessageChannel.prototype, {
    port1: { get: new Proxy(first, { apply }) },
    port2: { get: new Proxy(second, { apply }) },
  });
}

/** The port that stays behind now leads to a worker. @param {object} transferred */
function unpair(transferred) {
  const peer = peers.get(transferred);
  if (peer) peers.delete(peer);
}

/** @param {EventTarget} worker @param {unknown} transferred */
function workerTimeout(worker, transferred) {
  const connects = Array.isArray(transferred) && transferred.some((item) => item instanceof MessagePort);
  const ignored = (waiting.get(worker) ?? []).filter(
    ({ due, expires }) => due > (answeredAt.get(worker) ?? 0) && expires < now(),
  );
  // Setting a worker up takes a message or two that it need not answer.
  if (connects || ignored.length > 2 || ignored.some(({ cause }) => cause.action > 1)) return SILENT_TIMEOUT;
  return action === 1 ? LOADING_WORKER_TIMEOUT : WORKER_TIMEOUT;
}

/** @param {EventTarget} target @param {Cause} cause @param {number} timeout */
function expectMessage(target, cause, timeout) {
  const queue = waiting.get(target) ?? [];
  if (!waiting.has(target)) {
    waiting.set(target, queue);
    traceEvents(target, ["message", "messageerror", "error"], (event) => takeAnswered(queue, event));
  }
  if (queue.length >= MAX_UNANSWERED) finishWork(queue.shift());
  queue.push(startWork(cause, "other", { timeout }));
}

/** Finishes the work that a message answers, and gives its cause. @param {Work[]} queue @param {Event} event */
function takeAnswered(queue, event) {
  const target = /** @type {EventTarget} */ (event.currentTarget);
  const isLocal = peers.has(target);
  answeredAt.set(target, now());
  // What was given up on must not take the answer to a later message.
  while (!isLocal && queue.length && queue[0].expires < now()) finishWork(queue.shift());
  if (!isLocal && tellsProgress(event)) return queue[0]?.cause;
  const work = queue.shift();
  finishWork(work);
  return work?.cause;
}

/** Whether a worker's message only says how far it has got. @param {Event} event */
function tellsProgress(event) {
  const data = /** @type {MessageEvent} */ (event).data;
  return (
    data?.type === "progress" ||
    data?.status === "progress" ||
    (typeof data?.progress === "number" && Object.keys(data).length === 1)
  );
}
