// The approvals of one task as a table, to decide many at once.
import { perform } from "./api.js";
import { coveredText, shownTable } from "./business.js";
import {
  badge,
  button,
  confirmed,
  el,
  fieldList,
  fill,
  labelled,
  link,
  notice,
  onChange,
  outcome,
  pairs,
  pathTo,
  reasonField,
  when,
} from "./dom.js";
import { holdStill, reveal } from "./steady.js";
import { decided, verdictNotice, watchVerdict } from "./verdict.js";

/** Errors after which an approval still waits, and the next would fare no better. */
const UNDECIDED =
  /^(frozen|connection_lost|signed_out|no_daemon|bad_policy|stale_card|too_many_requests|rate_limited)$/;

const count = (/** @type {number} */ n, /** @type {string} */ noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;

/** A step's own show stands in for its fields, which stay one click away. @param {Card} card */
const showsBusiness = (card) => Boolean(card.step && card.show);

/**
 * All that a card sends, by column. A repeated name gets a column for each time, so that no value hides behind another.
 * @param {Card} card
 */
function columnsOf(card) {
  const columns = new Map([["0 Request", `${card.method} ${card.url}`]]);
  if (card.account) columns.set("0 Saved login", card.account);
  if (card.covers) columns.set("0 Also covers", card.covers.map(coveredText).join("; "));
  /** @type {Map<string, number>} */
  const seen = new Map();
  const values = card.show
    ?.filter((shown) => !shown.columns)
    .map(({ label, value }) => ({ name: label, value: value ?? "" }));
  if (showsBusiness(card) && card.goal) columns.set("0 Goal", card.goal);
  for (const { name, value } of (showsBusiness(card) ? values : card.fields) ?? []) {
    seen.set(name, (seen.get(name) ?? 0) + 1);
    columns.set(`${seen.get(name)} ${name}`, value);
  }
  return columns;
}

const titleOf = (/** @type {string} */ column) =>
  column.replace(/^(\d+) (.*)/s, (_, nth, name) => (nth > 1 ? `${name} (${nth})` : name));

/** The sum of the cards' amounts, if each is plainly one, in one currency. @param {Card[]} cards */
function sumOf(cards) {
  const amounts = cards.map((card) => /^(\d{1,11}(?:\.\d{1,2})?)( [A-Z]{3})?$/.exec(card.amount ?? ""));
  if (!amounts.every((amount) => amount && amount[2] === amounts[0]?.[2])) return "";
  return (
    (amounts.reduce((cents, amount) => cents + Math.round(Number(amount?.[1]) * 100), 0) / 100).toFixed(2) +
    (amounts[0]?.[2] ?? "")
  );
}

/** @param {Card} card @param {AbortSignal} signal */
function drawRow(card, signal) {
  const tick = el("input", { type: "checkbox", "aria-label": "Select " + card.id });
  const state = el("td", "state", "Expires ", when(card.expires));
  const element = el("tbody");
  const columns = columnsOf(card);
  let told = /** @type {Child} */ (null);
  let doubts = /** @type {Child[]} */ ([]);
  const tables = [
    (card.show ?? [])
      .filter((shown) => shown.columns || !showsBusiness(card))
      .map((shown) => (shown.columns ? shownTable(shown) : el("p", "", shown.label, ": ", shown.value))),
    showsBusiness(card) && el("details", "", el("summary", "", "The request’s real fields"), fieldList(card.fields)),
  ];
  const line = el("tr");
  const below = el("td", "below");
  const row = {
    card,
    tick,
    element,
    columns,
    waits: true,
    deciding: false,
    doubted: false,
    /** @param {string[]} differing @param {string[]} shared warnings that every row has */
    layOut(differing, shared) {
      doubts = [
        ...(card.differences ?? []).map((text) => notice("bad", el("strong", "", "Differs: "), text)),
        ...(card.warnings ?? [])
          .filter((text) => !shared.includes(text))
          .map((text) => notice("warn", el("strong", "", "Take care: "), text)),
      ];
      row.doubted = doubts.length > 0;
      element.classList.toggle("doubted", row.doubted);
      const cells = differing.map((column) =>
        el(
          "td",
          { class: "value", "data-title": titleOf(column) },
          columns.get(column) || el("i", "muted", columns.has(column) ? "empty" : "not sent"),
        ),
      );
      if (!line.firstChild)
        line.append(
          el("td", "tick", el("label", "", tick)),
          el("td", "id", link(pathTo("approvals", card.id), card.id)),
          state,
        );
      for (const old of line.querySelectorAll(".value")) old.remove(); // the box stays, and keeps the focus
      state.before(...cells);
      below.colSpan = differing.length + 3;
      row.tell(told);
    },
    /** @param {Child} words */
    tell(words) {
      told = words;
      fill(below, tables, doubts, told);
      below.parentElement?.toggleAttribute("hidden", !below.firstChild);
    },
    /** @param {Verdict} [verdict] @param {Child} [trouble] why this page's own decision was not taken */
    settle(verdict, trouble) {
      row.waits = false;
      tick.checked = false;
      tick.disabled = true;
      element.classList.add("settled");
      const draw = (/** @type {Verdict} */ now) => {
        const isCalm = now.tone === "good" || now.tone === "plain";
        fill(
          state,
          badge(now.title, now.tone),
          isCalm && [el("p", "", now.decision), pairs(now.receipt)],
          now.standing === "answered" && now.writes?.map((line) => el("p", "", line)),
        );
        row.tell([trouble, !isCalm && verdictNotice(now)]);
      };
      verdict ? draw(verdict) : fill(state, "Asking what came of it…");
      if (!verdict?.final) watchVerdict(card.id, signal, draw);
    },
  };
  element.append(line, el("tr", "", below));
  return row;
}

/** @typedef {ReturnType<typeof drawRow>} Row */

/**
 * Decides one row, and says whether to go on to the next.
 * @param {Row} row
 * @param {string} op
 * @param {Record<string, string>} args
 */
async function decide(row, op, args) {
  row.deciding = true;
  const result = await perform({ op, args: { id: row.card.id, ...args }, shown: row.card.shown });
  const verdict = result.verdict ?? (await decided(row.card.id));
  row.deciding = false;
  if (verdict) row.settle(verdict, !result.verdict && result.status !== "unknown" && outcome(result));
  else row.tell(outcome(result));
  if (UNDECIDED.test(result.error?.code ?? "")) return "halt";
  return result.status === "unknown" ? "halt" : result.status;
}

/**
 * A row that is decided stays where it is, and one that arrives is never ticked for
 * the person: what they approve is what they have had before them.
 * @param {Card} first
 * @param {AbortSignal} signal
 */
export function drawTable(first, signal) {
  /** @type {Map<string, Row>} */
  const rows = new Map();
  const known = new Set(); // news can be older than a decision, and must not bring a cleared row back
  const all = el("input", { type: "checkbox" });
  const allText = el("span");
  const head = el("tr");
  const grid = el("table", "", el("thead", "", head));
  const title = el("h2");
  const common = el("div", "stack tight");
  const doubtful = el("div");
  const told = el("div", { role: "status", tabindex: "-1" });
  const approve = button("Approve", () => decideTicked("approve"), "primary");
  const reject = button("Reject…", () => decideTicked("reject"));
  const stop = button("Stop", () => {
    halted = true;
  });
  const tidy = button("Clear decided", clearDecided);
  let busy = false;
  let halted = false;
  let lastTicked = /** @type {Row | undefined} */ (undefined);
  const waiting = () => [...rows.values()].filter((row) => row.waits);
  const ticked = () => waiting().filter((row) => row.tick.checked);

  function refresh() {
    const chosen = ticked().length;
    const plain = waiting().filter((row) => !row.doubted);
    const doubted = waiting().length - plain.length;
    fill(title, first.task, ": ", waiting().length || "nothing", " waiting");
    fill(allText, doubted ? `All ${plain.length} with no warning` : `All ${plain.length}`);
    all.checked = plain.length > 0 && plain.every((row) => row.tick.checked);
    all.indeterminate = chosen > 0 && !all.checked;
    fill(approve, "Approve ", chosen || "", chosen ? "…" : "selected…");
    fill(reject, "Reject ", chosen || "", chosen ? "…" : "selected…");
    approve.disabled = busy || chosen === 0;
    reject.disabled = approve.disabled;
    all.disabled = busy || plain.length === 0;
    stop.hidden = !busy;
    tidy.hidden = busy || waiting().length === rows.size || waiting().length === 0;
    drawDoubted(doubted);
  }

  const drawDoubted = onChange((/** @type {number} */ n) =>
    fill(
      doubtful,
      n > 0 &&
        notice(
          "bad row",
          el("strong", "", count(n, "request"), n === 1 ? " needs" : " need", " a closer look."),
          "Tick each by itself.",
          button(
            "Show the next",
            () => {
              const list = waiting().filter((row) => row.doubted);
              lastTicked = list[(list.findIndex((row) => row === lastTicked) + 1) % list.length];
              lastTicked.tick.focus();
              lastTicked.element.scrollIntoView({ block: "center" });
            },
            "quiet",
          ),
        ),
    ),
  );

  const drawHead = onChange(
    (/** @type {{differing: string[], same: Field[], shared: string[]}} */ { differing, same, shared }) => {
      fill(
        head,
        ["Select", "Approval", ...differing.map(titleOf), "State"].map((name, i) =>
          el("th", { scope: "col" }, i ? name : el("span", "unseen", name)),
        ),
      );
      fill(
        common,
        shared.map((text) => notice("warn", el("strong", "", "Take care with each: "), text)),
        same.length > 0 && [el("h3", "", "The same in each"), fieldList(same)],
      );
      for (const row of rows.values()) row.layOut(differing, shared);
    },
  );

  /** @param {Row[]} added */
  function layOut(added) {
    const list = [...rows.values()];
    const [top] = list;
    const columns = [...new Set(list.flatMap((row) => [...row.columns.keys()]))];
    const differing = columns.filter((column) =>
      list.some((row) => row.columns.get(column) !== top.columns.get(column)),
    );
    const same = columns
      .filter((column) => !differing.includes(column))
      .map((column) => ({ name: titleOf(column), value: top.columns.get(column) ?? "" }));
    const shared = (top.card.warnings ?? []).filter((text) => list.every((row) => row.card.warnings?.includes(text)));
    drawHead({ differing, same, shared });
    for (const row of added) row.layOut(differing, shared);
  }

  function clearDecided() {
    for (const [id, row] of rows) {
      if (row.waits) continue;
      row.element.remove();
      rows.delete(id);
    }
    told.focus({ preventScroll: true });
    refresh();
  }

  /** @param {string} op */
  async function decideTicked(op) {
    const chosen = ticked();
    const what = count(chosen.length, "request");
    const doubted = chosen.filter(({ card }) => card.warnings || card.differences).length;
    const sum = sumOf(chosen.map((row) => row.card));
    const reason = reasonField();
    const named = el("p", "muted named", chosen.map((row) => row.card.id).join(", "));
    const agreed = await (op === "reject"
      ? confirmed(
          `Reject ${what}?`,
          [named, labelled("Reason, which goes in each result", reason)],
          "Reject " + chosen.length,
        )
      : confirmed(
          `Approve ${what}?`,
          [
            el(
              "p",
              "",
              `Each is sent once to ${first.site}.`,
              sum && [" Together they come to ", el("strong", "", sum), "."],
            ),
            named,
            doubted > 0 &&
              notice("bad", `${doubted} of them ${doubted === 1 ? "has" : "have"} a warning or a difference.`),
          ],
          "Approve " + chosen.length,
        ));
    if (!agreed) return;
    busy = true;
    halted = false;
    told.focus({ preventScroll: true });
    let tried = 0;
    let well = 0;
    for (const row of chosen) {
      if (halted) break;
      tried++;
      fill(
        told,
        notice(
          "plain",
          `${op === "approve" ? "Approving" : "Rejecting"} ${tried} of ${chosen.length}. Keep this page open.`,
        ),
      );
      refresh();
      const end =
        row.waits && row.tick.checked && (await decide(row, op, op === "reject" ? { reason: reason.value } : {}));
      if (end === "ok") well++;
      if (end === "halt") halted = true;
    }
    busy = false;
    fill(
      told,
      notice(
        well === chosen.length ? "plain" : "warn",
        `${op === "approve" ? "Approved" : "Rejected"} ${well} of ${chosen.length}.`,
        well < tried && ` ${tried - well} did not go through, and each row says why.`,
        tried < chosen.length && ` It stopped there: the other ${chosen.length - tried} were not tried.`,
      ),
    );
    reveal(told);
    refresh();
  }

  all.onchange = () => {
    for (const row of waiting()) row.tick.checked = all.checked && (row.tick.checked || !row.doubted);
    refresh();
  };
  grid.onclick = (event) => {
    const list = waiting();
    const at = list.findIndex((row) => row.tick === event.target);
    const from = list.findIndex((row) => row === lastTicked);
    if (at < 0) return;
    if (event.shiftKey && from >= 0)
      for (const row of list.slice(Math.min(at, from), Math.max(at, from) + 1))
        row.tick.checked = list[at].tick.checked && (row.tick.checked || !row.doubted);
    lastTicked = list[at];
    refresh();
  };
  grid.onkeydown = (event) => {
    const list = waiting();
    const at = list.findIndex((row) => row.tick === event.target);
    const next = { ArrowDown: list[at + 1], ArrowUp: list[at - 1], Home: list[0], End: list.at(-1) }[event.key];
    if (at >= 0 && next) {
      event.preventDefault();
      next.tick.focus();
    } else if (event.key === "Escape") {
      (approve.disabled ? all : approve).focus();
    }
  };

  const element = el(
    "section",
    { class: "panel many", "aria-label": "Approvals of " + first.task },
    el(
      "div",
      "",
      title,
      el(
        "p",
        "muted",
        first.site,
        first.tenant !== "default" && " · tenant " + first.tenant,
        " · The columns are the fields that differ. An approval’s number opens its page and picture.",
      ),
    ),
    common,
    doubtful,
    el("div", "choose", el("div", "row", el("label", "all", all, allText), approve, reject, stop, tidy), told),
    el(
      "div",
      {
        class: "grid",
        role: "group",
        tabindex: "0",
        "aria-label": "Requests. Arrow keys move between the boxes, and Escape goes to the buttons",
      },
      grid,
    ),
  );

  /** @param {Card[]} cards those of this table that wait now */
  function update(cards) {
    holdStill();
    const added = cards.filter((card) => !known.has(card.id)).map((card) => drawRow(card, signal));
    const still = new Set(cards.map((card) => card.id));
    for (const row of added) {
      rows.set(row.card.id, row);
      known.add(row.card.id);
      grid.append(row.element);
    }
    if (added.length > 0) layOut(added);
    for (const row of waiting()) if (!still.has(row.card.id) && !row.deciding) row.settle();
    refresh();
  }
  return { element, update, isOpen: () => known.size === 0 || waiting().length > 0 };
}
