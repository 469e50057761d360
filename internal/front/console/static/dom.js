// Building the page. Text only ever becomes a text node.
import { holdStill } from "./steady.js";

/** Characters that would hide or reorder the text around them. */
const UNSEEN = /[\u0000-\u0008\u000b\u000c\u000e-\u001f\u200b\u202a-\u202e\u2066-\u2069\ufeff]/g;

/** @param {Child} child @returns {(Node | string)[]} */
function nodesOf(child) {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (child instanceof Node) return [child];
  return child || child === 0
    ? [String(child).replace(UNSEEN, (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"))]
    : [];
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  if (parent.isConnected) holdStill();
  parent.replaceChildren(...nodesOf(children));
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {string | Record<string, string>} attributes a class, or all of them
 * @param {Child[]} children
 */
export function el(tag, attributes = "", ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (value || name !== "class") element.setAttribute(name, value);
  }
  fill(element, children);
  return element;
}

/** A bulleted list. @param {Child[]} lines */
export const bullets = (lines) =>
  el(
    "ul",
    "",
    lines.map((line) => el("li", "", line)),
  );

/** An address within the console. @param {string[]} parts */
export const pathTo = (...parts) => "/" + parts.map(encodeURIComponent).join("/");

/** @param {string} href @param {Child} text */
export const link = (href, text, look = "") => el("a", { href, class: look }, text);

/**
 * A button that ignores presses while its work is under way, and a double click's second, which may land on another.
 * @param {string} text
 * @param {() => unknown} work
 */
export function button(text, work, look = "") {
  const element = el("button", { type: "button", class: look }, text);
  element.onclick = async (event) => {
    if (element.ariaDisabled === "true" || event.detail > 1) return;
    element.ariaDisabled = "true";
    try {
      await work();
    } finally {
      element.ariaDisabled = null;
    }
  };
  return element;
}

/**
 * A button that an approver is not shown, as their role would refuse it.
 * @param {string} text
 * @param {() => unknown} work
 */
export const operatorButton = (text, work) => button(text, work, "for-operators");

/** @param {string} text @param {HTMLElement} control */
export const labelled = (text, control) => el("label", "", el("span", "", text), control);

export const reasonField = () =>
  el("input", { required: "", pattern: ".*\\S.*", title: "More than spaces", maxlength: "500", autocomplete: "off" });

/** @param {string} state */
export function toneOf(state) {
  if (/^(done|proven|pass)$/.test(state)) return "good";
  if (/^(unknown|claimed|needs_reconciliation)$/.test(state)) return "doubt";
  if (/^(failed|fail|denied|deny|rejected|invalid|login_failed|site_forbids|void|held)$/.test(state)) return "bad";
  return /^(waiting|approve|sensitive)$/.test(state) ? "warn" : "plain";
}

/** @param {string} state */
export const badge = (state, tone = toneOf(state)) => el("span", "badge " + tone, state.replaceAll("_", " "));

/** A run's state. One that is done with no receipt is not green. @param {RunLine} run */
export const runBadge = (run) =>
  run.rehearsal
    ? badge("rehearsal")
    : badge(run.state, run.state === "done" && !run.receipted ? "plain" : toneOf(run.state));

/** @param {string} tone @param {Child[]} children */
export const notice = (tone, ...children) => el("div", "notice " + tone, children);

/** @param {string} title @param {Child[]} words */
export const empty = (title, ...words) => el("div", "empty", el("h2", "", title), el("p", "", words));

/** @param {string} title @param {Child} about @param {Child[]} controls */
export function heading(title, about, ...controls) {
  return el("div", "heading", el("div", "", el("h1", "", title), el("p", "muted", about)), el("div", "row", controls));
}

/** @param {string} title @param {Child[]} children */
export const panel = (title, ...children) => el("section", "panel", el("h2", "", title), children);

/** Named values, less those that have none. @param {[string, Child][]} pairs */
export function facts(pairs, look = "facts") {
  return el(
    "dl",
    look,
    pairs.map(([name, value]) => nodesOf(value).length > 0 && el("div", "", el("dt", "", name), el("dd", "", value))),
  );
}

/** @param {Field[] | undefined} fields */
export const fieldList = (fields) =>
  facts(
    (fields ?? []).map((f) => [f.name, f.value || el("i", "muted", "empty")]),
    "fields",
  );

/** @param {Record<string, unknown> | undefined} values */
export const pairs = (values) =>
  Object.entries(values ?? {}).map(([name, value]) =>
    el("div", "", el("span", "muted", name, " "), typeof value === "string" ? value : JSON.stringify(value)),
  );

/** @param {string[]} titles @param {Child[][]} rows */
export function table(titles, rows) {
  return el(
    "table",
    "",
    el(
      "thead",
      "",
      el(
        "tr",
        "",
        titles.map((title) => el("th", { scope: "col" }, title)),
      ),
    ),
    el(
      "tbody",
      "",
      rows.map((cells) =>
        el(
          "tr",
          "",
          cells.map((cell, i) => el("td", { "data-title": titles[i] }, cell)),
        ),
      ),
    ),
  );
}

/** @param {string} text */
export const code = (text) => el("pre", { tabindex: "0" }, text);

/** Source, with line numbers that are not copied with it. @param {string} text */
export const numbered = (text) =>
  el(
    "pre",
    { class: "numbered", tabindex: "0" },
    text.split(/(?<=\n)/).map((line) => el("span", "", line)),
  );

/** @param {string} time */
export const dated = (time) => new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "medium" });

/** @param {string} time */
export function fromNow(time) {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  const far = Math.abs(seconds);
  if (seconds <= 1 && far < 60) return "just now";
  const [size, unit] =
    far < 60 ? [1, "second"] : far < 3600 ? [60, "minute"] : far < 86400 ? [3600, "hour"] : [86400, "day"];
  return new Intl.RelativeTimeFormat("en").format(
    Math.trunc(seconds / size),
    /** @type {Intl.RelativeTimeFormatUnit} */ (unit),
  );
}

/** A time that the page keeps up to date. @param {string} time */
export const when = (time) => el("time", { datetime: time, title: new Date(time).toString() }, fromNow(time));

/** @param {Result} result */
export function outcome(result) {
  return notice(
    toneOf(result.status),
    result.error ? [result.error.message, result.error.hint && ". " + result.error.hint] : result.text,
  );
}

/**
 * Asks before something that is hard to undo.
 * @param {string} title
 * @param {Child} body
 * @param {string} verb
 * @returns {Promise<boolean>}
 */
export function confirmed(title, body, verb) {
  const dialog = el("dialog", { "aria-label": title });
  const form = el(
    "form",
    "stack",
    el("h2", "", title),
    body,
    el(
      "div",
      "row",
      button("Cancel", () => dialog.close()),
      el("button", "primary", verb),
    ),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    dialog.close("yes");
  };
  dialog.append(form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    }),
  );
}

/**
 * Calls draw only when what it shows has changed, so that nothing moves under a person's hand.
 * @template T
 * @param {(value: T) => void} draw
 */
export function onChange(draw) {
  let last = "";
  return (/** @type {T} */ value) => {
    const now = JSON.stringify(value);
    if (now === last) return;
    last = now;
    draw(value);
  };
}

/**
 * Does work at intervals while the page shows, one turn at a time, until signal ends.
 * @param {number} interval
 * @param {AbortSignal} signal
 * @param {() => unknown} work
 */
export function every(interval, signal, work) {
  setTimeout(async () => {
    if (signal.aborted) return;
    if (!document.hidden) await work();
    every(interval, signal, work);
  }, interval);
}
