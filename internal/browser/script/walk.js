// Walking the drawn tree of a page, and making lines of it within a budget.

import { layerBeside } from "./covered.js";
import { NAMED_BY_CONTENT, nameOf } from "./name.js";
import { addsNothing, documentOf, isAside } from "./parts.js";
import { keyOf, refFor } from "./refs.js";
import { CELL_ROLES, CONTROL_ROLES, FIELD_ROLES, isClickable, isControl, isEditor, roleOf, shownRole } from "./role.js";
import { cellTexts } from "./rowcells.js";
import { scrollStates } from "./scroll.js";
import { holdsItsValue, isInline, isReadable, isSeen, scrollsThePage, seenText, sightOf, textBox } from "./sight.js";
import { isOptionList, isUsable, lineFor } from "./state.js";
import { isLayoutRow } from "./tables.js";
import {
  clip,
  drawnChildren,
  drawsOwnChildren,
  hasText,
  isElement,
  isLargePage,
  isText,
  MAX_DEPTH,
  NOT_CONTENT,
  shadowOf,
  squash,
  suspect,
} from "./tree.js";
import { wordSet } from "./words.js";
/** @import { Line } from "./state.js" */

/**
 * @typedef {object} Origin where a line came from, which stays in the page
 * @property {Branch[]} parts
 * @property {Element} [element]
 * @property {Element} [holder] what a text is drawn in
 * @property {Text[]} [nodes] those of a text
 * @property {boolean} [isInRow]
 * @property {boolean} [isPassing] a message, which comes and goes
 * @typedef {Line & Origin} Branch
 * @typedef {object} ViewOptions
 * @property {number} [ref] only this element
 * @property {number} budget roughly how many bytes of lines are wanted
 * @property {boolean} [urls]
 * @property {boolean} [remember] so that isAsViewed can tell whether it still holds
 */

const GROUP_ROLES = wordSet(`alert alertdialog application dialog form grid listbox log menu menubar
  navigation radiogroup search status table tablist tabpanel toolbar tooltip
  tree treegrid`);
const NAMED_GROUP_ROLES = wordSet("article complementary figure group list region");
const MAX_TEXT = 1500;
/** How many bytes of navigation, and of controls that only repeat, do not count against a budget. */
const SPARE_ROOM = 12000;
const MAX_LINES = 200000;
/** From this many children on, those out of sight are skipped without looking at each. */
const LONG_LIST = 60;

/** Open dialogs and popovers. @type {Set<Element>} */
export const topLayer = new Set();

export let hasSeenCanvas = false;

export function listenForLayers() {
  addEventListener(
    "beforetoggle",
    (event) => {
      topLayer[event.newState === "open" ? "add" : "delete"](/** @type {Element} */ (event.target));
    },
    { capture: true },
  );
}

export class Walk {
  /** @param {ViewOptions} options @param {boolean} skipAbove whether to begin at the scroll position */
  constructor(options, skipAbove) {
    this.options = options;
    this.skipAbove = skipAbove;
    this.left = options.budget;
    this.height = innerHeight;
    /** Nothing that begins below this is walked. */
    this.floor = Infinity;
    this.lines = 0;
    this.hidden = 0;
    /** @type {Element[]} */
    this.fields = [];
    /** The names that a label has had worked out for its control. @type {Map<Element, string>} */
    this.names = new Map();
    this.sawAbove = false;
    this.cutAbove = false;
    this.cutBelow = false;
    this.tooDeep = false;
    this.spare = SPARE_ROOM;
    /** The elements out of the flow that have been visited. @type {Set<Element>} */
    this.floating = new Set();
    this.text = "";
    /** @type {Text[]} */
    this.textNodes = [];
    /** @type {{parent: Element, box: DOMRect} | null} */
    this.textStart = null;
    /** @type {Branch} */
    this.root = { role: "", name: "", parts: [] };
    this.into = this.root;
    /** Inside a control, whose text is its name. */
    this.muted = false;
    this.behind = false;
    this.aside = false;
    /** The dialog or list that has shut off the rest of the page. @type {Element | undefined} */
    this.layer = undefined;
  }

  /** Every line so far, in order. */
  branches() {
    /** @type {Branch[]} */
    const all = [];
    const gather = (/** @type {Branch} */ { parts }) => {
      for (const part of parts) {
        all.push(part);
        gather(part);
      }
    };
    gather(this.root);
    return all;
  }

  /** Whether the page has proved too large to show from its top. */
  get mustRestart() {
    return this.left <= 0 && this.sawAbove && !this.skipAbove;
  }

  /** @param {Element} el @param {number} depth */
  visit(el, depth) {
    if (NOT_CONTENT.has(el.localName) || (this.muted && isBareShape(el)) || this.isOutOfWindow(el)) return;
    if (depth > MAX_DEPTH) return void (this.tooDeep = true);
    const sight = sightOf(el);
    if (sight.isPlaced || topLayer.has(el)) this.floating.add(el);
    const role = roleOf(el);
    if (sight.gone && !(el instanceof HTMLInputElement && role)) return void (this.hidden += Number(hasText(el)));
    if (el.ariaHidden === "true" || el.hasAttribute("inert")) {
      if (isLineNumbers(el)) return;
      const layer = this.behind ? undefined : layerBeside(el);
      if (layer) return this.visitBehind(el, layer, depth);
    }
    suspect(el);
    const apart = !isInline(sight.display) || el.localName === "br";
    const sameLine = sight.display.startsWith("inline-");
    if (apart && !sameLine) this.endText();
    else if (apart) this.text += " ";
    const aside = this.aside;
    if (role || el.localName === "footer") this.aside = isAside(el, role, aside);
    if (CONTROL_ROLES.has(role)) this.visitControl(el, role, depth);
    else this.visitOther(el, role, depth);
    if (apart && !sameLine) this.endText();
    else if (apart) this.text += " ";
    this.aside = aside;
  }

  /** @param {Element} el @param {Element} layer @param {number} depth */
  visitBehind(el, layer, depth) {
    this.endText();
    this.layer = layer;
    this.behind = true;
    this.visit(el, depth);
    this.endText();
    this.behind = false;
  }

  /** @param {Element} el */
  isOutOfWindow(el) {
    if (this.lines > MAX_LINES) return (this.cutBelow = true);
    if (!this.skipAbove && this.left > 0) return false;
    if (!el.firstElementChild && this.into !== this.root && this.into.role === "row") return false;
    if (this.mustRestart) return true;
    const box = el.getBoundingClientRect();
    if (box.height > 0 && this.isBeyond(box)) return (this.cutBelow = true);
    const isAbove = this.skipAbove && box.height > 0 && box.bottom <= 0 && el.scrollHeight <= box.height + 1;
    this.cutAbove ||= isAbove;
    return isAbove;
  }

  /** @param {DOMRect} box */
  isBeyond(box) {
    return box.top >= (this.left > 0 ? this.floor : this.height);
  }

  /** @param {Element} el @param {string} role @param {number} depth */
  visitControl(el, role, depth) {
    if (!isUsable(el)) {
      if (!holdsItsValue(el)) this.visitChildren(el, depth);
      return;
    }
    const branch = this.add(el, role, true);
    if (FIELD_ROLES.has(role)) this.fields.push(el);
    if (!branch.name && NAMED_BY_CONTENT.has(role)) this.hidden += Number(hasText(el));
    if (this.options.urls && el instanceof HTMLAnchorElement) branch.url = el.href;
    if (holdsItsValue(el) || isEditor(el) || (!el.firstElementChild && !shadowOf(el))) return;
    const muted = this.muted;
    this.muted = role !== "listbox";
    this.inside(branch, el, depth);
    this.muted = muted;
  }

  /** @param {Element} el @param {string} role @param {number} depth */
  visitOther(el, role, depth) {
    const embedded = documentOf(el);
    if (embedded) {
      const shown = { role: role || "embed", states: [embedded.kind], url: embedded.url };
      if (isSeen(el)) Object.assign(this.add(el, shownRole(el), true), shown);
      return;
    }
    if (role === "iframe" || role === "canvas") {
      if (!isSeen(el)) return el instanceof SVGElement ? this.visitChildren(el, depth) : undefined;
      const surface = this.add(el, role, true);
      hasSeenCanvas ||= el.localName === "canvas";
      return el instanceof SVGElement ? this.inside(surface, el, depth) : undefined;
    }
    if (this.muted && !isOptionList(el) && role !== "group")
      return holdsItsValue(el) ? undefined : this.visitChildren(el, depth);
    const clickable = isClickable(el) && isSeen(el);
    if (/^(image|progressbar|meter)$/.test(role)) {
      if (isSeen(el) && (clickable || role !== "image" || nameOf(el, role)))
        this.add(el, role, clickable || el.clientHeight > 100);
      if (el instanceof SVGElement) this.visitChildren(el, depth);
      return;
    }
    if (holdsItsValue(el)) return;
    if (el instanceof HTMLLabelElement && el.control && isUsable(el.control)) {
      const name = nameOf(el.control),
        text = seenText(el);
      if (isControl(el.control)) this.names.set(el.control, name);
      if (name.includes(text.slice(0, 12))) return this.visitLabel(el, text.length <= name.length + 3, depth);
    }
    const scrolls = sightOf(el).scrolls && !scrollsThePage(el);
    const named =
      NAMED_GROUP_ROLES.has(role) &&
      (el.hasAttribute("aria-label") || el.hasAttribute("aria-labelledby") || el.localName === "fieldset");
    const kept = named || GROUP_ROLES.has(role) || role === "row" || role === "listitem" || role === "heading";
    const onlyPlaces = role === "row" && isLayoutRow(el);
    if ((!kept || onlyPlaces) && !clickable && !scrolls) return this.visitChildren(el, depth);
    const branch = this.add(el, shownRole(el), clickable || scrolls);
    if (scrolls) branch.states = [...(branch.states ?? []), ...scrollStates(el)];
    const muted = this.muted;
    this.muted = false;
    this.inside(branch, el, depth);
    this.muted = muted;
    this.fold(branch);
  }

  /**
   * A label's text is its control's name already.
   * @param {Element} el
   * @param {boolean} saysNoMore
   * @param {number} depth
   */
  visitLabel(el, saysNoMore, depth) {
    const muted = this.muted;
    this.muted = saysNoMore;
    this.visitChildren(el, depth);
    this.muted = muted;
  }

  /** @param {Branch} branch @param {Element} el @param {number} depth */
  inside(branch, el, depth) {
    const outer = this.into;
    this.into = branch;
    this.visitChildren(el, depth);
    this.endText();
    this.into = outer;
  }

  /** Drops text that only repeats a branch's name, and a branch that adds nothing. @param {Branch} branch */
  fold(branch) {
    const isPlain = (/** @type {Branch} */ child) => child.role === "text";
    const said = branch.parts.filter(isPlain);
    const rest = branch.parts.filter((child) => !isPlain(child));
    const isRow = branch.role === "row" || branch.role === "listitem";
    const isCell = CELL_ROLES.has(branch.role);
    if (addsNothing(branch, said, rest)) return this.unwrap(branch);
    if (branch.role === "menu" && branch.ref && !branch.name && said.length === 1 && !rest.some((part) => part.ref))
      return void Object.assign(branch, { near: said[0].name, parts: [] });
    const cells = isRow ? cellTexts(branch) : undefined;
    if (cells) {
      if (rest.length || cells.join(" | ") !== branch.name) branch.cells = cells;
      this.left += branch.name.length + 4 * said.length; // its cells are printed in place of its name
      branch.parts = rest;
      if (!cells.some(Boolean) && !branch.ref) this.unwrap(branch);
      return;
    }
    if (/^(alert|status|tooltip)$/.test(branch.role) && !branch.name)
      branch.name = clip(said.map((child) => child.name).join(" "), MAX_TEXT);
    const repeats = (/** @type {Branch} */ child) =>
      isRow || isCell || /^(heading|clickable|alert|status|tooltip)$/.test(branch.role)
        ? branch.name.includes(child.name)
        : branch.name === child.name;
    if (branch.name.endsWith("…") && (isRow || branch.role === "clickable")) {
      branch.name = branch.ref ? branch.name : clip(branch.name, 60);
    } else {
      for (const child of said) if (repeats(child)) this.left += costOf(child);
      const isTitle = (/** @type {Branch} */ child) =>
        child.role === "heading" && child.name === branch.name && !child.ref && !child.parts.length;
      branch.parts = branch.parts.filter((child) => !(isPlain(child) && repeats(child)) && !isTitle(child));
    }
    const isEmpty = !branch.parts.length && (!branch.name || !isSeen(/** @type {Element} */ (branch.element)));
    if (isEmpty && !branch.ref) this.unwrap(branch);
  }

  /** Puts the parts of the latest branch in its place. @param {Branch} branch */
  unwrap(branch) {
    this.into.parts.splice(-1, 1, ...branch.parts);
    this.left += costOf(branch);
  }

  /** @param {Element} el @param {number} depth */
  visitChildren(el, depth) {
    if (el.hasAttribute("hidden") && sightOf(el).style.contentVisibility === "hidden") return;
    // A virtual grid reuses its rows, so their order in the document is not the one drawn.
    const rows =
      el.firstElementChild?.ariaRowIndex &&
      !el.children.item(500) &&
      [...el.children].sort((a, b) => Number(a.ariaRowIndex) - Number(b.ariaRowIndex));
    if (rows || !drawsOwnChildren(el)) {
      for (const node of rows || drawnChildren(el)) this.visitNode(node, el, depth);
      return;
    }
    const isLong = el.firstElementChild !== el.lastElementChild && el.children.item(LONG_LIST) !== null;
    let node = el.firstChild;
    if (isLong && this.skipAbove) node = this.skipToWindow(el, depth);
    for (let beyond = 0; node && !this.mustRestart; node = node.nextSibling) {
      this.visitNode(node, el, depth);
      if (!isLong || !this.cutBelow || !isElement(node)) continue;
      beyond = this.isBeyond(node.getBoundingClientRect()) ? beyond + 1 : 0;
      if (beyond > 3 && runsDownward(el)) return this.visitFloating(el, node, depth);
    }
  }

  /** Finds the first child in sight by halving. @param {Element} el @param {number} depth */
  skipToWindow(el, depth) {
    const children = el.children;
    if (!runsDownward(el)) return el.firstChild;
    let low = 0;
    for (let high = children.length - 1; low < high;) {
      const middle = (low + high + 1) >> 1;
      const box = children[middle].getBoundingClientRect();
      if (box.height > 0 && box.bottom <= 0) low = middle;
      else high = middle - 1;
    }
    for (let i = 0; i < Math.min(low, 6); i++) this.visit(children[i], depth + 1); // headers that stick
    return low ? children[low] : el.firstChild;
  }

  /**
   * Dialogs and toasts are added at the end of what holds them.
   * @param {Element} el
   * @param {Element} reached
   * @param {number} depth
   */
  visitFloating(el, reached, depth) {
    const last = [];
    for (
      let child = el.lastElementChild;
      child && child !== reached && last.length < 12;
      child = child.previousElementSibling
    )
      last.unshift(child);
    for (const child of last) this.visit(child, depth + 1);
  }

  /** @param {Node} node @param {Element} parent @param {number} depth */
  visitNode(node, parent, depth) {
    if (isElement(node)) return this.visit(node, depth + 1);
    if (!isText(node) || this.muted) return;
    if (!/\S/.test(node.data)) {
      if (this.textStart) this.textNodes.push(node);
      return void (this.text += " ");
    }
    const box = textBox(node);
    if (!isReadable(node, parent, box)) return void this.hidden++;
    if (this.skipAbove && box.bottom <= 0) return void (this.cutAbove = true);
    this.textStart ??= { parent, box };
    this.text += node.data;
    this.textNodes.push(node);
  }

  endText() {
    if (this.textStart) {
      const { parent, box } = this.textStart;
      const name = clip(squash(this.text), this.options.budget === Infinity ? Infinity : MAX_TEXT);
      const text = { role: "text", name, key: keyOf(parent), parts: [], holder: parent, nodes: this.textNodes };
      if (/[^\s|·•\u200e\u200f]/.test(name)) this.push(text, parent, box);
      this.textNodes = [];
    }
    this.text = "";
    this.textStart = null;
  }

  /** @param {Element} el @param {string} role @param {boolean} withRef */
  add(el, role, withRef) {
    this.endText();
    /** @type {Branch} */
    const branch = Object.assign(lineFor(el, role, this.names.get(el)), { parts: [], element: el });
    if (withRef) branch.ref = refFor(el, branch);
    this.push(branch, el, el.getBoundingClientRect());
    return branch;
  }

  /** @param {Branch} branch @param {Element} el @param {DOMRect} box */
  push(branch, el, box) {
    if (box.top >= this.height) branch.place = 1;
    else if (box.bottom <= 0 && box.height > 0) {
      branch.place = -1;
      this.sawAbove = true;
    }
    if (sightOf(el).floats) branch.floats = true;
    if (this.behind) branch.behind = true;
    if (this.aside) branch.aside = true;
    const { role, isInRow, isPassing, parts } = this.into;
    branch.isInRow = isInRow || role === "row" || role === "listitem";
    branch.isPassing = isPassing || /^(alert|status|tooltip|log)$/.test(branch.role);
    const repeats = !branch.name && branch.ref && parts.at(-1)?.role === branch.role && parts.at(-1)?.name === "";
    if ((this.aside || repeats) && this.spare > 0) this.spare -= costOf(branch);
    else this.left -= costOf(branch);
    parts.push(branch);
    this.lines++;
  }
}

/** Whether el is a code editor's gutter, whose numbers run together as text. @param {Element} el */
function isLineNumbers(el) {
  if (el.childElementCount >= 9 || isLargePage()) return false;
  return /^\d{12,}$/.test(el.textContent ?? "") && el.firstElementChild !== null;
}

/** Whether el is a stroke of an icon, which can add nothing to the control that it is in. @param {Element} el */
function isBareShape(el) {
  return el.localName === "path" && !el.firstChild && !el.hasAttribute("role");
}

/** Never more than the bytes that the line will print as. @param {Line} line */
export function costOf(line) {
  return line.role.length + line.name.length + (line.value?.length ?? 0) + (line.ref ? 8 : 4);
}

/** Whether a sample of el's children lie one below another. @param {Element} el */
function runsDownward(el) {
  const sample = [el.children[8], el.children[LONG_LIST >> 1], el.children[LONG_LIST - 8]];
  const tops = sample
    .map((child) => child.getBoundingClientRect())
    .filter((box) => box.height > 0)
    .map((box) => box.top);
  return (
    tops.every((top, i) => i === 0 || top >= tops[i - 1]) &&
    !/column/.test(sightOf(el).style.gridAutoFlow) &&
    sightOf(el).style.columnCount === "auto"
  );
}

/** @param {Branch[]} branches @param {number} depth @param {Line[]} lines */
export function flatten(branches, depth, lines) {
  branches.forEach(({ parts, element, holder, nodes, isInRow, isPassing, ...line }, i) => {
    const labelsNext =
      line.role === "text" &&
      FIELD_ROLES.has(branches[i + 1]?.role) &&
      [branches[i + 1].name, branches[i + 1].near].includes(line.name);
    if (labelsNext) return;
    lines.push({ ...line, depth });
    flatten(parts, depth + 1, lines);
  });
  return lines;
}
