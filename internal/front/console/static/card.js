// One approval as a card: what it would send, the decision, and what came of it.
import { ask, perform } from "./api.js";
import { business, covered } from "./business.js";
import {
  badge,
  bullets,
  button,
  el,
  facts,
  fieldList,
  fill,
  labelled,
  link,
  notice,
  operatorButton,
  outcome,
  pathTo,
  reasonField,
  when,
} from "./dom.js";
import { reveal } from "./steady.js";
import { decided, verdictNotice, watchVerdict } from "./verdict.js";

/** @param {Card} card */
function headline(card) {
  if (card.handoff) return card.kind === "login" ? "A person must sign in" : "The agent asks for a person";
  if (card.kind !== "write") return card.summary;
  const amount = card.amount && (card.object ? "for " : "") + card.amount;
  const what = [card.object, amount, card.recipient && "to " + card.recipient].filter(Boolean).join(" ");
  if (card.control) return `“${card.control}” sends ${what || card.summary}`;
  return what ? `${card.summary} sends ${what}` : card.summary;
}

/** @param {Approval} a */
const traceLink = (a) =>
  link(pathTo("runs", a.tenant, a.run ?? "session:" + a.session), a.run ? "Trace of " + a.run : "Trace of the session");

/** Whether enough of a card shows for a decision to be about it. @param {Element} card */
function isInView(card) {
  const { top, bottom, height } = card.getBoundingClientRect();
  return Math.min(bottom, innerHeight) - Math.max(top, 0) >= Math.min(height - 2, innerHeight / 3);
}

/** @param {Card} card @param {HTMLElement} figure */
function contentOf(card, figure) {
  const none = (/** @type {string} */ text) => el("span", "muted", text);
  const fields = "The request’s real fields";
  return el(
    "div",
    card.handoff ? "" : "halves",
    el(
      "div",
      "stack",
      business(card),
      covered(card),
      facts([
        ["Step", card.step],
        ["Operation", card.operations?.join(", ")],
        ["Object", card.object],
        ["Amount", !card.show && card.amount && el("strong", "", card.amount)],
        ["Recipient", !card.show && card.recipient],
        ["Site", card.site],
        ["Account", card.account ?? (card.state === "pending" && none("No saved login"))],
        ["Task", card.task ?? none("None")],
        ["Session", card.session + (card.tenant === "default" ? "" : " in " + card.tenant)],
      ]),
      card.goal && facts([["The task’s goal", card.goal]], "facts wide"),
      card.fields &&
        (card.show
          ? el("details", "", el("summary", "", fields), fieldList(card.fields))
          : el("div", "", el("h3", "", fields), fieldList(card.fields))),
      !card.handoff &&
        el(
          "details",
          "",
          el("summary", "", "What the page shows, and why it is held"),
          el("p", "muted", "Held because ", card.reason, "."),
          el("p", "", el("code", "", card.page_url)),
          fieldList(card.page_fields),
        ),
    ),
    !card.handoff && figure,
  );
}

/** @param {string} tone @param {string} name @param {string[] | undefined} lines */
const doubts = (tone, name, lines) => lines && notice(tone, el("strong", "", name), bullets(lines));

/**
 * @param {Card} card
 * @param {AbortSignal} signal ends when the screen is left
 * @param {() => Promise<void>} [delivered] beside the live view: ends when all input has arrived
 */
export function drawCard(card, signal, delivered) {
  const { id } = card;
  const brief = Boolean(delivered);
  const title = el("h2");
  const figure = el("figure");
  const subject = el("p", "subject");
  const absent = el("div");
  const expiry = el("span", "muted end", "Expires ", when(card.expires));
  const trouble = el("div");
  const fate = el("div");
  const controls = el("div", "row");
  const told = el("div", { class: "told", role: "status", tabindex: "-1" }, trouble, fate);
  const bar = el("div", "decide", subject, told, controls);
  let settled = false;
  let deciding = false;
  let pictured = false;
  let gone = false;
  let unanswered = false;

  /** @param {Verdict} [verdict] */
  function settle(verdict) {
    if (settled) return;
    settled = true;
    if (bar.contains(document.activeElement)) told.focus({ preventScroll: true });
    bar.style.minHeight = bar.offsetHeight + "px";
    if (unanswered) fill(trouble);
    fill(fate, verdict ? verdictNotice(verdict) : notice("plain", "Asking what came of it…"));
    element.classList.add("settled");
    controls.remove();
    expiry.remove();
    if (!verdict?.final) watchVerdict(id, signal, (now) => fill(fate, verdictNotice(now)));
  }

  function over() {
    gone = true;
    if (!deciding) settle();
  }

  /** @param {string} op @param {Record<string, string | boolean>} args */
  async function decide(op, args) {
    if (deciding || settled) return;
    if (!isInView(element)) {
      fill(
        trouble,
        notice("warn", `Most of ${id} was out of view, so nothing was decided. Read it, then press again.`),
      );
      return queueMicrotask(() => bar.scrollIntoView({ block: "end" }));
    }
    deciding = true;
    const pressed = document.activeElement;
    bar.style.minHeight = bar.offsetHeight + "px";
    fill(trouble, notice("plain", op === "approve" && !card.handoff ? "Sending…" : "Working…"));
    told.focus({ preventScroll: true });
    controls.hidden = true;
    await delivered?.();
    const result = await perform({ op, args: { id, ...args }, shown: card.shown });
    const verdict = result.verdict ?? (await decided(id));
    const next = result.status === "waiting" && result.approval?.id;
    controls.hidden = false;
    deciding = false;
    unanswered = result.error?.code === "connection_lost";
    fill(
      trouble,
      next
        ? notice("warn", "The page has changed. Decide again on ", link(pathTo("approvals", next), next), ".")
        : !result.verdict && outcome(result),
    );
    if (verdict || gone) settle(verdict);
    else if (pressed instanceof HTMLElement) pressed.focus({ preventScroll: true });
    reveal(bar);
  }

  const takeOver = link(pathTo("live", card.tenant, card.session), "Take over " + card.session, "button primary");
  const offer = () =>
    fill(
      controls,
      card.handoff && !brief && takeOver,
      button(
        `${card.handoff ? "Hand back" : "Approve"} ${id}`,
        () => decide("approve", {}),
        card.handoff && !brief ? "" : "primary",
      ),
      card.as_read && operatorButton(`Approve as a read (${id})`, () => decide("approve", { "as-read": true })),
      button(`Reject ${id}…`, askWhy),
    );

  function askWhy() {
    const reason = reasonField();
    const cancel = () => {
      offer();
      /** @type {HTMLElement} */ (controls.lastElementChild).focus();
    };
    const form = el(
      "form",
      "row why",
      labelled("Reason, which the agent gets", reason),
      el("button", "danger", "Reject " + id),
      button("Cancel", cancel),
    );
    form.onsubmit = (event) => {
      event.preventDefault();
      decide("reject", { reason: reason.value });
    };
    form.onkeydown = (event) => {
      if (event.key === "Escape") cancel();
    };
    fill(controls, form);
    reason.focus({ preventScroll: true });
    reveal(bar);
  }
  offer();

  const request = card.method && [el("code", "", card.method, " ", card.url)];
  const about = card.handoff
    ? card.summary.replace(/^\w+ /, "")
    : request && [el("span", "undecided", "Approving sends "), request, el("span", "undecided", " once.")];
  const element = el(
    "article",
    { class: "panel card", "aria-label": "Approval " + id },
    el(
      "div",
      "row",
      badge(card.handoff ? "handoff" : "waiting", "warn"),
      el("span", "muted", id, " · ", traceLink(card)),
      expiry,
    ),
    el("div", "", title, el("p", "muted", about)),
    absent,
    doubts("bad", "What differs", card.differences),
    doubts("warn", "Take care", card.warnings),
    !(brief && card.handoff) && contentOf(card, figure),
    bar,
  );

  /** The picture and the control's name come a moment after the approval does. @param {Card} now */
  async function enrich(now) {
    fill(title, headline(now));
    fill(subject, !card.handoff && [el("strong", "", id), " ", headline(now)]);
    takeOver.hidden = !now.open;
    fill(
      absent,
      card.handoff &&
        card.state === "pending" &&
        !now.open &&
        notice("warn", `Session ${card.session} has no browser here, so it cannot be taken over.`),
    );
    if (pictured) return;
    if (!now.picture) {
      const watch = now.open && link(pathTo("live", card.tenant, card.session), "Watch it live");
      return fill(figure, el("p", "blank", "No picture of the page. ", watch));
    }
    pictured = true;
    pictured = await drawPicture(now, figure, element);
  }
  return { element, over, enrich, isUntouched: () => !settled && !deciding && !controls.querySelector("form") };
}

/** It says whether there was one. @param {Card} card @param {HTMLElement} figure @param {HTMLElement} whole */
async function drawPicture(card, figure, whole) {
  /** @type {Result<{png: string, mark: number[]}>} */
  const { error, value } = await ask(pathTo("approvals", card.id, "picture"));
  if (error) return false;
  const alt = `The page when it was held${card.control ? `, with “${card.control}” marked` : ""}`;
  const image = el("img", { alt, src: "data:image/png;base64," + value.png });
  await image.decode();
  const [left, top, width, height] = value.mark.map(
    (n, i) => (100 * n) / (i % 2 ? image.naturalHeight : image.naturalWidth) + "%",
  );
  const mark = el("span", "mark");
  const zoom = button(
    "Enlarge",
    () => {
      zoom.textContent = whole.classList.toggle("zoomed") ? "Shrink" : "Enlarge";
    },
    "quiet",
  );
  Object.assign(mark.style, { left, top, width, height });
  fill(
    figure,
    el("div", "picture", image, value.mark[2] > 0 && mark),
    el("figcaption", "row muted", "The page when it was held. Secrets are covered.", zoom),
  );
  return true;
}
