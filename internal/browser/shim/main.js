// The shim: the only part of belay that runs in the page's own world. The page can tamper with it,
// so it steers only how long belay waits, what it offers as clickable, and which requests a step answers for.

import { openChannel } from "./channel.js";
import { redirectClipboard } from "./clipboard.js";
import { listenerAnswers, trackListeners } from "./listeners.js";
import { trackMessages } from "./messages.js";
import { answerPrompts } from "./prompts.js";
import { trackRequests } from "./requests.js";
import { trackStorage } from "./storage.js";
import { trackTimers } from "./timers.js";
import { workAnswers } from "./work.js";

/** The entry point. @param {string} channel names the events by which it talks to the isolated world */
export function start(channel) {
  redirectClipboard();
  answerPrompts();
  openChannel(channel, { ...workAnswers, ...listenerAnswers });
  trackTimers();
  trackRequests();
  trackMessages();
  trackStorage();
  trackListeners();
}
