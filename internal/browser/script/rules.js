// What the rules on controls need to know of a page.

import { clearPoint } from "./aim.js";
import { isNamedBy } from "./locate.js";
import { nameOf } from "./name.js";
import { Refusal } from "./refs.js";
import { roleOf } from "./role.js";
import { elementAt, queryDeep } from "./tree.js";
/** @import { Offset } from "./aim.js" */
/** @import { Step } from "./locate.js" */

/** @param {{steps: Step[]}} request */
export function linksNamed({ steps }) {
  const address = (/** @type {string} */ url) => url.split("#")[0];
  return queryDeep(document, "a[href]")
    .filter((el) => el instanceof HTMLAnchorElement)
    .filter(
      (el) =>
        address(el.href) !== address(location.href) && [el, ...el.children].some((part) => isNamedBy(part, steps)),
    )
    .map((el) => ({ role: roleOf(el), name: nameOf(el), url: address(el.href) }));
}

/** What a press on el would land on, once it has been scrolled to. @param {Element} el @param {Offset} [at] */
export function pressedPart(el, at) {
  try {
    const { x, y } = clearPoint(el, at);
    return elementAt(x, y) ?? el;
  } catch (error) {
    if (error instanceof Refusal) return el; // the press is refused in the same way
    throw error;
  }
}
