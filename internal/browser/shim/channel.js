// Talking to belay's isolated world, by events whose name the page is not told.

import { afterCall, listen } from "./wrap.js";

const Signal = CustomEvent;
const dispatch = EventTarget.prototype.dispatchEvent;
let channel = "";

/** @param {string} news @param {EventTarget} [subject] */
export function tell(news, subject = window) {
  dispatch.call(subject, new Signal(channel, { detail: news, composed: true }));
}

/** @param {string} name @param {Record<string, (() => unknown) | undefined>} answers to questions of yes or no */
export function openChannel(name, answers) {
  channel = name;
  /** @param {Event} event */
  const answer = (event) => {
    if (answers[/** @type {CustomEvent} */ (event).detail]?.()) event.preventDefault();
  };
  const connect = () => listen.call(window, channel, answer);
  connect();
  // These remove the window's listeners.
  afterCall(Document.prototype, "open", connect);
  afterCall(Document.prototype, "write", connect);
}
