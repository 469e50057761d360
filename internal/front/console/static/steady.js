// Nothing moves under a person's hand: when the page changes, it scrolls to keep their control where it was.

const CONTROLS = "main :is(button, a, input, select, label, summary, .stage)";
/** @type {Element | null} */
let pointedAt = null;
let holding = false;

/** @param {Event} event */
function notePointer(event) {
  pointedAt = /** @type {Element} */ (event.target).closest(CONTROLS);
}

function forgetPointer() {
  pointedAt = null;
}

addEventListener("pointerover", notePointer, true);
addEventListener("pointerdown", notePointer, true);
addEventListener("keydown", forgetPointer, true);

/** @param {Element | null} element */
function topInView(element) {
  const box = element?.isConnected ? element.getBoundingClientRect() : undefined;
  return box && box.height > 0 && box.bottom > 0 && box.top < innerHeight ? box.top : undefined;
}

/** Call it before changing the page. It makes up for all that is changed before the script next yields. */
export function holdStill() {
  if (holding) return;
  holding = true;
  const focused = document.activeElement?.closest(CONTROLS) ?? null;
  const anchor = topInView(pointedAt) === undefined ? focused : pointedAt;
  const before = topInView(anchor);
  queueMicrotask(() => {
    holding = false;
    if (before === undefined || !anchor?.checkVisibility()) return;
    const moved = anchor.getBoundingClientRect().top - before;
    const page = document.documentElement;
    if (Math.abs(moved) < 1) return;
    const lacking = scrollY + moved + innerHeight - page.scrollHeight;
    if (lacking > 0) document.body.style.minHeight = page.scrollHeight + lacking + "px";
    scrollBy(0, moved);
  });
}

/** Brings the result of a person's own action into view, once the page has been held still. @param {Element} place */
export const reveal = (place) => queueMicrotask(() => place.scrollIntoView({ block: "nearest" }));

/** Forgets the room that was made, for another screen. */
export const letGo = () => document.body.style.removeProperty("min-height");
