// The approvals inbox.
import { ask, perform } from "./api.js";
import { badge, button, el, empty, facts, fieldList, fill, heading, labelled, link, notice, operatorButton, outcome, pathTo, when } from "./dom.js";
import { business, covered } from "./business.js";
import { drawTable, UNDECIDED } from "./many.js";

/** From this many of one task, approvals are a table. */
const MANY = 3;

/** @param {Visit} visit */
export function showInbox(visit) {
  const [only] = visit.path, list = el("div", "stack"), nothing = el("div");
  fill(visit.root, heading(only ? "Approval " + only : "Approvals", "Nothing here is sent until a person approves it.", only && link("/approvals", "All approvals", "button")), list, nothing);
  const draw = tablesAndCards(list);
  visit.follow(async (now) => {
    const cards = now.cards.filter((card) => !only || card.id === only);
    draw(cards);
    if (list.childElementCount > 0) return fill(nothing);
    if (!only) return fill(nothing, empty("Nothing is waiting", "A write that needs a person, or an agent that asks for help, appears here as it happens."));
    /** @type {Result<Decided>} */
    const past = await ask(pathTo("approvals", only));
    fill(nothing, past.error ? outcome(past) : el("div", "panel", el("h2", "", past.value.approval.summary), fate(only, past.value), fieldList(past.value.approval.fields),
      el("p", "", traceLink(past.value.approval))));
  });
}

/** Keeps a table for each task that has many approvals, and a card for each of the rest. @param {HTMLElement} list */
function tablesAndCards(list) {
  /** @type {Map<string, ReturnType<typeof drawTable>>} */
  const tables = new Map();
  const drawCards = cardList(list), groupOf = (/** @type {Card} */ card) => (card.task && card.kind === "write" ? JSON.stringify([card.tenant, card.task, card.site]) : "");
  return (/** @type {Card[]} */ cards) => {
    /** @type {Map<string, Card[]>} */
    const groups = new Map();
    for (const card of cards) groups.get(groupOf(card))?.push(card) ?? groups.set(groupOf(card), [card]);
    for (const [group, members] of groups) {
      if (!group || members.length < MANY || tables.has(group)) continue;
      const table = drawTable(members[0]);
      tables.set(group, table);
      if (list.childElementCount > tables.size - 1) { // cards move, and a click that was aimed at one must not reach another
        list.inert = true;
        setTimeout(() => (list.inert = false), 700);
      }
      list.append(table.element);
    }
    for (const [group, table] of tables) table.update(groups.get(group) ?? []);
    drawCards(cards.filter((card) => !tables.has(groupOf(card))), cards.filter((card) => tables.has(groupOf(card))));
  };
}

/**
 * Keeps a list of cards. One that is decided stays where it is and says so: if
 * it vanished, the next card's Approve would slide under the pointer.
 * @param {HTMLElement} list @param {() => Promise<void>} [delivered] beside the live view: ends when all input has arrived
 */
export function cardList(list, delivered) {
  /** @type {Map<string, ReturnType<typeof drawCard>>} */
  const drawn = new Map();
  return (/** @type {Card[]} */ cards, /** @type {Card[]} */ inTables = []) => {
    for (const { id } of inTables) drawn.get(id)?.element.remove(), drawn.delete(id);
    for (const card of cards) {
      const view = drawn.get(card.id) ?? drawCard(card, delivered);
      if (!drawn.has(card.id)) list.append(view.element);
      drawn.set(card.id, view);
      view.enrich(card);
    }
    for (const [id, view] of drawn) if (!cards.some((card) => card.id === id)) view.over();
  };
}

/** @param {Approval} a */
const traceLink = (a) => link(pathTo("runs", a.tenant, a.run ?? "session:" + a.session), a.run ? "Trace of " + a.run : "Trace of the session");

/** @param {string} id @param {Decided} now */
function fate(id, now) {
  if (now.state === "approved" || now.state === "used") return notice("plain", `${id} was approved by ${now.by}.`);
  if (now.state === "rejected") return notice("plain", `${id} was rejected by ${now.by}`, now.reason ? `: “${now.reason}”` : ".");
  return notice("warn", `${id} is ${now.state}`, now.reason && `: ${now.reason}`, ". Nothing was sent.");
}

/** @param {Card} card */
function headline(card) {
  if (card.handoff) return card.kind === "login" ? "A person must sign in" : "The agent asks for a person";
  const what = [card.object, card.amount && (card.object ? "for " : "") + card.amount, card.recipient && "to " + card.recipient].filter(Boolean).join(" ");
  const act = card.control ? `“${card.control}”` : card.summary;
  return card.kind !== "write" ? card.summary : what ? `${act} sends ${what}` : card.control ? `${act} sends ${card.summary}` : act;
}

/** @param {Card} card @param {() => Promise<void>} [delivered] */
function drawCard(card, delivered) {
  const brief = Boolean(delivered);
  const title = el("h2"), figure = el("figure"), told = el("div", { role: "status", tabindex: "-1" });
  const expiry = el("span", "muted end", "Expires ", when(card.expires)), controls = el("div", "row decide");
  let settled = false, deciding = false, pictured = false, gone = false;

  const settle = (/** @type {Child} */ words) => {
    if (controls.contains(document.activeElement)) told.focus({ preventScroll: true });
    settled = true;
    element.classList.add("settled");
    controls.remove();
    expiry.remove();
    fill(told, words);
  };
  const over = async () => {
    if (((gone = true), settled || deciding)) return;
    /** @type {Result<Decided>} */
    const now = await ask(pathTo("approvals", card.id));
    if (!settled && !deciding && !now.error) settle(fate(card.id, now.value));
  };
  const decide = async (/** @type {string} */ op, /** @type {Record<string, string | boolean>} */ args) => {
    if (deciding) return;
    deciding = true;
    fill(told, op === "approve" && !card.handoff && notice("plain", "Sending…"));
    await delivered?.();
    const result = await perform({ op, args: { id: card.id, ...args }, shown: card.shown });
    deciding = false;
    const sent = result.writes?.map((w) => `${w.method} ${w.url} was sent, and answered ${w.status}.`).join(" ");
    if (result.status === "ok") settle(notice(op === "approve" ? "good" : "plain", op === "reject" ? "Rejected. Nothing was sent, and the agent is told why." : card.handoff ? "Handed back to the agent." : ["Approved. ", sent || result.text]));
    else if (result.status === "waiting") settle(notice("warn", `The page changed after this card was made, so nothing was sent. Decide again on ${result.approval?.id}.`));
    else if (!UNDECIDED.test(result.error?.code ?? "")) settle(outcome(result));
    else if ((fill(told, outcome(result)), gone)) over();
  };
  const offer = () => fill(controls,
    card.handoff && !brief && link(pathTo("live", card.tenant, card.session), "Take over", "button primary"),
    button(card.handoff ? "Hand back" : "Approve", () => decide("approve", {}), card.handoff && !brief ? "" : "primary"),
    card.as_read && operatorButton("Approve as a read", () => decide("approve", { "as-read": true })),
    button("Reject…", askWhy));
  function askWhy() {
    const reason = el("input", { required: "", maxlength: "500", autocomplete: "off" });
    const cancel = () => (offer(), /** @type {HTMLElement} */ (controls.lastElementChild).focus());
    const form = el("form", "row why", labelled("Reason, which the agent gets", reason), el("button", "danger", "Reject"), button("Cancel", cancel));
    form.onsubmit = (event) => (event.preventDefault(), decide("reject", { reason: reason.value }));
    form.onkeydown = (event) => void (event.key === "Escape" && cancel());
    fill(controls, form);
    reason.focus();
  }
  offer();

  const doubts = (/** @type {string} */ tone, /** @type {string} */ name, /** @type {string[] | undefined} */ lines) =>
    lines && notice(tone, el("strong", "", name), el("ul", "", lines.map((line) => el("li", "", line))));
  const element = el("article", { class: "panel card", "aria-label": "Approval " + card.id },
    el("div", "row", badge(card.handoff ? "handoff" : "waiting", "warn"), el("span", "muted", card.id, " · ", traceLink(card)), expiry),
    el("div", "", title, el("p", "muted", card.handoff ? card.summary.replace(/^\w+ /, "") : card.method && ["Approving sends ", el("code", "", card.method, " ", card.url), " once."])),
    doubts("bad", "What differs", card.differences), doubts("warn", "Take care", card.warnings),
    !(brief && card.handoff) && el("div", card.handoff ? "" : "halves",
      el("div", "stack",
        business(card), covered(card),
        facts([["Step", card.step], ["Operation", card.operations?.join(", ")], ["Object", card.object],
          ["Amount", !card.show && card.amount && el("strong", "", card.amount)], ["Recipient", !card.show && card.recipient], ["Site", card.site],
          ["Account", card.account ?? el("span", "muted", "No saved login")], ["Task", card.task ?? el("span", "muted", "None")],
          ["Session", card.session + (card.tenant === "default" ? "" : " in " + card.tenant)]]),
        card.goal && facts([["The task’s goal", card.goal]], "facts wide"),
        card.fields && (card.show
          ? el("details", "", el("summary", "", "The request’s real fields"), fieldList(card.fields))
          : el("div", "", el("h3", "", "The request’s real fields"), fieldList(card.fields))),
        !card.handoff && el("details", "", el("summary", "", "What the page shows, and why it is held"), el("p", "muted", "Held because ", card.reason, "."),
          el("p", "", el("code", "", card.page_url)), fieldList(card.page_fields))),
      !card.handoff && figure),
    told, controls);

  /** The picture and the control's name come a moment after the approval does. @param {Card} now */
  async function enrich(now) {
    fill(title, headline(now));
    if (pictured || !now.picture) return pictured || fill(figure, el("p", "blank", "No picture of the page. ", link(pathTo("live", card.tenant, card.session), "Watch it live")));
    pictured = true;
    /** @type {Result<{png: string, mark: number[]}>} */
    const picture = await ask(pathTo("approvals", card.id, "picture"));
    if (picture.error) return (pictured = false);
    const image = el("img", { alt: `The page when it was held${now.control ? `, with “${now.control}” marked` : ""}`, src: "data:image/png;base64," + picture.value.png });
    await image.decode();
    const [x, y, width, height] = picture.value.mark.map((n, i) => (100 * n) / (i % 2 ? image.naturalHeight : image.naturalWidth) + "%");
    const mark = el("span", "mark"), zoom = button("Enlarge", () => fill(zoom, element.classList.toggle("zoomed") ? "Shrink" : "Enlarge"), "quiet");
    Object.assign(mark.style, { left: x, top: y, width, height });
    fill(figure, el("div", "picture", image, picture.value.mark[2] > 0 && mark), el("figcaption", "row muted", "The page when it was held. Secrets are covered.", zoom));
  }
  return { element, over, enrich };
}
