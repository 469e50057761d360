// Passing on what the shim says of prompts, and copying a document as it is when it prints.

import { isSecretSlot } from "./boxes.js";
import { tell } from "./secrets.js";
import { nextFrame } from "./settle.js";
import { isSecretField } from "./state.js";
import { isElement, isText, shadowOf } from "./tree.js";

const MAX_PRINT = 8_000_000;
const LEFT_OUT = /^(script|noscript|template|iframe|frame|object|embed|base|meta|title)$/;
const EMPTY = /^(area|br|col|hr|img|input|link|source|track|wbr)$/;

export function listenForPrompts() {
  addEventListener("belayprompt", (event) => {
    if (!("belayTell" in globalThis)) return; // the window is a person's
    event.preventDefault();
    const { detail } = /** @type {CustomEvent} */ (event);
    if (typeof detail === "string" && detail) tell({ prompt: detail.slice(0, 40) });
  });
  addEventListener("belayprint", (event) => {
    event.preventDefault();
    const root = /** @type {Element} */ (/** @type {FocusEvent} */ (event).relatedTarget);
    const { baseURI, title, compatMode } = root.ownerDocument;
    /** @type {string[]} */
    const texts = [];
    const html =
      (compatMode === "CSS1Compat" ? "<!doctype html>" : "") +
      `<meta http-equiv=content-security-policy content="script-src 'none'; frame-src 'none'; object-src 'none'">` +
      `<base href="${escape(baseURI)}"><title>${escape(title)}</title>` +
      rulesOf(root.ownerDocument.adoptedStyleSheets) +
      copyOf(root, texts);
    const text = `${title}\n${texts.join("")}\n${texts.join("\n")}`;
    tell({ print: html.length > MAX_PRINT ? {} : { title, html: html.toWellFormed(), text: text.toWellFormed() } });
  });
}

/** @param {string} text */
function escape(text) {
  return text.replace(/[&<>"]/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

/** Rules that a script has added are in no markup. @param {CSSStyleSheet[]} sheets */
function rulesOf(sheets) {
  const style = (/** @type {CSSStyleSheet} */ { cssRules, media }) => {
    const rules = [...cssRules].map((rule) => rule.cssText).join("\n");
    return `<style media="${escape(media.mediaText)}">${rules.replaceAll("</", "<\\/")}</style>`;
  };
  return sheets.map(style).join("");
}

/**
 * Markup that draws as node does, with no script, no link's address and no secret field's value.
 * The node may be another window's, so its class says nothing.
 * @param {Node} node
 * @param {string[]} texts collects what it says
 * @returns {string}
 */
function copyOf(node, texts) {
  if (isText(node)) {
    texts.push(node.data);
    return isSecretSlot(node) ? "" : escape(node.data);
  }
  if (!isElement(node) || LEFT_OUT.test(node.localName)) return "";
  const el = /** @type {HTMLElement & Record<string, any>} */ (node);
  if (el.localName === "style") return rulesOf(el.sheet ? [el.sheet] : []);
  const attributes = new Map([...el.attributes].map(({ name, value }) => [name, value]));
  let tag = el.localName;
  /** @param {Node} parent */
  const inside = (parent) => [...parent.childNodes].map((child) => copyOf(child, texts)).join("");
  let content = tag === "textarea" ? "" : inside(el);
  if (tag === "a") attributes.delete("href");
  if (tag === "link" && !/stylesheet/i.test(el.rel)) return "";
  if (tag === "input" || tag === "textarea") {
    const value = isSecretField(el) || /password|hidden/.test(el.type) ? "" : el.value;
    texts.push(value);
    attributes.set("value", value);
    if (tag === "textarea") content = escape(value);
  }
  for (const state of tag === "input" || tag === "option" ? ["checked", "selected"] : []) {
    if (el[state]) attributes.set(state, "");
    else attributes.delete(state);
  }
  if (tag === "canvas") {
    try {
      attributes.set("src", el.toDataURL());
      tag = "img";
    } catch {
      // It has drawn another site's picture, and stays blank.
    }
  }
  const shadow = shadowOf(el);
  const drawn = shadow ? rulesOf(shadow.adoptedStyleSheets) + inside(shadow) : "";
  if (drawn) content = `<template shadowrootmode=open>${drawn}</template>${content}`;
  const spelled = [...attributes].map(([name, value]) => ` ${name}="${escape(value)}"`).join("");
  return `<${tag}${spelled}>` + (EMPTY.test(tag) ? "" : `${content}</${tag}>`);
}

/** Waits a while for a copy's styles, pictures and fonts. */
export async function whenDrawn() {
  const end = performance.now() + 5000;
  while ((document.readyState !== "complete" || document.fonts.status !== "loaded") && performance.now() < end) {
    await nextFrame();
  }
}
