// IndexedDB, and the other stores and computations that answer in a later task.

import { afterHop, currentCause, traceEvents } from "./cause.js";
import { finishWork, startWork, trackPromise } from "./work.js";
import { afterCall, wrap } from "./wrap.js";

export function trackStorage() {
  for (const name of ["open", "deleteDatabase"]) {
    afterCall(IDBFactory.prototype, name, (_, __, request) =>
      trackUntil(request, ["success", "error", "blocked"], ["upgradeneeded"]),
    );
  }
  // The events of a transaction's requests pass through it.
  afterCall(IDBDatabase.prototype, "transaction", (_, __, transaction) =>
    trackUntil(transaction, ["complete", "abort"], ["success", "error"]),
  );
  for (const name of ["readAsText", "readAsArrayBuffer", "readAsDataURL"]) {
    afterCall(FileReader.prototype, name, (reader) => trackUntil(reader, ["load", "error", "abort"], ["loadend"]));
  }
  trackPromises(Blob.prototype, ["text", "arrayBuffer"]);
  // These exist only in secure contexts.
  trackPromises(window.CacheStorage?.prototype, ["open", "match"]);
  trackPromises(window.Cache?.prototype, ["match", "put"]);
  trackPromises(window.SubtleCrypto?.prototype, [
    "digest",
    "encrypt",
    "decrypt",
    "sign",
    "importKey",
    "deriveKey",
    "deriveBits",
  ]);
}

/** @param {EventTarget} target @param {string[]} endings @param {string[]} others events that carry the work on */
function trackUntil(target, endings, others) {
  const work = startWork(afterHop(currentCause()), "other");
  traceEvents(target, [...endings, ...others], ({ type }) => {
    if (endings.includes(type)) finishWork(work);
    return work.cause;
  });
}

/** @param {object | undefined} prototype @param {string[]} names */
function trackPromises(prototype, names) {
  for (const name of names) wrap(prototype, name, (call, self, args) => trackPromise(Reflect.apply(call, self, args)));
}
