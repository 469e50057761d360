// A page's Copy button writes to the session's clipboard, never to the one that Chrome shares.

export function redirectClipboard() {
  if (!navigator.clipboard) return;
  Clipboard.prototype.writeText = async (/** @type {string} */ text) => {
    dispatchEvent(new CustomEvent("belaycopy", { detail: String(text) }));
  };
}
