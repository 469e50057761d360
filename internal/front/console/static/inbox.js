// The approvals inbox.
import { ask, valueOf } from "./api.js";
import { drawCard } from "./card.js";
import { button, el, empty, fill, heading, link, onChange, pathTo } from "./dom.js";
import { drawTable } from "./many.js";
import { holdStill } from "./steady.js";
import { decided } from "./verdict.js";

/** This many of one task that come together are a table. */
const MANY = 3;
/** With this many cards of one task waiting, those that follow are a table. */
const MAX_CARDS = 6;

/** Approvals of one group may share a table. Those of "" never do. @param {Card} card */
const groupOf = (card) =>
  card.task && card.kind === "write" ? JSON.stringify([card.tenant, card.task, card.site]) : "";

/** @param {Visit} visit */
export function showInbox(visit) {
  if (visit.path.length > 0) return showOne(visit);
  const list = el("div", "stack");
  const nothing = el("div");
  const offers = el("div", "row");
  const about = "Nothing here is sent until a person approves it.";
  fill(visit.root, heading("Approvals", about, offers), list, nothing);
  const draw = tablesAndCards(list, offers, visit.signal);
  visit.follow((now) => {
    draw(now.cards);
    fill(
      nothing,
      list.childElementCount === 0 &&
        empty(
          "Nothing is waiting",
          "A write that needs a person, or an agent that asks for help, appears here as it happens.",
        ),
    );
  });
}

/** An approval's own address, which also shows what came of it. @param {Visit} visit */
async function showOne(visit) {
  const [id] = visit.path;
  /** @type {{card: Card}} */
  const { card } = await valueOf(ask(pathTo("approvals", id)));
  const view = drawCard(card, visit.signal);
  fill(visit.root, heading("Approval " + id, "", link("/approvals", "All approvals", "button")), view.element);
  view.enrich(card);
  if (card.state !== "pending") return view.over();
  let listed = false; // the news in hand may be older than the approval
  visit.follow(async (now) => {
    const waiting = now.cards.find((other) => other.id === id);
    if (waiting) {
      listed = true;
      return view.enrich(waiting);
    }
    if (listed || (await decided(id))) view.over();
  });
}

/**
 * An approval stays as it was first drawn, a card or a row, until the person asks for a table.
 * @param {HTMLElement} list
 * @param {HTMLElement} offers
 * @param {AbortSignal} signal
 */
function tablesAndCards(list, offers, signal) {
  const cards = cardList(list, signal);
  /** @type {{group: string, table: ReturnType<typeof drawTable>}[]} */
  const tables = [];
  /** @type {Map<string, ReturnType<typeof drawTable>>} */
  const tableOf = new Map();
  /** @type {Card[]} */
  let waiting = [];
  const openTable = (/** @type {string} */ group) => tables.find((t) => t.group === group && t.table.isOpen())?.table;
  const cardsOf = (/** @type {string} */ group) => waiting.filter((c) => groupOf(c) === group && cards.has(c.id));

  /** @param {Card[]} members */
  function putInTable(members) {
    const group = groupOf(members[0]);
    const table = openTable(group) ?? drawTable(members[0], signal);
    if (!table.element.isConnected) {
      tables.push({ group, table });
      list.append(table.element);
    }
    for (const { id } of members) tableOf.set(id, table);
    return table;
  }

  /** @param {string} group */
  function gather(group) {
    const members = cardsOf(group).filter(({ id }) => cards.take(id));
    const table = members.length > 0 && putInTable(members);
    draw(waiting);
    if (table) queueMicrotask(() => table.element.scrollIntoView());
  }

  const drawOffers = onChange((/** @type {[string, string][]} */ groups) =>
    fill(
      offers,
      groups.map(([group, task]) => button(`Show ${task} as a table`, () => gather(group))),
    ),
  );

  /** @param {Card[]} now */
  function draw(now) {
    waiting = now;
    const groups = new Map(now.filter(groupOf).map((card) => [groupOf(card), card.task ?? ""]));
    for (const group of groups.keys()) {
      const fresh = now.filter((card) => groupOf(card) === group && !cards.has(card.id) && !tableOf.has(card.id));
      const crowded = fresh.length >= MANY || cardsOf(group).length >= MAX_CARDS;
      if (fresh.length > 0 && (crowded || openTable(group))) putInTable(fresh);
    }
    for (const { table } of tables) table.update(now.filter((card) => tableOf.get(card.id) === table));
    cards.draw(now.filter((card) => !tableOf.has(card.id)));
    drawOffers([...groups].filter(([group]) => cardsOf(group).length >= (openTable(group) ? 1 : MANY)));
  }
  return draw;
}

/**
 * Keeps a list of cards. One that is decided stays where it is and says so: if
 * it vanished, the next card's Approve would slide under the pointer.
 * @param {HTMLElement} list
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} [delivered] as in drawCard
 */
export function cardList(list, signal, delivered) {
  /** @type {Map<string, ReturnType<typeof drawCard>>} */
  const drawn = new Map();
  return {
    has: (/** @type {string} */ id) => drawn.has(id),
    /** Removes a card, unless a person has begun to decide on it. @param {string} id */
    take(id) {
      const view = drawn.get(id);
      if (view?.isUntouched()) {
        view.element.remove();
        drawn.delete(id);
      }
      return !drawn.has(id);
    },
    /** @param {Card[]} cards those that wait now */
    draw(cards) {
      holdStill();
      for (const card of cards) {
        const view = drawn.get(card.id) ?? drawCard(card, signal, delivered);
        if (!drawn.has(card.id)) list.append(view.element);
        drawn.set(card.id, view);
        view.enrich(card);
      }
      for (const [id, view] of drawn) if (!cards.some((card) => card.id === id)) view.over();
    },
  };
}
