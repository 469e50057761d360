// What an approver reads first: a rule's show, and the later steps that an approval covers.
import { el, facts, notice, table } from "./dom.js";

/** @param {Shown} shown */
export const shownTable = (shown) =>
  el("div", "shown", el("h3", "", shown.label), table(shown.columns ?? [], shown.rows ?? []));

/** @param {Approval} a */
export function business(a) {
  const parts = (a.show ?? []).map((shown) =>
    shown.columns ? shownTable(shown) : facts([[shown.label, el("strong", "", shown.value || "empty")]], "facts wide"),
  );
  return parts.length > 0 && el("div", "stack", parts);
}

/** @param {Covered} later */
export const coveredText = (later) =>
  `${later.step}: ${later.request}${later.checks ? ", if " + later.checks.join(" and ") : ""}`;

/** @param {Approval} a */
export const covered = (a) =>
  a.covers &&
  notice(
    "plain",
    el("strong", "", "Approving also covers these later steps"),
    el(
      "ul",
      "",
      a.covers.map((later) => el("li", "", coveredText(later))),
    ),
  );
