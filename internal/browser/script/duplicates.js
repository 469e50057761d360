// Telling controls of the same name apart, by what holds each.

import { headingIn, nameOf } from "./name.js";
import { CONTROL_ROLES, isClickable, isControl, roleOf } from "./role.js";
import { seenPieces, seenText } from "./sight.js";
import { drawnParent, draws } from "./tree.js";
/** @import { Branch } from "./walk.js" */

const MAX_DUPLICATES = 60,
  MAX_LEVELS = 6,
  MAX_LABEL = 40;

/** Gives each duplicate that no row tells apart the first words of its container. @param {Branch[]} branches */
export function nameContainers(branches) {
  const controls = branches.filter(
    (branch) => branch.ref && branch.name && !branch.isInRow && !branch.aside && CONTROL_ROLES.has(branch.role),
  );
  for (const group of Map.groupBy(controls, ({ role, name }) => `${role} ${name}`).values()) {
    if (group.length < 2 || group.length > MAX_DUPLICATES) continue;
    const elements = group.map((branch) => /** @type {Element} */ (branch.element));
    const href = elements[0].getAttribute("href");
    if (href && href !== "#" && elements.every((el) => el.getAttribute("href") === href)) continue;
    group.forEach((branch, i) => (branch.within = containerOf(elements[i], elements, branch.name)));
  }
}

/** @param {Element} el @param {Element[]} duplicates @param {string} name */
function containerOf(el, duplicates, name) {
  let at = drawnParent(el);
  for (let levels = 0; at && levels < MAX_LEVELS; levels++, at = drawnParent(at)) {
    const box = at;
    if (duplicates.some((other) => other !== el && draws(box, other))) return undefined;
    // What comes after a control may be about something else.
    const isPassedOver = (/** @type {Element} */ part) =>
      part === el ||
      (isControl(part) ? part.localName !== "a" : isClickable(part)) ||
      Boolean(el.compareDocumentPosition(part) & Node.DOCUMENT_POSITION_FOLLOWING);
    const given = box.matches("[aria-label],[aria-labelledby],fieldset") ? nameOf(box, "group") : "";
    const says = (/** @type {string} */ text) => /\p{L}/u.test(text) && !name.includes(text) && !text.includes(name);
    const label = [given, headingIn(box), headingBefore(box), ...seenPieces(box, 200, isPassedOver)].find(says);
    if (label) return label.length <= MAX_LABEL ? label : undefined;
  }
  return undefined;
}

/** The heading just before a box, or before a wrapper of it. @param {Element} box */
function headingBefore(box) {
  const before = box.previousElementSibling ?? box.parentElement?.previousElementSibling;
  return before && roleOf(before) === "heading" ? seenText(before) : "";
}
