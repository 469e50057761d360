// What an operator can do about a trace. Each button names what it acts on, and asks first.
import { bullets, confirmed, el, labelled, notice, operatorButton } from "./dom.js";

/** The buttons, for the page as it is drawn. @param {TracePage} page @param {Act} act */
export function remedies(page, act) {
  const { run, session, verdict, occupant } = page;
  const unsettled = run?.state === "open" || run?.state === "needs_reconciliation";
  const real = run && !run.rehearsal;
  const hasSent = ["in_doubt", "answered", "committed", "partly"].includes(verdict.standing);
  const now = occupant.run && occupant.run !== run?.id ? ` (now run ${occupant.run})` : "";
  return [
    real && unsettled && operatorButton(`Resume ${run.id}…`, () => resume(run, page, act)),
    run && unsettled && hasSent && operatorButton(`Reconcile ${run.id}…`, () => reconcile(run.id, true, act)),
    run &&
      verdict.standing === "reconciled" &&
      !verdict.receipt &&
      operatorButton(`Add a receipt to ${run.id}…`, () => addReceipt(run.id, act)),
    real &&
      !unsettled &&
      !verdict.other_run &&
      operatorButton(`Run again (${run.id})…`, () => rerun(run, verdict, act)),
    operatorButton("Freeze writes…", () => freeze(page, act)),
    operatorButton(`Revoke session ${session}${now}…`, () => revoke(page, act)),
  ];
}

/** @param {Run} run @param {TracePage} page @param {Act} act */
async function resume(run, { session, occupant }, act) {
  const own = occupant.run === run.id;
  const into = own ? session : "resumed-" + run.id;
  const body = [
    el(
      "p",
      "",
      `belay takes the run up in a new browser, in the session ${into}, and asks the site what became of it.`,
    ),
    own && occupant.open && el("p", "", "The page that the run now has is closed."),
    el("p", "", "If nothing was committed and the task has a helper, the helper goes on."),
  ];
  if (await confirmed("Resume run " + run.id, body, "Resume " + run.id)) {
    await act({ op: "resume", session: into, args: { run: run.id } });
  }
}

/** @param {Run} run @param {Verdict} verdict @param {Act} act */
async function rerun(run, verdict, act) {
  const repeats = verdict.writes && !(run.key && run.state === "done");
  const body = [
    el(
      "p",
      "",
      `The task ${run.task} runs with the same inputs, in the session again-${run.id}. `,
      run.key ? `If the key ${run.key} was committed, nothing is sent.` : "It has no key, so nothing stops a repeat.",
    ),
    repeats &&
      notice("warn", el("strong", "", "These left before, and may be sent again"), bullets(verdict.writes ?? [])),
  ];
  if (await confirmed(`Run ${run.id} again`, body, `Run again (${run.id})`)) {
    await act({ op: "rerun", args: { run: run.id } });
  }
}

/** @param {TracePage} page @param {Act} act */
async function freeze({ run, session }, act) {
  /** @type {Record<string, Call>} */
  const extents = { ["of session " + session]: { op: "freeze", session } };
  if (run?.site) extents["to " + run.site] = { op: "freeze", tenant: "", args: { site: run.site } };
  extents["of every session"] = { op: "freeze", tenant: "", args: { all: true } };
  const which = el(
    "select",
    "",
    Object.keys(extents).map((value) => el("option", { value }, "Those " + value)),
  );
  const reason = el("input");
  if (!(await confirmed("Freeze writes", [labelled("Which", which), labelled("Reason", reason)], "Freeze"))) return;
  await act({ ...extents[which.value], args: { ...extents[which.value].args, reason: reason.value } });
}

/** @param {TracePage} page @param {Act} act */
async function revoke({ run, session, occupant, shown }, act) {
  const { others } = occupant;
  const account = occupant.accounts?.join(", ");
  const isOther = occupant.run !== run?.id && (occupant.run || occupant.open);
  const ends = [
    occupant.run && `Ends run ${occupant.run} of ${occupant.task}${occupant.key ? ", key " + occupant.key : ""}.`,
    occupant.open ? "Closes its browser. What it holds is never sent." : "It has no browser here to close.",
    account && `Erases the saved login ${account}.`,
    others && `Ends the other sessions that use that login: ${others.join(", ")}.`,
    `Freezes the writes of any session named ${session}.`,
  ];
  const body = [
    isOther && notice("warn", `The name ${session} now belongs to other work than this trace’s.`),
    bullets(ends.filter(Boolean)),
  ];
  if (await confirmed("Revoke session " + session, body, "Revoke session " + session)) {
    await act({ op: "sessions revoke", args: { name: session }, shown });
  }
}

const receiptField = () =>
  el("input", { placeholder: "number=PR-1001", pattern: "[^=]*[^=\\s][^=]*=.*\\S.*", title: "A name, =, and a value" });

/** @param {string} text */
function receiptOf(text) {
  const [, name, value] = /^([^=]+)=(.+)$/.exec(text) ?? [];
  return name ? { [name.trim()]: value.trim() } : undefined;
}

/** @param {string} id a run or a write @param {boolean} isRun @param {Act} act */
export async function reconcile(id, isRun, act) {
  const found = el(
    "select",
    { required: "" },
    el("option", { value: "" }, "Choose…"),
    el("option", { value: "committed" }, "It is there"),
    el("option", { value: "absent" }, "It is not there"),
  );
  const receipt = receiptField();
  const reason = el("input");
  found.onchange = () => {
    receipt.disabled = found.value === "absent";
  };
  const body = [
    el("p", "", "Look on the site first. This is recorded as your word. If it is not there, it may be tried again."),
    labelled("The record", found),
    isRun && labelled("Receipt, if it is there", receipt),
    labelled("How you know", reason),
  ];
  if (!(await confirmed("Reconcile " + id, body, "Record for " + id))) return;
  const given = receipt.disabled ? undefined : receiptOf(receipt.value);
  await act({ op: "reconcile", args: { id, [found.value]: true, reason: reason.value, receipt: given } });
}

/** @param {string} id @param {Act} act */
async function addReceipt(id, act) {
  const receipt = Object.assign(receiptField(), { required: true });
  const body = [el("p", "", "It is recorded as your word, and cannot be changed."), labelled("Receipt", receipt)];
  if (await confirmed("Add a receipt to " + id, body, "Record for " + id)) {
    await act({ op: "reconcile", args: { id, committed: true, receipt: receiptOf(receipt.value) } });
  }
}
