// The list of sessions, the live view, and a person's input during a handoff.
import { ask, follow } from "./api.js";
import { badge, button, el, empty, fill, heading, link, notice, onChange, outcome, pathTo, table } from "./dom.js";
import { dropdownOn } from "./dropdown.js";
import { cardList } from "./inbox.js";
import { reveal } from "./steady.js";

/** @param {Visit} visit */
export function showSessions(visit) {
  if (visit.path.length === 2) return showLive(visit);
  const list = el("div");
  fill(visit.root, heading("Sessions", "Watch any browser that belay has open."), list);
  const draw = onChange((/** @type {{sessions: Session[], cards: Card[]}} */ { sessions, cards }) =>
    fill(
      list,
      sessions.length === 0
        ? empty(
            "No session is open",
            "One appears when an agent runs ",
            el("code", "", "belay open"),
            " or starts a task.",
          )
        : el(
            "div",
            "panel flush",
            table(
              ["Session", "Tenant", "State", "Page", "Trace"],
              sessions.map((s) => {
                const card = cards.find((c) => c.tenant === s.tenant && c.session === s.name);
                return [
                  link(pathTo("live", s.tenant, s.name), s.name),
                  s.tenant,
                  card ? badge(card.handoff ? "needs a person" : "waiting", "warn") : badge("open"),
                  s.tabs[0],
                  link(pathTo("runs", s.tenant, s.run ?? "session:" + s.name), s.run ?? "Steps"),
                ];
              }),
            ),
          ),
    ),
  );
  visit.follow(({ sessions, cards }) => draw({ sessions, cards }));
}

/** @param {Visit} visit */
function showLive(visit) {
  const [tenant, session] = visit.path;
  const base = pathTo("live", tenant, session);
  const image = el("img", { alt: "The session’s page, live", draggable: "false" });
  // A real field takes the keys, so that paste, input methods and a phone's keyboard all work.
  const keys = el("input", {
    class: "keys",
    "aria-label": "Type into the page. Shift+Escape leaves it",
    autocomplete: "off",
    autocapitalize: "off",
    autocorrect: "off",
    spellcheck: "false",
  });
  const stage = el("div", "stage", el("p", "blank", "Waiting for the page to draw…"));
  const mode = el("div", { role: "status" });
  const bar = el("div", "row bar");
  const cards = el("div", "stack");
  const told = el("div", { role: "alert" });
  const zoom = button("Enlarge", () => {
    zoom.textContent = browser.classList.toggle("enlarged") ? "Shrink" : "Enlarge";
  });
  // Enlarged, a finger pans the picture, and so cannot scroll the page that it shows.
  const scroller = (/** @type {string} */ text, /** @type {number} */ direction) => {
    const scroll = el("button", { type: "button", class: "scroller" }, text);
    scroll.onclick = () =>
      send({ kind: "wheel", x: size.width / 2, y: size.height / 2, dy: (direction * size.height) / 2 });
    return scroll;
  };
  const tools = el("div", "row bar tools", zoom, scroller("Scroll up", -1), scroller("Scroll down", 1));
  const browser = el("div", "panel flush browser", bar, tools, told, stage);
  const dropdown = dropdownOn(browser, (index) => {
    send({ kind: "choose", index });
    keys.focus({ preventScroll: true });
  });
  fill(
    visit.root,
    heading("Session " + session, "Tenant " + tenant, link("/live", "All sessions", "button")),
    mode,
    el("div", "watching", browser, cards),
  );
  const approvals = cardList(cards, visit.signal, () => delivery);
  visit.follow((now) => approvals.draw(now.cards.filter((card) => card.tenant === tenant && card.session === session)));

  /** @type {LiveScreen | undefined} */
  let screen;
  let size = { width: 1, height: 1 };
  let delivery = Promise.resolve();
  /** @type {{tab: number, gesture: Gesture}[]} */
  const queue = [];
  /**
   * One request at a time, so that input arrives in order. What cannot be delivered is dropped, never replayed.
   * @param {Gesture} gesture
   */
  function send(gesture) {
    if (!screen?.handoff) return;
    const { tab } = screen;
    const last = queue.at(-1);
    if (gesture.kind === "move" && last?.gesture.kind === "move" && last.tab === tab) queue.pop();
    queue.push({ tab, gesture });
    delivery = delivery.then(deliverNext);
  }
  /** Posts the oldest gestures to the tab they were made on, up to the first that was made on another. */
  async function deliverNext() {
    if (queue.length === 0) return;
    const { tab } = queue[0];
    const other = queue.findIndex((queued) => queued.tab !== tab);
    const gestures = queue.splice(0, other < 0 ? queue.length : other).map((queued) => queued.gesture);
    /** @type {Result<Choice[] | null>} */
    const result = await ask(`${base}/${tab}/input`, JSON.stringify(gestures));
    fill(told, result.error && outcome(result));
    if (result.error) {
      queue.length = 0;
      reveal(told);
    }
    if (result.value) dropdown.open(result.value);
  }
  relayPointer(image, keys, () => (screen?.handoff ? size : undefined), send);
  relayKeys(keys, send);

  follow(`${base}/${Number(visit.query.get("tab")) || 0}`, visit.signal, (/** @type {LiveMessage} */ message) => {
    if (message.frame) {
      size = message.frame;
      image.src = "data:image/jpeg;base64," + message.frame.jpeg;
      if (!image.isConnected) fill(stage, image, keys);
    } else if (message.ended) {
      screen = undefined;
      browser.hidden = true;
      fill(mode, empty("This session is not open", "It has ended, or has not begun. ", link("/runs", "See the runs")));
    } else if (message.screen) {
      const newest = (/** @type {LiveScreen} */ { tabs }) => tabs.at(-1)?.id ?? 0;
      if (visit.query.has("tab") && screen?.handoff && newest(message.screen) > newest(screen)) {
        history.replaceState(null, "", base); // a popup comes forward, whichever tab was chosen
        dispatchEvent(new PopStateEvent("popstate"));
        return;
      }
      if (!message.screen.handoff || message.screen.tab !== screen?.tab) dropdown.close();
      const now = message.screen;
      screen = now;
      browser.hidden = false;
      keys.disabled = !now.handoff;
      browser.classList.toggle("yours", Boolean(now.handoff));
      fill(mode, controlNotice(now.handoff));
      fill(
        bar,
        now.tabs.map((tab) =>
          el("a", { href: `${base}?tab=${tab.id}`, class: "tab", "aria-current": String(tab.id === now.tab) }, tab.url),
        ),
        now.dialog && dialogNotice(now.dialog, now.handoff, send),
      );
    }
  });
}

/** @param {LiveScreen["handoff"]} handoff */
function controlNotice(handoff) {
  return handoff
    ? notice(
        "accent",
        el("strong", "", "You have control. "),
        "Click, type and paste in the page, then hand it back. The agent is paused, and nothing that you type is recorded. Shift+Escape leaves the page.",
      )
    : notice(
        "plain",
        el("strong", "", "Watching. "),
        "The agent has control, and input is taken only during a handoff.",
      );
}

/** @param {string} dialog @param {LiveScreen["handoff"]} handoff @param {(gesture: Gesture) => void} send */
function dialogNotice(dialog, handoff, send) {
  const answer = el("input", { "aria-label": "Answer", autocomplete: "off" });
  return notice(
    "warn row",
    dialog,
    handoff && [
      dialog.startsWith("dialog prompt") && answer,
      button("Accept", () => send({ kind: "accept", text: answer.value })),
      button("Dismiss", () => send({ kind: "dismiss" })),
    ],
  );
}

/**
 * @param {HTMLImageElement} image
 * @param {HTMLElement} keys
 * @param {() => {width: number, height: number} | undefined} pageSize
 * @param {(gesture: Gesture) => void} send
 */
function relayPointer(image, keys, pageSize, send) {
  const relay = (/** @type {MouseEvent} */ event, /** @type {Gesture} */ gesture) => {
    const size = pageSize();
    const box = image.getBoundingClientRect();
    if (!size) return;
    event.preventDefault();
    send({
      ...gesture,
      x: ((event.clientX - box.x) * size.width) / box.width,
      y: ((event.clientY - box.y) * size.height) / box.height,
    });
  };
  const buttons = ["left", "middle", "right"];
  image.onpointerdown = (event) => {
    if (event.pointerType === "mouse") image.setPointerCapture(event.pointerId);
  };
  image.onmousedown = (event) => {
    relay(event, { kind: "down", button: buttons[event.button], count: event.detail });
    keys.focus({ preventScroll: true });
  };
  image.onmouseup = (event) => relay(event, { kind: "up", button: buttons[event.button], count: event.detail });
  image.onmousemove = (event) => relay(event, { kind: "move", button: event.buttons & 1 ? "left" : "" });
  image.oncontextmenu = (event) => {
    if (pageSize()) event.preventDefault();
  };
  image.addEventListener("wheel", (event) => relay(event, { kind: "wheel", dx: event.deltaX, dy: event.deltaY }), {
    passive: false,
  });
  image.onpointermove = (event) => {
    if (event.pointerType !== "touch" || image.closest(".enlarged")) return;
    relay(event, { kind: "wheel", dx: -3 * event.movementX, dy: -3 * event.movementY });
  };
}

/** @param {HTMLInputElement} keys @param {(gesture: Gesture) => void} send */
function relayKeys(keys, send) {
  keys.onkeydown = (event) => {
    const { key } = event;
    const shortcut = (event.ctrlKey || event.metaKey) && !event.altKey;
    const printable = [...key].length === 1;
    if (key === "Escape" && event.shiftKey) return keys.blur();
    const named = /^(Enter|Tab|Escape|Backspace|Delete|Home|End|Page(Up|Down)|Arrow\w+)$/.test(key);
    if (event.isComposing || !(named || (shortcut ? /^[azy]$/.test(key) : printable && /^[ -~]$/.test(key)))) return;
    event.preventDefault();
    send({ kind: "key", text: (shortcut ? "ControlOrMeta+" : "") + (named && event.shiftKey ? "Shift+" : "") + key });
  };
  keys.onpaste = (event) => {
    event.preventDefault();
    send({ kind: "text", text: event.clipboardData?.getData("text/plain") });
  };
  const flush = () => {
    if (keys.value) send({ kind: "text", text: keys.value });
    keys.value = "";
  };
  keys.oninput = (event) => {
    const { isComposing } = /** @type {InputEvent} */ (event);
    if (!isComposing) flush();
  };
  keys.addEventListener("compositionend", flush);
}
