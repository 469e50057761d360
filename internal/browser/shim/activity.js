// The shim: the only part of belay that runs in the page's own world. It tells the work that
// an action started from the work that was going on anyway. The page can tamper with it,
// so it steers only how long belay waits, and what it offers as clickable.

/** @param {string} channel */
export function trackActivity(channel) {
  /**
   * What led to a piece of work: the action's number, and the kinds of work between.
   * @typedef {{action: number, chain: string[]}} Cause
   * @typedef {{kind: string, cause: Cause, isTimer: boolean}} Work
   */
  const LONGEST_TIMER = 1000, LONGEST_CHAIN = 12, SOCKET_REPLY = 300, BEACON = 50;
  const PRESSES = ["click", "mousedown", "pointerdown"], MAX_PRESSABLE = 2000;
  const { setTimeout: later, clearTimeout: cancel, queueMicrotask: soon, CustomEvent: Signal } = window;
  const dispatch = window.dispatchEvent.bind(window), describeCode = Function.prototype.toString;
  /** @type {Set<Work>} */
  const pending = new Set();
  /** Kinds of work that the page does by itself, again and again. @type {Set<string>} */
  const recurring = new Set();
  /** @type {Map<string, Work>} */
  const cancellable = new Map();
  /** @type {Cause | null} */
  let running = null;
  let action = 1; // loading the page is the first
  /** The kinds of event that the page listens for. */
  const heard = new Set();

  /** @param {string} news */
  const tell = (news) => dispatch(new Signal(channel, { detail: news }));

  /** @param {string} kind @param {boolean} isTimer @param {boolean} [awaited] */
  function start(kind, isTimer, awaited = true) {
    const { action: by, chain } = running ?? { action, chain: [] };
    const repeats = chain.filter((earlier) => earlier === kind).length;
    // A frame or a quick timer may take a few turns to finish. Anything slower that leads back to itself is a poll.
    const polls = repeats > (/^(frame|timer 0)/.test(kind) ? 3 : 0) || chain.length >= LONGEST_CHAIN;
    if (polls && recurring.size < 500) recurring.add(kind);
    /** @type {Work} */
    const work = { kind, isTimer, cause: { action: polls ? 0 : by, chain: [...chain.slice(-LONGEST_CHAIN), kind] } };
    const isEcho = !running && recurring.has(kind) && !isInput(window.event) && kind !== "frame";
    if (awaited && !polls && !isEcho && by === action) pending.add(work);
    return work;
  }

  /** @param {Event | undefined} event */
  const isInput = (event) => event instanceof UIEvent || event?.type === "change" || event?.type === "submit";

  /** Marks what runs next, and the promises that follow it, as caused by work. @param {Work} work */
  function resume(work) {
    const cause = (running = work.cause);
    let turns = 24;
    const drain = () => (running !== cause ? undefined : turns-- > 0 ? soon(drain) : (running = null));
    soon(drain);
  }

  /** @param {Work | undefined} work */
  function finish(work) {
    if (work && pending.delete(work)) tell("workDone");
  }

  /**
   * Replaces a function with one that looks the same.
   * @param {any} owner
   * @param {string} name
   * @param {(call: Function, self: any, args: any[]) => unknown} apply
   */
  function wrap(owner, name, apply) {
    if (owner?.[name]) owner[name] = new Proxy(owner[name], { apply });
  }

  /** @param {string} set @param {string} clear @param {(args: any[]) => [kind: string, awaited: boolean]} classify */
  function trackCallbacks(set, clear, classify) {
    const family = set === "requestAnimationFrame" ? "frame" : "timer";
    wrap(window, set, (call, self, args) => {
      const callback = args[0];
      if (typeof callback !== "function") return Reflect.apply(call, self, args);
      const [kind, awaited] = classify(args);
      const work = start(kind, true, awaited);
      if (set === "setInterval") work.cause.action = 0;
      // A component that shows "5 seconds ago" sets a timer of one second, just before the parser puts it in the page.
      if (action === 1 && args[1] === 1000) later(() => document.querySelector("[datetime]:not(time,ins,del)") && finish(work), 0);
      /** @this {unknown} @param {unknown[]} given */
      args[0] = function (...given) {
        cancellable.delete(family + id);
        resume(work);
        finish(work);
        return Reflect.apply(callback, this, given);
      };
      const id = Reflect.apply(call, self, args);
      if (pending.has(work)) cancellable.set(family + id, work);
      return id;
    });
    wrap(window, clear, (call, self, args) => {
      finish(cancellable.get(family + args[0]));
      cancellable.delete(family + args[0]);
      return Reflect.apply(call, self, args);
    });
  }

  /** @param {any[]} args */
  const timerKind = ([callback, delay]) => `timer ${Number(delay) > 20 ? Math.round(Math.log2(delay)) : 0} ${describeCode.call(callback).slice(0, 80)}`;
  trackCallbacks("setTimeout", "clearTimeout", (args) => [timerKind(args), !(Number(args[1]) > LONGEST_TIMER)]);
  trackCallbacks("setInterval", "clearInterval", (args) => [timerKind(args), false]);
  trackCallbacks("requestAnimationFrame", "cancelAnimationFrame", () => ["frame", true]);

  /** @template T @param {Promise<T>} promise @param {Work} work @param {(value: T) => void} [then] */
  function follow(promise, work, then) {
    const done = () => (resume(work), finish(work));
    return promise.then((value) => (done(), then?.(value), value), (error) => { done(); throw error; });
  }

  /** @type {WeakMap<object, Work>} */
  const requests = new WeakMap();
  /** @param {unknown} method @param {unknown} url */
  const requestKind = (method, url) => `${method ?? "GET"} ${String(url).split("?")[0]}`;
  wrap(window, "fetch", (call, self, args) => {
    const work = start(requestKind(args[1]?.method ?? args[0]?.method, args[0]?.url ?? args[0]), false);
    return follow(Reflect.apply(call, self, args), work, (/** @type {Response} */ response) => requests.set(response, work));
  });
  for (const reader of ["json", "text", "blob", "arrayBuffer"]) {
    wrap(Response.prototype, reader, (call, self, args) => {
      const request = requests.get(self);
      if (!request) return Reflect.apply(call, self, args);
      const work = { ...request };
      if (work.cause.action === action) pending.add(work);
      return follow(Reflect.apply(call, self, args), work);
    });
  }

  /** @type {WeakMap<object, string>} */
  const opened = new WeakMap();
  const listen = EventTarget.prototype.addEventListener;
  wrap(XMLHttpRequest.prototype, "open", (call, self, args) => (opened.set(self, requestKind(args[0], args[1])), Reflect.apply(call, self, args)));
  wrap(XMLHttpRequest.prototype, "send", (call, self, args) => {
    const work = start(opened.get(self) ?? "", false);
    listen.call(self, "readystatechange", () => resume(work), { capture: true });
    listen.call(self, "load", () => resume(work), { capture: true, once: true });
    listen.call(self, "loadend", () => finish(work), { once: true });
    return Reflect.apply(call, self, args);
  });

  wrap(WebSocket.prototype, "send", (call, self, args) => {
    const work = start("socket", false);
    if (pending.has(work)) {
      const timer = later(() => finish(work), SOCKET_REPLY);
      listen.call(self, "message", () => (cancel(timer), resume(work), finish(work)), { capture: true, once: true });
    }
    return Reflect.apply(call, self, args);
  });
  wrap(Navigator.prototype, "sendBeacon", (call, self, args) => {
    const work = start(requestKind("POST", args[0]), false);
    later(() => finish(work), BEACON);
    return Reflect.apply(call, self, args);
  });

  wrap(Element.prototype, "attachShadow", (call, self, args) => (args[0]?.mode === "closed" && tell("closedRoot"), Reflect.apply(call, self, args)));
  wrap(window.IntersectionObserver?.prototype, "observe", (call, self, args) => (heard.add("scroll"), Reflect.apply(call, self, args)));
  /** Elements that listen for a press, and that belay has not been told of. @type {WeakRef<Element>[]} */
  let pressable = [];
  wrap(EventTarget.prototype, "addEventListener", (call, self, args) => {
    heard.add(args[0]);
    if (PRESSES.includes(args[0]) && self instanceof Element && pressable.length < MAX_PRESSABLE) pressable.push(new WeakRef(self));
    return Reflect.apply(call, self, args);
  });

  /** @type {Record<string, (() => unknown) | undefined>} */
  const answers = {
    begin() {
      for (const work of pending) if (!work.isTimer) recurring.add(work.kind); // still open: a long poll
      pending.clear(), cancellable.clear();
      action++;
    },
    pressable() {
      pressable = pressable.filter((weak) => {
        const el = weak.deref();
        if (!el?.isConnected) return el; // it may be placed later
        EventTarget.prototype.dispatchEvent.call(el, new Signal(channel, { detail: "listens", composed: true }));
      });
    },
    isWorking: () => pending.size > 0,
    hasTimers: () => [...pending].some((work) => work.isTimer),
    watchesFields() {
      const leaving = ["change", "blur", "focusout"];
      let at = /** @type {Node | null} */ (document.activeElement);
      // Through the prototype, as a form's field may be named parentNode.
      while (at && !leaving.some((type) => Reflect.get(Object(at), "on" + type))) at = Reflect.get(Node.prototype, "parentNode", at);
      return at || document.activeElement?.matches(":not(input,textarea),[onfocusout] *,[onfocusout]") || leaving.some((type) => heard.has(type) || Reflect.get(window, "on" + type));
    },
    watchesScrolling: () => heard.has("scroll") || window.onscroll || document.onscroll || [...document.querySelectorAll("div,ul,main,section")].slice(0, 300).some((el) => /** @type {HTMLElement} */ (el).onscroll),
  };
  /** @param {Event} event */
  const answer = (event) => answers[/** @type {CustomEvent} */ (event).detail]?.() && event.preventDefault();
  listen.call(window, channel, answer);
  for (const rewriter of ["open", "write"]) { // these remove the window's listeners
    wrap(Document.prototype, rewriter, (call, self, args) => {
      const result = Reflect.apply(call, self, args);
      listen.call(window, channel, answer);
      return result;
    });
  }
}
