// What an approver is told of a form: its labelled values, and the charset that it is sent in.

import { nameOf } from "./name.js";
import { storedElement } from "./refs.js";
import { roleOf, TOGGLE_ROLES } from "./role.js";
import { seenText } from "./sight.js";
import { checkedState, isUsable, nearbyLabel, valueOf } from "./state.js";
import { clip, isLargePage } from "./tree.js";

/** The text beside a label. Where a field holds the value, that text is only its unit. @param {Element} label */
function pairedText(label) {
  const value = label.nextElementSibling;
  if (!value || value.querySelector("time,relative-time") || label.querySelector("table")) return "";
  const fields = value.querySelectorAll("input:not([type=checkbox],[type=button],[type=submit]),select,textarea");
  return [...fields].some(isUsable) ? "" : seenText(value);
}

/**
 * What an approver would check: labelled fields, and the pairs that a summary shows.
 * @param {{ref?: number}} request
 */
export function keyFields({ ref }) {
  /** @type {{name: string, value: string}[]} */
  const fields = [];
  const add = (/** @type {string} */ name, /** @type {string | null | undefined} */ value) =>
    name &&
    value &&
    fields.length < 40 &&
    fields.push({ name: clip(name.replace(/\s*:$/, ""), 60), value: clip(value, 200) });
  const subject = storedElement(ref ?? 0);
  // On a large page only what is around the control is about its action.
  const around = subject?.closest(
    isLargePage() ? "dialog,[aria-modal=true],form,tr,li,section" : "dialog,[aria-modal=true]",
  );
  const scope = around ?? (isLargePage() ? undefined : document);
  if (!scope) return fields;
  const candidates = scope.querySelectorAll(
    "input,select,textarea,output,dt,th:first-child:nth-last-child(2),td:first-child:nth-last-child(2)," +
      "[id*=total i],[class*=total i],[id*=amount i],[class*=amount i]",
  );
  for (let i = 0; i < Math.min(candidates.length, 200) && fields.length < 40; i++) {
    const el = candidates[i],
      role = roleOf(el);
    if (role === "button" || role === "searchbox" || !isUsable(el) || el.closest("nav,header,footer:not(form *),thead"))
      continue;
    if (el.matches("input,select,textarea"))
      add(
        nameOf(el) || nearbyLabel(el),
        TOGGLE_ROLES.has(role) ? (checkedState(el) === "true" ? "checked" : "") : valueOf(el, role),
      );
    else if (el.matches("dt,th,td")) add(seenText(el), pairedText(el));
    else if (!el.closest("dd,td") && !el.querySelector("input,dt,output,[id*=total i],[class*=total i]"))
      add(
        role ? nameOf(el) || "Total" : nearbyLabel(el) || "Total",
        /\d/.test(el.textContent ?? "") ? seenText(el, 80) : "",
      );
  }
  return fields;
}

/**
 * The charset in which an element's form is submitted: the first known one that the form accepts, or the page's.
 * @param {{ref?: number}} request
 */
export function formCharset({ ref }) {
  const element = storedElement(ref ?? 0);
  const owner = element && "form" in element ? element.form : element?.closest("form");
  const accepted = owner instanceof HTMLFormElement ? Element.prototype.getAttribute.call(owner, "accept-charset") : "";
  for (const label of [...(accepted ?? "").split(/[\s,]+/), (element?.ownerDocument ?? document).characterSet]) {
    try {
      const { encoding } = new TextDecoder(label);
      return encoding.startsWith("utf-16") ? "utf-8" : encoding;
    } catch {
      // The browser passes over a label that it does not know, too.
    }
  }
  return "utf-8";
}
