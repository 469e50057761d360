// One trace: what can be trusted, what can be done about it, and its steps.
import { ask, perform, valueOf } from "./api.js";
import { badge, button, code, confirmed, el, empty, facts, fieldList, fill, heading, labelled, link, notice, onChange, operatorButton, outcome, panel, pathTo, table, toneOf, when } from "./dom.js";
import { alertList, quarantine } from "./oncall.js";

/** @type {Record<string, [string, string, string]>} */
const STANDINGS = {
  done: ["good", "Done, with a receipt", "The site’s own record was checked, or a person reconciled it."],
  in_doubt: ["warn", "Not known: it may have been committed", "Do not repeat it. Resume to have belay ask the site, or look yourself and reconcile."],
  answered: ["warn", "Sent and answered, with no receipt", "The site replied, and has not been asked whether it kept the record."],
  committed: ["good", "Committed", "A write is on record as committed."],
  nothing: ["plain", "Nothing committed", "No approved or once-only write stands, and none is in doubt."],
};

/** @param {Record<string, unknown> | undefined} values */
const pairs = (values) => Object.entries(values ?? {}).map(([name, value]) => el("div", "", el("span", "muted", name, " "), typeof value === "string" ? value : JSON.stringify(value)));

/** @param {Visit} visit */
export async function showTrace(visit) {
  const [tenant, name] = visit.path, base = pathTo("runs", tenant, name);
  /** @type {(last?: number) => Promise<TracePage>} */
  const load = (last = 0) => valueOf(ask(`${base}?last=${last}`));
  const top = el("div", "stack"), told = el("div", { role: "status", tabindex: "-1" }), below = el("div", "stack"), files = el("div"), steps = el("div", "stack");
  let page = await load(), newest = 0;
  /** @type {Step[]} */
  let shown = [];
  /** @type {Overview | undefined} */
  let overview;
  const timeline = drawTimeline((hash) => valueOf(ask(`${base}/files/${encodeURIComponent(hash)}`)));
  const earlier = button("Show earlier steps", async () => add(await load(shown[0].seq - 1).catch((error) => ({ ...page, steps: [], damage: { code: "", message: error.message } }))));
  const add = (/** @type {TracePage} */ more) => {
    if (more.steps[0]?.seq > newest + 1) shown = []; // more has happened than one page holds
    shown = [...new Map([...shown, ...more.steps].map((step) => [step.seq, step])).values()].sort((a, b) => a.seq - b.seq);
    newest = shown.at(-1)?.seq ?? 0;
    timeline.draw(shown);
    earlier.hidden = !(shown[0]?.seq > 1);
    fill(steps, more.damage && notice("bad", more.damage.message), more.length === 0 && empty("No steps", "None was recorded, or they are past the trace’s retention."));
  };
  const act = async (/** @type {Call} */ call) => {
    fill(told, notice("plain", "Working…"));
    const result = await perform({ tenant, ...call });
    fill(told, result.status === "waiting" && result.approval ? notice("warn", "It waits for a person. ", link(pathTo("approvals", result.approval.id), "Open " + result.approval.id)) : outcome(result),
      result.run && result.run !== name && el("p", "", link(pathTo("runs", tenant, result.run), "Open run " + result.run)));
    told.focus();
    await refresh();
    return result;
  };
  const drawTop = onChange((/** @type {{page: TracePage, live: boolean}} */ { page, live }) => {
    fill(top, heading(page.run ? "Run " + name : "Session " + page.session, page.run ? [badge(page.run.state), " ", page.run.task, " on ", page.run.site] : "Steps outside any run",
      live && link(pathTo("live", tenant, page.session), "Watch", "button"), button("Verify", () => act({ op: "trace verify", args: { run: name } })), button("Export", save)),
    standing(page, act), el("div", "row", remedies(page, act)));
    fill(below, page.alerts.length > 0 && panel("Alerts", alertList(page.alerts, act, false)));
    const refused = page.alerts.flatMap((alert) => alert.subject ?? []);
    if (refused.length > 0) quarantine(files, [tenant], act, refused);
  });
  const draw = () => drawTop({ page: { ...page, steps: [], length: 0 }, live: Boolean(overview?.sessions.some((s) => s.tenant === tenant && s.name === page.session && s.run === page.run?.id)) });
  async function refresh() {
    const now = await load().catch(() => page); // the banner tells of a lost connection
    const grown = now.length !== page.length;
    page = now;
    draw();
    if (grown) add(page);
  }
  async function save() {
    const result = await perform({ op: "trace export", args: { run: name }, tenant });
    if (result.error) return fill(told, outcome(result));
    const href = URL.createObjectURL(new Blob([Uint8Array.from(atob(result.file?.data ?? ""), (c) => c.charCodeAt(0))], { type: "application/json" }));
    el("a", { href, download: `trace-${name.replace(":", "-")}.json` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  }
  fill(visit.root, top, told, below, files, panel("Timeline", steps, earlier, timeline.element));
  draw();
  add(page);
  visit.follow((now) => ((overview = now), draw()));
  const timer = setInterval(() => document.hidden || refresh(), 2000);
  visit.signal.aborted ? clearInterval(timer) : visit.signal.addEventListener("abort", () => clearInterval(timer));
}

/** @param {TracePage} page @param {(call: Call) => Promise<Result>} act */
function standing({ run, standing, writes, session }, act) {
  const [tone, title, about] = STANDINGS[standing];
  const findings = /** @type {Record<string, string>} */ ({ receipt: "It has the record", absent: "It had no such record", neither: "Neither a record nor its absence" });
  return el("section", "panel standing " + tone, el("h2", "", "Last trusted business state"), el("div", "", el("p", "verdict", title), el("p", "muted", about)),
    facts([["Receipt", pairs(run?.receipt)], ["Key", run?.key], ["Inputs", pairs(run?.inputs)], ["The site’s last word", findings[run?.finding ?? ""]], ["Session", session], ["Updated", run && when(run.updated)]]),
    run?.reason && facts([["Why it stands so", run.reason]], "facts wide"),
    writes.length > 0 && table(["Write", "Request", "Ledger", "Approval", "When"], writes.map((w) => [w.id, el("code", "", w.target),
      [badge(w.state), " ", w.status, el("p", "muted note", w.detail), !run && w.state === "unknown" && operatorButton("Reconcile…", () => reconcile(w.id, false, act))],
      w.approval && link(pathTo("approvals", w.approval), w.approval), when(w.time)])));
}

/** @param {TracePage} page @param {(call: Call) => Promise<Result>} act */
function remedies({ run, session, standing }, act) {
  const unsettled = run?.state === "open" || run?.state === "needs_reconciliation";
  const freeze = async () => {
    const extent = el("select", "", el("option", { value: "session" }, "Of session " + session), run?.site && el("option", { value: "site" }, "To " + run.site), el("option", { value: "all" }, "All writes"));
    const reason = el("input");
    if (!(await confirmed("Freeze writes", [labelled("Which", extent), labelled("Reason", reason)], "Freeze"))) return;
    await act(extent.value === "session" ? { op: "freeze", session, args: { reason: reason.value } } : { op: "freeze", tenant: "", args: { reason: reason.value, ...(extent.value === "site" ? { site: run?.site } : { all: true }) } });
  };
  /** @type {(verb: string, about: string, call: Call) => HTMLElement} */
  const asking = (verb, about, call) => operatorButton(verb + "…", async () => (await confirmed(verb, el("p", "", about), verb)) && act(call));
  return [
    run && unsettled && asking("Resume", "belay takes the run up in a new browser and asks the site what became of it. The page that the run now has is closed.", { op: "resume", session, args: { run: run.id } }),
    run && unsettled && standing !== "nothing" && operatorButton("Reconcile…", () => reconcile(run.id, true, act)),
    run && !unsettled && asking("Run again", "The same task and inputs run in a new session. If the key was committed, nothing is sent.", { op: "rerun", args: { run: run.id } }),
    operatorButton("Freeze writes…", freeze),
    asking("Revoke session", `Session ${session} is ended and frozen, what it holds is never sent, and its saved login is erased.`, { op: "sessions revoke", args: { name: session } }),
  ];
}

/** @param {string} id @param {boolean} isRun @param {(call: Call) => Promise<Result>} act */
async function reconcile(id, isRun, act) {
  const found = el("select", { required: "" }, el("option", { value: "" }, "Choose…"), el("option", { value: "committed" }, "It is there"), el("option", { value: "absent" }, "It is not there"));
  const receipt = el("input", { placeholder: "number=PR-1001", pattern: "[^=]+=.+" }), reason = el("input");
  const body = [el("p", "", "Look on the site first. If it is not there, it may be tried again."), labelled("The record", found), isRun && labelled("Receipt, if it is there", receipt), labelled("How you know", reason)];
  if (!(await confirmed("Reconcile " + id, body, "Record"))) return;
  const [, name, value] = /^([^=]+)=(.+)$/.exec(receipt.value) ?? [];
  await act({ op: "reconcile", args: { id, [found.value]: true, reason: reason.value, receipt: name ? { [name]: value } : undefined } });
}

/** @param {HTMLElement} root @param {Imported} trace */
export function showImported(root, trace) {
  const timeline = drawTimeline(async (hash) => trace.files[hash]), receipt = trace.steps.findLast((step) => step.receipt)?.receipt;
  let count = 0;
  const earlier = button("Show earlier steps", () => {
    timeline.draw(trace.steps.slice(-(count += 25)));
    earlier.hidden = count >= trace.steps.length;
  });
  earlier.click();
  fill(root, heading("Exported trace " + trace.name, "It is shown from the file, and is not stored.", link("/runs", "All runs", "button")),
    panel("Its hash chain and files are whole", facts([["Receipt", pairs(receipt)], ["Tenant", trace.tenant], ["Steps", trace.steps.length]]), facts([["Head", el("code", "", trace.head)]], "facts wide")),
    panel("Timeline", earlier, timeline.element));
}

/** @param {(hash: string) => Promise<string>} read gives a file in base64 */
function drawTimeline(read) {
  const element = el("ol", "timeline");
  /** @type {Map<number, HTMLElement>} */
  const drawn = new Map();
  /** @type {Step[]} */
  let all = [];
  const draw = (/** @type {Step[]} */ steps) => {
    all = steps;
    for (const [seq, item] of drawn) if (seq < steps[0]?.seq) (item.remove(), drawn.delete(seq));
    const first = element.firstChild, firstSeq = Math.min(...drawn.keys());
    for (const step of steps.filter(({ seq }) => !drawn.has(seq))) {
      const details = el("details", "", summaryOf(step));
      details.addEventListener("toggle", () => details.append(detailsOf(step, all.find(({ seq }) => seq === step.seq - 1), read)), { once: true });
      details.open = step.status !== "ok" && step === steps.findLast(({ status }) => status !== "ok");
      drawn.set(step.seq, element.insertBefore(el("li", toneOf(step.status), details), step.seq < firstSeq ? first : null));
    }
  };
  return { element, draw };
}

/** @param {Step} step */
function summaryOf(step) {
  const subject = step.resolved ?? step.locator ?? step.args?.find(({ name }) => name === "url")?.value ?? step.approval;
  return el("summary", "", el("span", "seq", step.seq),
    el("span", "what", el("strong", "", step.verb), " ", subject && el("code", "", subject), step.why && el("span", "why", "“", step.why, "”")),
    step.receipt && badge("receipt", "good"), step.status !== "ok" && badge(step.status), el("span", "muted clock", new Date(step.time).toLocaleTimeString("en-GB")));
}

/** @param {Step} step @param {Step | undefined} previous @param {(hash: string) => Promise<string>} read */
function detailsOf(step, previous, read) {
  const file = (/** @type {Artefact} */ { kind, sha256, of }) => {
    const place = kind === "screenshot" ? el("div", "picture") : el("div");
    const show = () => read(sha256).then((data) => fill(place, kind === "screenshot" ? el("img", { alt: "The page", src: "data:image/png;base64," + data })
      : code(new TextDecoder().decode(Uint8Array.from(atob(data), (c) => c.charCodeAt(0))))), (/** @type {Error} */ error) => fill(place, notice("bad", error.message)));
    if (kind === "screenshot") return (show(), place);
    const details = el("details", "", el("summary", "", kind === "body" ? "Body of " + of : "Snapshot"), place);
    details.addEventListener("toggle", show, { once: true });
    return details;
  };
  /** @type {(title: string, url: string | undefined, files: Artefact[] | undefined) => Child} */
  const side = (title, url, files) => el("div", "stack tight", el("h3", "", title), url ? el("code", "", url) : el("span", "muted", "No page"), files?.filter(({ kind }) => kind !== "body").map(file));
  return el("div", "stack step", step.error && notice(toneOf(step.status), el("strong", "", step.error.code, ": "), step.error.message),
    facts([
      ["The agent’s reason", step.why], ["Action", [el("div", "", step.verb, " ", step.element ?? step.locator, el("span", "muted", ` · ${step.ms ?? 0} ms`, step.risk && ` · ${step.risk}`)), step.args && fieldList(step.args)]],
      ["What changed", step.seen && code(step.seen)],
      ["Policy", step.decisions?.map((d) => el("div", "", badge(d.verdict), " ", el("code", "", d.subject), " ", el("span", "muted", d.reason, d.cleared_by && " Cleared by " + d.cleared_by)))],
      ["Requests", [step.network?.map((x) => el("div", "", el("code", "", x.method, " ", x.url), " ", el("span", "muted", x.status, " ", x.outcome))), step.more_requests ? `and ${step.more_requests} more` : "",
        step.artefacts?.filter(({ kind }) => kind === "body").map(file)]],
      ["Approval", [step.approval, step.approver && `${step.approval ? ", decided" : "Decided"} by ${step.approver}`]], ["Receipt", pairs(step.receipt)],
    ], "record"),
    (step.url_before || step.url_after) && el("div", "halves", side("Page before", step.url_before, previous?.artefacts), side("Page after", step.url_after, step.artefacts)));
}
