// One trace: what can be trusted, what can be done about it, and its steps.
import { resultPlace, save } from "./actions.js";
import { ask, perform, valueOf } from "./api.js";
import {
  button,
  el,
  empty,
  every,
  facts,
  fill,
  heading,
  link,
  notice,
  onChange,
  operatorButton,
  outcome,
  pairs,
  panel,
  pathTo,
  runBadge,
  table,
  when,
} from "./dom.js";
import { alertPanel } from "./oncall.js";
import { quarantinePanel } from "./quarantine.js";
import { reconcile, remedies } from "./remedies.js";
import { drawTimeline } from "./timeline.js";

/** @type {Record<string, string>} */
const FINDINGS = {
  receipt: "It has the record",
  absent: "It had no such record",
  partly: "It has some of the steps",
  neither: "Neither a record nor its absence",
};

/** @param {Visit} visit */
export async function showTrace(visit) {
  const [tenant, name] = visit.path;
  const base = pathTo("runs", tenant, name);
  /** @type {(last?: number) => Promise<TracePage>} */
  const load = (last = 0) => valueOf(ask(`${base}?last=${last}`));
  let page = await load();
  let latest = 0;
  const head = el("div");
  const state = el("div");
  const buttons = el("div", "row");
  const aboutTrace = resultPlace();
  const aboutRun = resultPlace(refresh);
  const alerts = alertPanel(false, refresh);
  const files = quarantinePanel({ tenant, name });
  const steps = pagedSteps(base, load);
  /** @type {Act} */
  const act = (call) => aboutRun.act({ tenant, ...call });

  async function exportTrace() {
    const result = await perform({ op: "trace export", args: { run: name }, tenant });
    aboutTrace.show(result.error && outcome(result));
    if (!result.error) save(`trace-${name.replace(":", "-")}.json`, result.file?.data);
  }

  const drawTop = onChange((/** @type {TracePage} */ now) => {
    const { run, session, occupant } = now;
    fill(
      head,
      heading(
        run ? "Run " + name : "Session " + session,
        run ? [runBadge(run), " ", run.task, " on ", run.site] : "Steps outside any run",
        occupant.open && occupant.run === run?.id && link(pathTo("live", tenant, session), "Watch", "button"),
        button("Verify", () => aboutTrace.act({ op: "trace verify", args: { run: name }, tenant })),
        button("Export", exportTrace),
      ),
    );
    fill(state, standing(now, tenant, act));
    fill(buttons, remedies(now, act));
    alerts.update(now.alerts);
    if (now.alerts.some((alert) => alert.subject)) files.refresh();
  });
  const draw = () => drawTop({ ...page, steps: [], length: 0 });

  async function refresh() {
    latest++;
    const turn = latest;
    const now = await load().catch(() => page); // the banner tells of a lost connection
    if (turn !== latest) return;
    const grown = now.length !== page.length;
    page = now;
    draw();
    if (grown) steps.add(page);
  }

  fill(
    visit.root,
    head,
    aboutTrace.element,
    state,
    buttons,
    aboutRun.element,
    alerts.element,
    files.element,
    steps.element,
  );
  draw();
  steps.add(page);
  every(2000, visit.signal, refresh);
}

/** @param {string} base @param {(last: number) => Promise<TracePage>} load */
function pagedSteps(base, load) {
  const timeline = drawTimeline((hash) => valueOf(ask(`${base}/files/${encodeURIComponent(hash)}`)));
  const note = el("div");
  /** @type {Step[]} */
  let shown = [];
  const earlier = button("Show earlier steps", () =>
    load(shown[0].seq - 1).then(add, (/** @type {Error} */ error) => fill(note, notice("bad", error.message))),
  );

  /** @param {TracePage} more */
  function add(more) {
    if (more.steps[0]?.seq > (shown.at(-1)?.seq ?? 0) + 1) shown = []; // more has happened than one page holds
    shown = [...new Map([...shown, ...more.steps].map((step) => [step.seq, step])).values()];
    shown.sort((a, b) => a.seq - b.seq);
    fill(
      note,
      more.damage && notice("bad", more.damage.message),
      more.length === 0 && empty("No steps", "None was recorded, or they are past the trace’s retention."),
    );
    timeline.draw(shown);
    earlier.hidden = !(shown[0]?.seq > 1);
  }
  return { element: panel("Timeline", note, earlier, timeline.element), add };
}

/** @param {TracePage} page @param {string} tenant @param {Act} act */
function standing({ run, verdict, writes, session }, tenant, act) {
  const about = verdict.details?.join(" ") ?? "";
  const other = verdict.other_run;
  const isNews = run?.reason && !about.toLowerCase().includes(run.reason.toLowerCase()) && run.state !== "done";
  const line = (/** @type {LedgerLine} */ w) => [
    w.id,
    el("code", "", w.target),
    [
      el("p", "", "It ", w.story),
      el("p", "muted note", w.detail),
      !run && w.state === "unknown" && operatorButton(`Reconcile ${w.id}…`, () => reconcile(w.id, false, act)),
    ],
    w.approval && link(pathTo("approvals", w.approval), w.approval),
    when(w.time),
  ];
  return el(
    "section",
    "panel standing " + verdict.tone,
    el("h2", "", "Last trusted business state"),
    el(
      "div",
      "",
      el("p", "verdict", verdict.title),
      el("p", "muted", about, other && [" ", link(pathTo("runs", tenant, other), "Open run " + other)]),
    ),
    run?.rehearsal && notice("plain", "This was a rehearsal, in a helper’s proof. Its inputs are only examples."),
    facts([
      ["Receipt", pairs(verdict.receipt)],
      ["Key", run?.key],
      ["Inputs", pairs(run?.inputs)],
      ["The site’s last word", FINDINGS[run?.finding ?? ""]],
      ["Session", session],
      ["Updated", run && when(run.updated)],
    ]),
    isNews && facts([["Why it stands so", run.reason]], "facts wide"),
    writes.length > 0 && table(["Write", "Request", "Ledger", "Approval", "When"], writes.map(line)),
  );
}

/** @param {HTMLElement} root @param {Imported} trace */
export function showImported(root, trace) {
  const timeline = drawTimeline(async (hash) => trace.files[hash]);
  const { whole, finding, detail } = trace.compared;
  const receipt = trace.steps.findLast((step) => step.receipt)?.receipt;
  let count = 0;
  const earlier = button("Show earlier steps", () => {
    count += 25;
    timeline.draw(trace.steps.slice(-count));
    earlier.hidden = count >= trace.steps.length;
  });
  earlier.click();
  fill(
    root,
    heading(
      "Exported trace " + trace.name,
      "It is shown from the file, and is not stored.",
      link("/runs", "All runs", "button"),
    ),
    el(
      "section",
      "panel standing " + (whole ? "plain" : "doubt"),
      el("h2", "", "Compared with the stored trace"),
      el("div", "", el("p", "verdict", "This export ", finding), el("p", "muted", detail, ".")),
      facts([
        ["Receipt", pairs(receipt)],
        ["Tenant", trace.tenant],
        ["Steps", trace.steps.length],
      ]),
      facts([["Head", el("code", "", trace.head)]], "facts wide"),
    ),
    panel("Timeline", earlier, timeline.element),
  );
}
