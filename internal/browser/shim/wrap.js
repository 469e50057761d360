// Watching the page's calls to the browser.

/** The browser's own, from before any script could replace it. */
export const listen = EventTarget.prototype.addEventListener;
export const now = performance.now.bind(performance);

/**
 * Replaces a function with one that looks the same.
 * @param {any} owner
 * @param {string} name
 * @param {(call: Function, self: any, args: any[]) => unknown} apply
 */
export function wrap(owner, name, apply) {
  if (owner?.[name]) owner[name] = new Proxy(owner[name], { apply });
}

/**
 * Tells of each call to a function, once that has returned.
 * @param {any} owner
 * @param {string} name
 * @param {(self: any, args: any[], result: any) => void} notice
 */
export function afterCall(owner, name, notice) {
  wrap(owner, name, (call, self, args) => {
    const result = Reflect.apply(call, self, args);
    notice(self, args, result);
    return result;
  });
}
