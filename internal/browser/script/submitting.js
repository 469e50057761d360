// Measuring a page as its form is submitted, since it cannot be asked while that navigation is held.

import { boxesToDraw } from "./api.js";
import { maskedTexts, noticeFields, tell } from "./secrets.js";
import { isSecretField, isTextField } from "./state.js";
import { knownShadowRoots, queryDeep } from "./tree.js";

/** @type {WeakRef<Element> | undefined} */
let lastActivated;

/** All the text that a picture could show: whole, and node by node, as a short code is a secret only as a word. */
function drawableText() {
  const parts = [];
  for (const root of [document, ...knownShadowRoots()]) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (walker.nextNode())
      if (!walker.currentNode.parentElement?.matches("script,style")) parts.push(walker.currentNode.nodeValue);
  }
  const fields = queryDeep(document, "input,textarea")
    .filter(isTextField)
    .filter((el) => !/password|hidden/.test(el.type) && !isSecretField(el));
  return [parts.join(""), ...parts, ...fields.map((el) => el.value)].join("\n").toWellFormed();
}

export function listenForSubmissions() {
  const MAX_ELEMENTS = 10000;
  if (window !== top) return;
  for (const type of ["pointerdown", "keydown"]) {
    addEventListener(
      type,
      (event) => {
        const el = event.composedPath()[0];
        if (event.isTrusted && el instanceof Element)
          lastActivated = new WeakRef(el.closest("button,a,[role=button]") ?? el);
      },
      true,
    );
  }
  /** @type {{navigation?: EventTarget}} */ (globalThis).navigation?.addEventListener("navigate", (event) => {
    if (!(/** @type {{formData?: FormData | null}} */ (event).formData)) return;
    tell({ submitting: {} }); // whatever fails below, no earlier measure is used
    if (document.getElementsByTagName("*").length > MAX_ELEMENTS) return;
    noticeFields();
    const plain = (/** @type {Element} */ el) => el.getBoundingClientRect().toJSON();
    const frames = queryDeep(document, "iframe,frame,object,embed").map(plain); // what they show is not known
    const activated = lastActivated?.deref();
    tell({
      submitting: {
        width: innerWidth,
        text: drawableText(),
        masked: maskedTexts.map((secret) => secret.text),
        mark: activated?.isConnected ? plain(activated) : null,
        covers: [...boxesToDraw({ refs: [] }).covers, ...frames],
      },
    });
  });
}
