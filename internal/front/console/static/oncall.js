// Alerts, freezes and the quarantine.
import { perform, valueOf } from "./api.js";
import { badge, confirmed, el, empty, fill, heading, labelled, link, notice, onChange, operatorButton, outcome, panel, pathTo, when } from "./dom.js";

/** @type {Record<string, [string, string]>} */
const KINDS = {
  login_expired: ["A login has expired", "Take over and sign in, or save a login with belay login and run again."],
  site_changed: ["A site has changed", "Mend the helper, prove it, and run again."],
  possible_duplicate: ["Possible duplicate", "Resume to ask the site, or look yourself and reconcile."],
  quarantine_failed: ["A download failed quarantine", "Discard it, or release it if you know what it is."],
  domain_policy: ["The domain policy stopped a request", "If the agent was led there, revoke its session."],
};

/** @param {Freeze} f */
export const describeFreeze = (f) => ["all writes", f.site && "to " + f.site, f.session && "of session " + f.session, f.tenant && "in tenant " + f.tenant].filter(Boolean).join(" ");

/** @param {Child} words @param {Child[]} controls */
const item = (words, ...controls) => el("li", "", el("div", "", words), el("div", "row", controls));

/** @param {Alert[]} alerts @param {(call: Call) => Promise<Result>} act @param {boolean} linked */
export function alertList(alerts, act, linked) {
  return el("ul", "items", alerts.map((a) => {
    const [title, next] = KINDS[a.kind] ?? [a.kind, ""];
    return item([el("strong", a.resolved_by ? "" : "alarm", linked ? link(pathTo("runs", a.tenant, a.trace), title, "plainly") : title), el("p", "", a.message),
      el("p", "muted", `${a.id} · ${a.trace} · `, when(a.updated), a.times > 1 && ` · ${a.times} times`, !linked && !a.resolved_by && " · " + next)],
    linked && link(pathTo("runs", a.tenant, a.trace), "Investigate", "button"),
    a.resolved_by ? badge("resolved by " + a.resolved_by) : operatorButton("Resolve", () => act({ op: "alerts resolve", args: { id: a.id } })));
  }));
}

/** @param {HTMLElement} place @param {string[]} tenants @param {(call: Call) => Promise<Result>} act @param {string[]} [only] */
export async function quarantine(place, tenants, act, only) {
  const rows = await Promise.all(tenants.map(async (tenant) => {
    /** @type {Result<Download[]>} */
    const listed = await perform({ op: "quarantine list", tenant });
    if (listed.error) return [item(outcome(listed))];
    return listed.value.filter((file) => !only || only.includes(file.id)).map((file) => {
      const settle = async (/** @type {string} */ verb, /** @type {Child} */ body, /** @type {HTMLInputElement} */ out = el("input")) => {
        if (!(await confirmed(`${verb} “${file.name}”`, body, verb))) return;
        await act({ op: "quarantine " + verb.toLowerCase(), tenant, args: { id: file.id, out: out.value || undefined } });
        await quarantine(place, tenants, act, only);
      };
      const out = el("input", { placeholder: "Its own name" });
      return item([el("strong", "", file.name), " ", badge(file.verdict), el("p", "", file.reason?.message), el("p", "muted", `${file.size} bytes · ${file.type} · ${file.origin ?? ""}`)],
        operatorButton("Release…", () => settle("Release", [el("p", "", "This overrules every check but the scanner. It is saved in the folder where belay console was last run."), labelled("Save as", out)], out)),
        operatorButton("Discard…", () => settle("Discard", el("p", "", "The file is deleted."))));
    });
  }));
  fill(place, rows.flat().length > 0 && panel("In quarantine", el("ul", "items", rows)));
}

/** @param {Visit} visit */
export async function showOnCall(visit) {
  const told = el("div", { role: "status" }), alerts = el("div"), freezes = el("div"), files = el("div"), history = visit.query.has("all");
  const act = async (/** @type {Call} */ call) => {
    const result = await perform(call);
    fill(told, outcome(result));
    return result;
  };
  const freezeAll = async () => {
    const reason = el("input");
    if (await confirmed("Freeze all writes", [el("p", "", "No session sends a write until the freeze is lifted."), labelled("Reason", reason)], "Freeze")) await act({ op: "freeze", args: { all: true, reason: reason.value } });
  };
  fill(visit.root, heading("On call", "What has gone wrong, and what is stopped.", history ? link("/alerts", "Open alerts only", "button") : link("/alerts?all", "Show resolved", "button"),
    operatorButton("Freeze all writes…", freezeAll)), told, alerts, freezes, files);
  let own = "default";
  const drawAlerts = onChange(async (/** @type {Alert[]} */ open) => {
    try {
      /** @type {Alert[]} */
      const list = history ? await valueOf(perform({ op: "alerts", args: { all: true } })) : open;
      fill(alerts, list.length > 0 ? panel("Alerts", alertList(list, act, true))
        : empty("All is quiet", "An expired login, a changed site, a possible duplicate, a failed quarantine or a hit on the domain policy raises an alert here."));
      await quarantine(files, [...new Set([own, ...list.map((a) => a.tenant)])], act);
    } catch (error) {
      fill(alerts, notice("bad", /** @type {Error} */ (error).message));
    }
  });
  const drawFreezes = onChange((/** @type {Freeze[]} */ list) => fill(freezes, list.length > 0 && panel("Frozen", el("ul", "items", list.map((f) =>
    item([el("strong", "", describeFreeze(f)), el("p", "muted", "By " + f.by, f.reason && ": " + f.reason)],
      operatorButton("Lift", () => act({ op: "unfreeze", tenant: f.tenant, session: f.session, args: { site: f.site } }))))))));
  visit.follow((now) => ((own = now.you.tenant ?? own), drawAlerts(now.alerts), drawFreezes(now.freezes)));
}
