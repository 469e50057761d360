// The list of a native dropdown. Chrome draws its own outside the page, where the live view cannot see it.
import { el } from "./dom.js";

/** @param {HTMLElement} view the live view @param {(index: number) => void} choose gets -1 for none */
export function dropdownOn(view, choose) {
  /** @type {HTMLElement | undefined} */
  let list;
  let at = { clientX: innerWidth / 3, clientY: innerHeight / 3 };

  function close() {
    list?.remove();
    list = undefined;
  }

  /** @param {number} index */
  function end(index) {
    close();
    choose(index);
  }

  /** @param {Choice} choice @param {number} i @param {Choice[]} all */
  function optionOf(choice, i, all) {
    const option = el("button", { type: "button", "aria-current": String(choice.selected) }, choice.label || "(empty)");
    option.disabled = choice.disabled;
    option.onclick = () => end(choice.index);
    return [choice.group && choice.group !== all[i - 1]?.group && el("h3", "", choice.group), option];
  }

  /** @param {KeyboardEvent} event */
  function move(event) {
    if (event.key === "Escape") return end(-1);
    const options = [...(list?.querySelectorAll("button") ?? [])].filter((option) => !option.disabled);
    const now = options.findIndex((option) => option === document.activeElement);
    const begins = (/** @type {HTMLElement} */ option) =>
      option.innerText.toLowerCase().startsWith(event.key.toLowerCase());
    const next = /^\S$/.test(event.key)
      ? [...options.slice(now + 1), ...options].find(begins)
      : { ArrowDown: options[now + 1], ArrowUp: options[now - 1], Home: options[0], End: options.at(-1) }[event.key];
    if (!next) return;
    event.preventDefault();
    next.focus();
  }

  /** @param {Choice[]} choices */
  function open(choices) {
    close();
    list = el("div", { class: "dropdown", role: "group", "aria-label": "The page’s dropdown" }, choices.map(optionOf));
    list.onkeydown = move;
    view.append(list);
    list.style.left = Math.max(8, Math.min(at.clientX, innerWidth - list.offsetWidth - 8)) + "px";
    list.style.top = Math.max(8, Math.min(at.clientY + 16, innerHeight - list.offsetHeight - 66)) + "px";
    /** @type {HTMLElement | null} */
    const current = list.querySelector('[aria-current="true"]:enabled') ?? list.querySelector("button:enabled");
    current?.focus();
  }

  view.addEventListener(
    "mousedown",
    (event) => {
      if (list?.contains(/** @type {Node} */ (event.target))) return;
      at = event;
      if (list) end(-1);
    },
    true,
  );
  return { open, close };
}
