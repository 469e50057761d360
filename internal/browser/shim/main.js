// The shim: the only part of belay that runs in the page's own world. The page can tamper with it,
// so it steers only how long belay waits, what it offers as clickable, and which requests a step answers for.

import { trackActivity } from "./activity.js";
import { redirectClipboard } from "./clipboard.js";

/** The entry point. @param {string} channel names the events by which it talks to the isolated world */
export function start(channel) {
  redirectClipboard();
  trackActivity(channel);
}
