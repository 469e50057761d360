// The session's own clipboard, which is kept in the daemon. A page learns what it holds only from a paste.

import { enterField, takesText } from "./fields.js";
import { elementOf, Refusal } from "./refs.js";
import { tell } from "./secrets.js";
import { isDisabled, isReadOnly, isSecretField, isTextField } from "./state.js";
import { focusedElement, isText, nearest } from "./tree.js";

/** @typedef {{text: string, html: string, around?: string, secret?: boolean}} Clip */

let refusesPastes = false;
let hearsPastes = false;
/** Whether the page has left the latest cut to the browser. */
let cutIsOurs = false;

export function listenToClipboard() {
  addEventListener(
    "paste",
    (event) => {
      hearsPastes = true;
      if (event.isTrusted ? refusesPastes : !event.bubbles) swallow(event);
    },
    true,
  );
  for (const command of ["copy", "cut"]) {
    // A page's own Copy button.
    addEventListener(
      command,
      (event) => {
        if (!event.isTrusted || !("belayOwnsClipboard" in globalThis)) return;
        swallow(event);
        const copied = copySelection(command);
        if (!copied.secret) {
          tell({ copied });
          setTimeout(finishCut);
        }
      },
      true,
    );
  }
  addEventListener("belaycopy", (event) => {
    const text = /** @type {CustomEvent} */ (event).detail;
    if (navigator.userActivation.isActive && typeof text === "string") tell({ copied: { text, html: "" } });
  });
  addEventListener(
    "dragstart",
    (event) => {
      const el = focusedElement();
      if (el && isSecretField(el)) swallow(event);
    },
    true,
  );
}

/** @param {{on: boolean}} request */
export function refusePastes({ on }) {
  refusesPastes = on;
  hearsPastes = false;
  if (on) dispatchEvent(new Event("paste")); // document.open() drops every listener
  if (on && !hearsPastes)
    throw new Refusal("unguarded", {
      detail:
        "this page has rewritten itself, so a middle click could paste another session's text. Use click --modifiers Control",
    });
}

/**
 * Offers a clipboard event to the page, and says whether it is left to the browser.
 * @param {string} command
 * @param {DataTransfer} clipboardData
 */
function offerClipboard(command, clipboardData) {
  const target = focusedElement() ?? document.documentElement;
  return target.dispatchEvent(
    new ClipboardEvent(command, { clipboardData, bubbles: true, cancelable: true, composed: true }),
  );
}

/** @param {string} command @returns {Clip} */
function copySelection(command) {
  const el = focusedElement();
  cutIsOurs = false;
  if (el && isSecretField(el)) return { text: "", html: "", secret: true };
  const selection = getSelection(),
    data = new DataTransfer();
  const anchors = [selection?.anchorNode, selection?.focusNode].map((node) =>
    node && isText(node) ? node.parentNode?.textContent : "",
  );
  const around = el && isTextField(el) ? el.value : anchors.join("\n");
  if (!offerClipboard(command, data))
    return { text: data.getData("text/plain"), html: data.getData("text/html"), around };
  cutIsOurs = command === "cut";
  const text =
    el && isTextField(el) && el.selectionStart !== null
      ? el.value.slice(el.selectionStart, el.selectionEnd ?? 0)
      : String(selection ?? "");
  cutIsOurs &&= text !== "";
  return { text, html: "", around };
}

export function finishCut() {
  if (cutIsOurs) document.execCommand("delete");
  cutIsOurs = false;
}

/** @param {Clip} clip */
function paste({ text, html }) {
  const data = new DataTransfer();
  if (text) data.setData("text/plain", text);
  if (html) data.setData("text/html", html);
  if (offerClipboard("paste", data) && text) document.execCommand("insertText", false, text);
}

/** @param {{ref: number, clip: Clip}} request */
export async function pasteAtClick({ ref, clip }) {
  const el = nearest(elementOf(ref), takesText);
  if (!(el instanceof HTMLElement) || isReadOnly(el) || isDisabled(el) || !clip.text) return;
  await enterField({ ref, replace: false });
  paste(clip);
}

/**
 * A page may keep the key for itself, as a terminal does Control+c.
 * @param {{command: string, key: KeyboardEventInit, clip: Clip}} request
 */
export function clipboardKey({ command, key, clip }) {
  const target = focusedElement() ?? document.documentElement;
  const play = (/** @type {string} */ type) =>
    target.dispatchEvent(new KeyboardEvent(type, { ...key, bubbles: true, cancelable: true, composed: true }));
  cutIsOurs = false;
  const copied = !play("keydown") ? undefined : command === "paste" ? paste(clip) : copySelection(command);
  play("keyup");
  return copied;
}

/** Keeps an event from the browser and from the page. @param {Event} event */
function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}
