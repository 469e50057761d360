// Telling the daemon of the secrets in a page, and keeping searches from spelling one out.

import { holdersOf } from "./locate.js";
import { elementOf, Refusal } from "./refs.js";
import { glimpses } from "./settle.js";
import { describe, isSecretField, isTextField, valueOf } from "./state.js";
import { draws, focusedElement, knownShadowRoots, queryDeep, squash } from "./tree.js";
import { wordSet } from "./words.js";

/**
 * Text of this document that the daemon has called secret, each with what stands in for it.
 * @type {{text: string, mask: string}[]}
 */
export let maskedTexts = [];
let lastOffered = "";
let offers = 0;
/** @type {Set<string>} */
const toldValues = new Set();
/** @type {WeakSet<EventTarget>} */
const typedInto = new WeakSet();
const TEXTLESS_METHODS = wordSet(`aim disarm throughFrame beginAction observePage twoFrames setMaskedTexts offerText
  controlFacts isAsViewed commitField expectsChange endTyping heedAria`);
const MAX_TOLD = 2000;
const MAYBE_CARD = /\d{4}(?:(?:%20|\D{0,6})\d{4,6}){2}/;
const PARTIAL_MATCH = /\[(?:[^\]|=]*\|)?([^\]=|]+?)[\^$*~|]=/g;

/** @param {object} news */
export function tell(news) {
  /** @type {{belayTell?: (news: string) => void}} */ (globalThis).belayTell?.(JSON.stringify(news));
}

/** @param {string} kind @param {string} name @param {string} value */
function tellCredential(kind, name, value) {
  if (value.length < 4 || value.length > 16384 || toldValues.has(kind + name + value)) return;
  // The daemon keeps what it was told. This only spares telling it again.
  if (toldValues.size >= MAX_TOLD) toldValues.clear();
  toldValues.add(kind + name + value);
  tell({ met: { kind, name, value } });
}

/** @param {Element} el */
function noticeField(el) {
  if (!(el instanceof HTMLInputElement) || !isSecretField(el)) return;
  tellCredential(
    typedInto.has(el) ? "typed" : "prefilled",
    /one-time-code/.test(el.autocomplete) ? "code" : /cc-/.test(el.autocomplete) ? "card" : "password",
    el.value,
  );
}

export function noticeFields() {
  for (const root of [document, ...knownShadowRoots()]) {
    for (const el of root.querySelectorAll("input[type=password],input[autocomplete]"))
      if (!typedInto.has(el)) noticeField(el);
  }
}

function noticeStorage() {
  try {
    for (const storage of [localStorage, sessionStorage]) {
      for (const name of Object.keys(storage))
        if (/token|auth|jwt|sess|secret|oidc|credential|key/i.test(name))
          tellCredential("stored", name, storage.getItem(name) ?? "");
    }
    for (const cookie of document.cookie.split("; "))
      tellCredential("stored", cookie.split("=", 1)[0], cookie.slice(cookie.indexOf("=") + 1));
  } catch {
    // A sandboxed document has neither.
  }
}

/**
 * A frame that nobody sees is asked only to settle, and what it stores may be echoed in another.
 * @param {string} method
 */
export function mayEchoSecrets(method) {
  if (method === "settle") return window !== top;
  return !TEXTLESS_METHODS.has(method);
}

/** Runs before each answer, so that the daemon knows a secret by the time it reads an echo of it. */
export function noticeSecrets() {
  noticeFields();
  noticeStorage();
}

export function listenForSecretsAndDownloads() {
  const origin = (/** @type {Event} */ event) => event.composedPath()[0];
  addEventListener("input", (event) => event.isTrusted && typedInto.add(focusedElement() ?? origin(event)), true);
  addEventListener("change", (event) => noticeField(/** @type {Element} */ (origin(event))), true);
  addEventListener("DOMContentLoaded", noticeFields, true);
  /** @type {{navigation?: EventTarget}} */ (globalThis).navigation?.addEventListener("navigate", (event) => {
    if (/** @type {{downloadRequest?: string | null}} */ (event).downloadRequest != null) tell({ download: true });
  });
}

/**
 * All that a search could match, for the daemon to look through. It is null if none of it can be news.
 * @param {{attributes: boolean, known: number, searched: number}} request
 */
export function offerText({ attributes, known, searched }) {
  const roots = [document.documentElement, ...knownShadowRoots()];
  const parts = [String(known), ...glimpses.keys(), ...roots.map((root) => root?.textContent ?? "")];
  for (const root of roots) {
    for (const el of root?.querySelectorAll(attributes ? "*" : "input,textarea,[aria-label],[title],[alt]") ?? []) {
      if (isTextField(el)) parts.push(el.value);
      for (const { name, value } of el.attributes)
        if (attributes || /^(aria-label|title|alt|placeholder|value)$/.test(name)) parts.push(value);
    }
  }
  const whole = parts.join("\n");
  if ((whole === lastOffered && searched === offers) || (known + toldValues.size === 0 && !MAYBE_CARD.test(whole)))
    return null;
  lastOffered = whole;
  // Again node by node, as a short code is a secret only where it stands as a word.
  for (const root of roots) {
    const walker = root && document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (walker?.nextNode()) parts.push(walker.currentNode.nodeValue ?? "");
  }
  return { text: parts.join("\n").toWellFormed(), serial: ++offers };
}

/** Answers whether any was new. @param {{found: {text: string, mask: string}[]}} request */
export function setMaskedTexts({ found }) {
  // The old ones stay: a toast that has gone can still be asked about.
  const all = new Map(
    [...maskedTexts, ...found.map(({ text, mask }) => ({ text: squash(text), mask }))].map((secret) => [
      secret.text,
      secret,
    ]),
  );
  const before = maskedTexts.length;
  maskedTexts = [...all.values()].filter(({ text }) => text).sort((a, b) => b.text.length - a.text.length);
  return maskedTexts.length > before;
}

/** Text as the caller is shown it, which is all that a search may match. @param {string} text */
export function withSecretsMasked(text) {
  for (const secret of maskedTexts) text = text.replaceAll(secret.text, () => secret.mask);
  return text;
}

/**
 * Refuses a selector that matches part of an attribute in which the page has a secret, whatever its guess.
 * @param {string} selector
 */
export function refuseProbe(selector) {
  if (!selector.includes("=")) return;
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(selector + " {}");
  // Without escapes and comments.
  const spelled = /** @type {CSSStyleRule | undefined} */ (sheet.cssRules[0])?.selectorText ?? selector;
  for (const [, name] of spelled.matchAll(PARTIAL_MATCH)) {
    const holds = (/** @type {Element} */ el) =>
      [...el.attributes].some(
        (attribute) =>
          attribute.localName.toLowerCase() === name.toLowerCase() &&
          ((attribute.localName === "value" && isSecretField(el)) ||
            withSecretsMasked(squash(attribute.value)) !== squash(attribute.value)),
      );
    if (queryDeep(document, `[*|${name}]`).some(holds)) {
      throw new Refusal("secret_shown", {
        detail:
          "the page keeps a secret in that attribute, so no selector may match a part of it. Match it whole, or use another locator",
      });
    }
  }
}

/** Controls and pictures that draw a secret which is no text of the page's. */
export function labelsWithSecrets() {
  const drawn = (/** @type {Element} */ el) =>
    squash(
      el instanceof HTMLSelectElement
        ? (valueOf(el, "") ?? "")
        : (el.getAttribute("placeholder") ?? el.getAttribute("alt") ?? ""),
    );
  return maskedTexts.length
    ? queryDeep(document, "select,[placeholder],img[alt]").filter((el) => withSecretsMasked(drawn(el)) !== drawn(el))
    : [];
}

/** Whether a secret is in the text of the page or in a link, even one that shows only in print. */
export function holdsSecret() {
  const fields = queryDeep(document, "input,textarea")
    .filter(isTextField)
    .filter((el) => el.value && !/password|hidden/.test(el.type));
  return (
    fields.some((el) => isSecretField(el) || withSecretsMasked(el.value) !== el.value) ||
    maskedTexts.some(({ text }) => holdersOf(document, text).length > 0) ||
    labelsWithSecrets().length > 0 ||
    queryDeep(document, "a[href]").some(
      (el) => withSecretsMasked(el.getAttribute("href") ?? "") !== el.getAttribute("href"),
    )
  );
}

/**
 * Types into one field of this document or into none. Keys would follow the focus, which another frame can take.
 * With keys, the field is also told of each character as a key.
 * @param {{ref: number, text: string, keys?: boolean}} request
 */
export function insertSecret({ ref, text, keys }) {
  const el = /** @type {HTMLElement} */ (elementOf(ref));
  if (!draws(el, focusedElement())) el.focus({ preventScroll: true });
  if (isTextField(el)) el.select();
  else getSelection()?.selectAllChildren(el);
  /** @param {string} type @param {string} key */
  const sendKey = (type, key) => {
    const keyCode = (type === "keypress" ? key : key.toUpperCase()).charCodeAt(0);
    const init = { key, keyCode, which: keyCode, bubbles: true, cancelable: true, composed: true };
    return !keys || el.dispatchEvent(new KeyboardEvent(type, init));
  };
  for (const part of keys ? text : [text]) {
    const inserts = sendKey("keydown", part) && sendKey("keypress", part);
    if (inserts && (!draws(el, focusedElement()) || !document.execCommand("insertText", false, part)))
      throw new Refusal("unfocused", { subject: describe(el) });
    sendKey("keyup", part);
  }
}
