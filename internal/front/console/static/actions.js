// Doing something from a control, and showing what came of it beside that control.
import { perform } from "./api.js";
import { el, fill, link, notice, outcome, pathTo } from "./dom.js";
import { holdStill, reveal } from "./steady.js";
import { verdictNotice } from "./verdict.js";

/** A place for results, to be put beside the controls that use it. @param {() => unknown} [after] */
export function resultPlace(after) {
  const element = el("div", { class: "told", role: "status", tabindex: "-1" });
  const show = (/** @type {Child} */ words) => {
    fill(element, words);
    reveal(element);
  };
  /** @type {Act} */
  const act = async (call) => {
    fill(element, notice("plain", "Working…"));
    const result = await perform(call);
    await after?.();
    show(describe(result, call));
    element.focus({ preventScroll: true });
    return result;
  };
  return { element, act, show };
}

/** @param {Result} result @param {Call} call */
function describe(result, call) {
  const { approval, run } = result;
  const isOther = run && run !== (call.args?.run ?? call.args?.id);
  const said =
    result.status === "waiting" && approval
      ? notice("warn", "It waits for a person. ", link(pathTo("approvals", approval.id), "Open " + approval.id))
      : result.verdict
        ? verdictNotice(result.verdict)
        : outcome(result);
  return [said, isOther && el("p", "", link(pathTo("runs", call.tenant ?? "default", run), "Open run " + run))];
}

/** Hands a file to the browser. @param {string} name @param {string} [data] in base64 */
export function save(name, data = "") {
  const bytes = Uint8Array.from(atob(data), (c) => c.charCodeAt(0));
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/**
 * A panel of things to act on. One that is dealt with keeps its place and its result:
 * if it vanished, the next one's button would slide under the pointer.
 * @template T
 * @param {string} title
 * @param {(thing: T) => string} keyOf
 * @param {(thing: T, listed: boolean, act: Act) => [Child, Child]} draw gives its words and its controls
 * @param {() => unknown} [after] is awaited after each action
 */
export function itemPanel(title, keyOf, draw, after) {
  const list = el("ul", "items");
  const element = el("section", { class: "panel", hidden: "" }, el("h2", "", title), list);
  /** @type {Map<string, ReturnType<typeof newItem>>} */
  const items = new Map();

  function newItem(/** @type {T} */ first) {
    const words = el("div");
    const controls = el("div", "row");
    const place = resultPlace(after);
    const item = el("li", "", words, controls, place.element);
    let thing = first;
    let drawn = "";
    const update = (/** @type {T | undefined} */ now) => {
      thing = now ?? thing;
      const wanted = JSON.stringify([thing, Boolean(now)]);
      if (wanted === drawn) return;
      drawn = wanted;
      const parts = draw(thing, Boolean(now), place.act);
      fill(words, parts[0]);
      fill(controls, parts[1]);
    };
    return { item, update };
  }

  /** @param {T[]} things */
  function update(things) {
    holdStill();
    const listed = new Map(things.map((thing) => [keyOf(thing), thing]));
    const added = [];
    for (const [key, thing] of listed) {
      if (items.has(key)) continue;
      const made = newItem(thing);
      items.set(key, made);
      added.push(made.item);
    }
    list.prepend(...added);
    for (const [key, item] of items) item.update(listed.get(key));
    element.hidden = items.size === 0;
  }
  return { element, update };
}
