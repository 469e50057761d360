// Alerts and freezes.
import { itemPanel, resultPlace } from "./actions.js";
import { perform, valueOf } from "./api.js";
import {
  badge,
  confirmed,
  el,
  empty,
  fill,
  heading,
  labelled,
  link,
  notice,
  onChange,
  operatorButton,
  pathTo,
  when,
} from "./dom.js";
import { quarantinePanel } from "./quarantine.js";

/** @type {Record<string, [string, string]>} */
const KINDS = {
  login_expired: ["A login has expired", "Take over and sign in, or save a login with belay login and run again."],
  site_changed: ["A site has changed", "Mend the helper, prove it, and run again."],
  possible_duplicate: ["Possible duplicate", "Resume to ask the site, or look yourself and reconcile."],
  quarantine_failed: ["A download failed quarantine", "Discard it, or release it if you know what it is."],
  domain_policy: ["The domain policy stopped a request", "If the agent was led there, revoke its session."],
};

/** @param {Freeze} f */
export const describeFreeze = (f) =>
  ["all writes", f.site && "to " + f.site, f.session && "of session " + f.session, f.tenant && "in tenant " + f.tenant]
    .filter(Boolean)
    .join(" ");

/** @param {boolean} linked whether each leads to its trace @param {() => unknown} after */
export const alertPanel = (linked, after) =>
  itemPanel(
    "Alerts",
    (/** @type {Alert} */ a) => a.id,
    (a, _, act) => {
      const [title, next] = KINDS[a.kind] ?? [a.kind, ""];
      const trace = pathTo("runs", a.tenant, a.trace);
      const args = { id: a.id };
      const about = [a.id, a.trace, a.task, a.key && "key " + a.key, a.tenant !== "default" && "tenant " + a.tenant];
      return [
        [
          el("strong", a.resolved_by ? "" : "alarm", linked ? link(trace, title, "plainly") : title),
          " ",
          a.resolved_by && badge("resolved by " + a.resolved_by),
          el("p", "", a.message),
          el(
            "p",
            "muted",
            about.filter(Boolean).join(" · "),
            " · ",
            when(a.updated),
            a.times > 1 && ` · ${a.times} times`,
            !linked && " · " + next,
          ),
        ],
        [
          linked && link(trace, "Investigate", "button"),
          a.resolved_by
            ? operatorButton("Reopen " + a.id, () => act({ op: "alerts reopen", args }))
            : operatorButton("Resolve " + a.id, () => act({ op: "alerts resolve", args })),
        ],
      ];
    },
    after,
  );

const freezePanel = () =>
  itemPanel("Frozen", describeFreeze, (f, holds, act) => [
    [
      el("strong", "", describeFreeze(f)),
      " ",
      !holds && badge("lifted"),
      el("p", "muted", "By " + f.by, f.reason && ": " + f.reason),
      holds &&
        !f.liftable &&
        el("p", "muted", "Only the machine’s own operator may lift it. Ask whoever runs the server."),
    ],
    holds &&
      f.liftable &&
      operatorButton("Lift the freeze on " + describeFreeze(f), () =>
        act({ op: "unfreeze", tenant: f.tenant, session: f.session, args: { site: f.site } }),
      ),
  ]);

/** @param {Visit} visit */
export async function showOnCall(visit) {
  const history = visit.query.has("all");
  const quiet = el("div");
  const top = resultPlace();
  const alerts = alertPanel(true, drawAlerts);
  const freezes = freezePanel();
  const files = quarantinePanel();
  /** @type {Set<string>} */
  const shown = new Set();
  /** @type {Alert[]} */
  let open = [];
  let latest = 0;

  /** An alert that has been on the page stays there, to say who resolved it. */
  async function drawAlerts() {
    latest++;
    const turn = latest;
    try {
      /** @type {Alert[]} */
      const recent = history || shown.size > 0 ? await valueOf(perform({ op: "alerts", args: { all: true } })) : [];
      if (turn !== latest) return;
      const older = open.filter(({ id }) => !recent.some((a) => a.id === id));
      const list = [...recent.filter((a) => history || !a.resolved_by || shown.has(a.id)), ...older];
      for (const { id } of list) shown.add(id);
      alerts.update(list);
      fill(
        quiet,
        shown.size === 0 &&
          empty(
            "All is quiet",
            "An expired login, a changed site, a possible duplicate, " +
              "a failed quarantine or a hit on the domain policy raises an alert here.",
          ),
      );
    } catch (error) {
      fill(quiet, notice("bad", /** @type {Error} */ (error).message));
    }
  }

  async function freezeAll() {
    const reason = el("input");
    const body = [el("p", "", "No session sends a write until the freeze is lifted."), labelled("Reason", reason)];
    if (await confirmed("Freeze all writes", body, "Freeze all writes")) {
      await top.act({ op: "freeze", args: { all: true, reason: reason.value } });
    }
  }

  fill(
    visit.root,
    heading(
      "On call",
      "What has gone wrong, and what is stopped.",
      history ? link("/alerts", "Open alerts only", "button") : link("/alerts?all", "Show resolved", "button"),
      operatorButton("Freeze all writes…", freezeAll),
    ),
    top.element,
    quiet,
    alerts.element,
    freezes.element,
    files.element,
  );
  const hearAlerts = onChange((/** @type {Alert[]} */ now) => {
    open = now;
    drawAlerts();
    files.refresh();
  });
  visit.follow((now) => {
    hearAlerts(now.alerts);
    freezes.update(now.freezes);
  });
}
