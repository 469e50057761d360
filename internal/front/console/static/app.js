// The frame: which screen an address shows, and the connection that keeps it live.
import { follow } from "./api.js";
import { showBatches } from "./batches.js";
import { button, el, empty, fill, fromNow, heading, link, notice, onChange } from "./dom.js";
import { showHelpers } from "./helpers.js";
import { showInbox } from "./inbox.js";
import { showSessions } from "./live.js";
import { describeFreeze, showOnCall } from "./oncall.js";
import { showRuns } from "./runs.js";
import { letGo } from "./steady.js";

const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @type {Record<string, (visit: Visit) => void | Promise<void>>} */
const screens = {
  approvals: showInbox,
  live: showSessions,
  runs: showRuns,
  batches: showBatches,
  alerts: showOnCall,
  helpers: showHelpers,
};
const news = new EventTarget();
/** @type {Overview | undefined} */
let overview;
let connection = "";
let visiting = new AbortController();
let failed = false;

async function show() {
  visiting.abort();
  letGo();
  visiting = new AbortController();
  const { signal } = visiting;
  const root = el("div", "stack");
  const section = location.pathname.split("/")[1] || "approvals";
  fill(byId("view"), root);
  for (const a of document.querySelectorAll("nav a"))
    a.ariaCurrent = a.getAttribute("href") === "/" + section ? "page" : null;
  failed = false;
  try {
    if (!Object.hasOwn(screens, section))
      return fill(root, heading("Not found", ""), empty("There is no such page", link("/", "Go to the approvals")));
    await screens[section]({
      root,
      signal,
      path: location.pathname.split("/").slice(2).filter(Boolean).map(decodeURIComponent),
      query: new URLSearchParams(location.search),
      follow(listener) {
        const tell = () => overview && listener(overview);
        news.addEventListener("overview", tell, { signal });
        tell();
      },
    });
  } catch (error) {
    failed = !signal.aborted;
    fill(
      root,
      heading("This page cannot be shown", ""),
      notice("bad", error instanceof Error ? error.message : String(error)),
      el("div", "row", button("Try again", show)),
    );
  } finally {
    retitle();
  }
}

function retitle() {
  document.title =
    (overview?.cards.length ? `(${overview.cards.length}) ` : "") +
    (document.querySelector("h1")?.textContent ?? "Console") +
    " · belay";
}

const drawBanners = onChange((/** @type {{connection: string, freezes: Freeze[]}} */ now) => {
  byId("connection").className = now.connection;
  fill(byId("connection"), { live: "Live", lost: "Reconnecting", out: "Signed out" }[now.connection]);
  fill(
    byId("banners"),
    now.connection === "lost" &&
      notice(
        "bad",
        "The connection to belay is lost, so this page may be out of date. It recovers by itself once the daemon is running.",
      ),
    now.connection === "out" &&
      notice("bad", "This browser is signed out. Run ", el("code", "", "belay console"), " for a new link."),
    now.freezes.length > 0 &&
      notice("warn", "Frozen: ", now.freezes.map(describeFreeze).join("; "), ". ", link("/alerts", "Review")),
  );
});

addEventListener("click", (event) => {
  const href = /** @type {Element} */ (event.target).closest("a")?.getAttribute("href");
  if (!href?.startsWith("/") || event.metaKey || event.ctrlKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(null, "", href);
  scrollTo(0, 0);
  byId("main").focus({ preventScroll: true });
  show();
});
addEventListener("popstate", () => location.hash === "#main" || show());
setInterval(() => {
  for (const time of document.querySelectorAll("time"))
    if (time.textContent !== fromNow(time.dateTime)) fill(time, fromNow(time.dateTime));
}, 1000);

show();
follow(
  "/events",
  new AbortController().signal,
  (/** @type {{overview?: Overview}} */ message) => {
    if (!message.overview) return;
    overview = message.overview;
    document.body.dataset.role = overview.you.role;
    document.body.dataset.remote = String(overview.you.remote);
    fill(
      byId("you"),
      overview.you.name && [el("strong", "", overview.you.name), `${overview.you.role} of ${overview.you.tenant}`],
    );
    fill(byId("waiting"), overview.cards.length || "");
    fill(byId("alerting"), overview.alerts.length > 99 ? "99+" : overview.alerts.length || "");
    drawBanners({ connection, freezes: overview.freezes });
    news.dispatchEvent(new Event("overview"));
    retitle();
  },
  (state) => {
    if (state === "live" && /lost|out/.test(connection) && failed) show();
    connection = state;
    drawBanners({ connection, freezes: overview?.freezes ?? [] });
  },
);
