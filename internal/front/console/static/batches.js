// Batches: how far each has come, and what became of its rows.
import { resultPlace, save } from "./actions.js";
import { ask, valueOf } from "./api.js";
import {
  badge,
  button,
  confirmed,
  el,
  empty,
  every,
  fill,
  heading,
  link,
  notice,
  onChange,
  operatorButton,
  outcome,
  pairs,
  pathTo,
  table,
  toneOf,
  when,
} from "./dom.js";

/** The states of the rows that only a person can take further. */
const FOR_PERSON = ["waiting", "needs_reconciliation", "failed", "login_failed"];
const UNFINISHED = ["queued", "running", "waiting"];

const number = (/** @type {number} */ n) => n.toLocaleString("en");

/** @param {Batch} batch @param {string[]} [states] */
const rowsIn = (batch, states = Object.keys(batch.counts)) =>
  states.reduce((sum, state) => sum + (batch.counts[state] ?? 0), 0);

/** @param {Batch} batch */
function progress(batch) {
  const total = rowsIn(batch);
  const ended = total - rowsIn(batch, UNFINISHED);
  const states = Object.keys(batch.counts).filter((state) => state !== "queued");
  states.sort((a, b) => Number(UNFINISHED.includes(a)) - Number(UNFINISHED.includes(b)));
  const parts = states.map((state) => {
    const part = el("span", toneOf(state));
    part.style.width = (100 * batch.counts[state]) / total + "%";
    return part;
  });
  return el(
    "div",
    "stack tight",
    el("div", { class: "progress", "aria-hidden": "true" }, parts, el("span")),
    el("span", "muted note", `${number(ended)} of ${number(total)} ${total === 1 ? "row has" : "rows have"} ended`),
  );
}

/** @param {Batch} batch */
function stateOf(batch) {
  const needing = rowsIn(batch, FOR_PERSON);
  return [
    badge(batch.ended ? "ended" : batch.paused ? "paused" : "under way", batch.paused ? "warn" : "plain"),
    " ",
    needing > 0 && badge(`${number(needing)} for a person`, "warn"),
  ];
}

/** @param {Visit} visit */
export async function showBatches(visit) {
  if (visit.path.length === 2) return showBatch(visit);
  const list = el("div");
  const line = (/** @type {Batch} */ b) => [
    link(pathTo("batches", b.tenant, b.id), b.id),
    b.task,
    stateOf(b),
    progress(b),
    b.tenant,
    when(b.created),
  ];
  const draw = onChange((/** @type {Batch[]} */ batches) =>
    fill(
      list,
      batches.length === 0
        ? empty("No batches yet", "One appears with ", el("code", "", "belay submit"), ".")
        : el(
            "div",
            "panel flush",
            table(["Batch", "Task", "State", "Progress", "Tenant", "Submitted"], batches.map(line)),
          ),
    ),
  );
  draw(await valueOf(ask("/batches")));
  fill(visit.root, heading("Batches", "The latest files of rows that were submitted to the queue."), list);
  every(5000, visit.signal, () => valueOf(ask("/batches")).then(draw, () => {})); // the banner tells of a lost connection
}

/** @param {Batch} batch */
function rowTable({ rows = [], tenant }) {
  /** A row that is done with no receipt is not green. @param {BatchRow} row */
  const state = (row) =>
    row.in_doubt
      ? badge("in doubt", "doubt")
      : badge(
          row.state,
          row.state !== "done" ? toneOf(row.state) : row.reason ? "doubt" : row.receipt ? "good" : "plain",
        );
  return table(
    ["Row", "Key", "State", "Receipt", "Run", "Note"],
    rows.map((row) => [
      row.row,
      row.key,
      state(row),
      pairs(row.receipt),
      row.run && link(pathTo("runs", tenant, row.run), row.run),
      [
        row.approval && link(pathTo("approvals", row.approval), "Decide on " + row.approval),
        row.earlier && "Done before this batch, which sent nothing. ",
        !row.approval && row.reason,
      ],
    ]),
  );
}

/** @param {Visit} visit */
async function showBatch(visit) {
  const [tenant, id] = visit.path;
  const base = pathTo("batches", tenant, id);
  const chosen = visit.query.get("state") ?? "";
  const isFirst = !visit.query.has("after");
  /** @type {(query?: string) => Promise<Batch>} */
  const load = (query = String(visit.query)) => valueOf(ask(`${base}?${query}`));
  const address = (/** @type {Record<string, string>} */ query) => `${base}?${new URLSearchParams(query)}`;
  const summary = el("section", "panel");
  const needing = el("div");
  const list = el("div", "stack");
  const told = resultPlace(refresh);
  let batch = await load();

  async function cancel() {
    const body = el(
      "p",
      "",
      `Its ${number(rowsIn(batch, ["queued", "waiting"]))} rows that are queued or waiting ` +
        "are stopped. Those that are running go on, and what is done stays done.",
    );
    if (await confirmed(`Cancel batch ${id} of ${batch.task}`, body, "Stop the rows of " + id)) {
      await told.act({ op: "batch cancel", tenant, args: { batch: id } });
    }
  }

  async function results() {
    /** @type {Result<{name: string, data: string}>} */
    const result = await ask(base + "/results");
    told.show(result.error && outcome(result));
    if (!result.error) save(result.value.name, result.value.data);
  }

  /** @type {(state: string, text: string) => HTMLElement} */
  const filter = (state, text) =>
    el("a", { href: address({ state }), class: "tab", "aria-current": String(state === chosen) }, text);
  const cancelling = operatorButton(`Cancel batch ${id}…`, cancel);
  const drawSummary = onChange((/** @type {Batch} */ now) => {
    fill(
      summary,
      el("div", "row", stateOf(now)),
      progress(now),
      now.paused && notice("warn", el("strong", "", "It waits: "), now.paused, "."),
      now.doubt && notice("doubt", now.doubt, "."),
      el(
        "div",
        "row",
        filter("", "All " + number(rowsIn(now))),
        filter("person", "For a person"),
        Object.entries(now.counts).map(([state, n]) => filter(state, `${number(n)} ${state.replaceAll("_", " ")}`)),
      ),
    );
    cancelling.hidden = now.ended;
  });
  const drawRows = onChange((/** @type {Batch} */ now) =>
    fill(
      list,
      now.rows ? el("div", "panel flush", rowTable(now)) : empty("No such rows", link(base, "Show them all")),
      el(
        "div",
        "row",
        !isFirst && link(address({ state: chosen }), "First rows", "button"),
        now.more && link(address({ state: chosen, after: String(now.rows?.at(-1)?.row) }), "Next rows", "button"),
      ),
    ),
  );
  const drawNeeding = onChange((/** @type {Batch | false} */ now) =>
    fill(
      needing,
      now &&
        now.rows &&
        el(
          "section",
          "panel",
          el("h2", "", "Rows that need a person"),
          rowTable(now),
          now.more && link(address({ state: "person" }), "All of them"),
        ),
    ),
  );

  async function draw() {
    drawSummary({ ...batch, rows: undefined });
    drawRows({ ...batch, counts: {}, version: 0 });
    const apart = !chosen && isFirst && batch.more && rowsIn(batch, FOR_PERSON) > 0; // else they are all in sight
    drawNeeding(apart && { ...(await load("state=person")), counts: {}, version: 0 });
  }

  async function refresh() {
    try {
      batch = await load();
      await draw();
    } catch {
      // The banner tells of a lost connection.
    }
  }

  const about = [
    batch.task,
    " · submitted ",
    when(batch.created),
    batch.submitted_by && " by " + batch.submitted_by,
    batch.approved_by && " · approved beforehand by " + batch.approved_by,
  ];
  fill(
    visit.root,
    heading("Batch " + id, about, button("Download the results of " + id, results), cancelling),
    told.element,
    summary,
    needing,
    list,
  );
  await draw();
  every(2000, visit.signal, refresh);
}
