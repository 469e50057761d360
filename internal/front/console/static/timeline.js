// A trace's steps.
import { badge, button, code, dated, el, facts, fieldList, fill, notice, pairs, toneOf } from "./dom.js";

/** @param {(hash: string) => Promise<string>} read gives a file in base64 */
export function drawTimeline(read) {
  const element = el("ol", "timeline");
  /** @type {Map<number, HTMLElement>} */
  const drawn = new Map();
  /** @type {Step[]} */
  let all = [];
  const draw = (/** @type {Step[]} */ steps) => {
    all = steps;
    for (const [seq, item] of drawn) {
      if (seq < steps[0]?.seq) {
        item.remove();
        drawn.delete(seq);
      }
    }
    const first = element.firstChild;
    const firstSeq = Math.min(...drawn.keys());
    for (const step of steps.filter(({ seq }) => !drawn.has(seq))) {
      const details = el("details", "", summaryOf(step));
      details.addEventListener(
        "toggle",
        () =>
          details.append(
            detailsOf(
              step,
              all.find(({ seq }) => seq === step.seq - 1),
              read,
            ),
          ),
        { once: true },
      );
      details.open = step.status !== "ok" && step === steps.findLast(({ status }) => status !== "ok");
      drawn.set(
        step.seq,
        element.insertBefore(el("li", toneOf(step.status), details), step.seq < firstSeq ? first : null),
      );
    }
  };
  return { element, draw };
}

/** @param {Step} step */
function summaryOf(step) {
  const subject =
    step.resolved ?? step.locator ?? step.args?.find(({ name }) => name === "url")?.value ?? step.approval;
  return el(
    "summary",
    "",
    el("span", "seq", step.seq),
    el(
      "span",
      "what",
      el("strong", "", step.verb),
      " ",
      subject && el("code", "", subject),
      step.why && el("span", "why", "“", step.why, "”"),
    ),
    step.receipt && badge("receipt", "good"),
    step.status !== "ok" && badge(step.status),
    el("span", "muted clock", dated(step.time)),
  );
}

/** @param {Step} step @param {Step | undefined} previous @param {(hash: string) => Promise<string>} read */
function detailsOf(step, previous, read) {
  const file = (/** @type {Artefact} */ { kind, sha256, of }) => {
    const place = el("div");
    const show = () =>
      read(sha256).then(
        (data) =>
          fill(
            place,
            kind === "screenshot"
              ? picture(data)
              : code(new TextDecoder().decode(Uint8Array.from(atob(data), (c) => c.charCodeAt(0)))),
          ),
        (/** @type {Error} */ error) => fill(place, notice("bad", error.message)),
      );
    if (kind === "screenshot") {
      show();
      return place;
    }
    const details = el("details", "", el("summary", "", kind === "body" ? "Body of " + of : "Snapshot"), place);
    details.addEventListener("toggle", show, { once: true });
    return details;
  };
  /** @type {(title: string, url: string | undefined, files: Artefact[] | undefined) => Child} */
  const side = (title, url, files) =>
    el(
      "div",
      "stack tight",
      el("h3", "", title),
      url ? el("code", "", url) : el("span", "muted", "No page"),
      files?.filter(({ kind }) => kind !== "body").map(file),
    );
  return el(
    "div",
    "stack step",
    step.error && notice(toneOf(step.status), el("strong", "", step.error.code, ": "), step.error.message),
    facts(
      [
        ["When", dated(step.time)],
        [step.approver ? "Their reason" : "The agent’s reason", step.why],
        [
          "Action",
          [
            el(
              "div",
              "",
              step.verb,
              " ",
              step.element ?? step.locator,
              el("span", "muted", ` · ${step.ms ?? 0} ms`, step.risk && ` · ${step.risk}`),
            ),
            step.args && fieldList(step.args),
          ],
        ],
        ["What changed", step.seen && code(step.seen)],
        [
          "Policy",
          step.decisions?.map((d) =>
            el(
              "div",
              "",
              badge(d.verdict),
              " ",
              el("code", "", d.subject),
              " ",
              el("span", "muted", d.reason, d.cleared_by && " Cleared by " + d.cleared_by),
            ),
          ),
        ],
        [
          "Requests",
          [
            step.network?.map((x) =>
              el("div", "", el("code", "", x.method, " ", x.url), " ", el("span", "muted", x.status, " ", x.outcome)),
            ),
            step.more_requests ? `and ${step.more_requests} more` : "",
            step.artefacts?.filter(({ kind }) => kind === "body").map(file),
          ],
        ],
        [
          "Approval",
          [step.approval, step.approver && `${step.approval ? ", decided" : "Decided"} by ${step.approver}`],
        ],
        ["Receipt", pairs(step.receipt)],
      ],
      "record",
    ),
    (step.url_before || step.url_after) &&
      el(
        "div",
        "halves",
        side("Page before", step.url_before, previous?.artefacts),
        side("Page after", step.url_after, step.artefacts),
      ),
  );
}

/** @param {string} data a PNG in base64 */
function picture(data) {
  const image = () => el("img", { alt: "The page", src: "data:image/png;base64," + data });
  const enlarge = () => {
    const dialog = el("dialog", { class: "large", "aria-label": "The page, at full size" });
    const pane = el("div", { class: "pane", tabindex: "0" }, image());
    fill(
      dialog,
      el(
        "div",
        "row",
        button("Close", () => dialog.close()),
      ),
      pane,
    );
    dialog.onclose = () => dialog.remove();
    document.body.append(dialog);
    dialog.showModal();
  };
  const small = el("div", "picture zoomable", image());
  small.onclick = enlarge;
  return el("figure", "", small, el("figcaption", "row", button("Enlarge", enlarge, "quiet")));
}
