// Marking the lines of a view that a dialog or an opaque box lies over.

import { isCovered, modalAmong, paintsOver } from "./layers.js";
import { isSeen, textBox } from "./sight.js";
import { clip, drawnParent, draws, squash } from "./tree.js";
/** @import { Cover } from "./layers.js" */
/** @import { Branch } from "./walk.js" */

/** The dialog or list for which the page has shut el off, if there is one. @param {Element} el */
export function layerBeside(el) {
  const layers = "[role=dialog],[role=alertdialog],[role=listbox],[role=menu],dialog[open]";
  if (!el.hasAttribute("data-aria-hidden") && !el.hasAttribute("inert") && el.parentElement !== document.body)
    return undefined;
  return [...document.querySelectorAll(layers)].find(
    (layer) => !layer.closest("[aria-hidden=true],[inert]") && isSeen(layer),
  );
}

/** Marks the text that lies under something opaque. @param {Branch[]} branches @param {Cover[]} covers */
export function markCovered(branches, covers) {
  if (!covers.length) return;
  const isHidden = (/** @type {Text} */ node) =>
    isCovered(covers, /** @type {Element} */ (drawnParent(node)), textBox(node));
  for (const branch of branches) {
    const { nodes, element } = branch;
    if (nodes) {
      const words = nodes.filter((node) => /\S/.test(node.data));
      const hidden = words.filter(isHidden);
      if (hidden.length === words.length) branch.covered = true;
      else if (hidden.length) {
        const left = nodes.map((node) => (hidden.includes(node) ? " " : node.data));
        branch.name = clip(squash(left.join("")), branch.name.length);
      }
    } else if (element && branch.name && /^(heading|link|row|listitem|alert|status)$/.test(branch.role)) {
      const box = textBox(element);
      if (box.height > 0 && isCovered(covers, element, box)) branch.covered = true;
    }
    if (branch.covered) for (const part of branch.parts) part.covered = true;
  }
}

/** Marks what lies under a modal dialog, and gives that dialog. @param {Branch[]} branches */
export function markUnder(branches) {
  const dialogs = branches.filter((branch) => /dialog$/.test(branch.role) && !branch.behind);
  const modal = modalAmong(dialogs.map((branch) => /** @type {Element} */ (branch.element)));
  if (!modal) return undefined;
  for (const branch of branches) {
    const el = /** @type {Element} */ (branch.element ?? branch.holder);
    if (!branch.isPassing && !draws(el, modal) && paintsOver(modal, el)) branch.under = true;
  }
  return modal;
}
