// The workspace's helpers: source, proof and recent uses.
import { identity, perform, valueOf } from "./api.js";
import {
  badge,
  el,
  empty,
  fill,
  heading,
  labelled,
  link,
  notice,
  numbered,
  panel,
  pathTo,
  table,
  when,
} from "./dom.js";

/** @param {Visit} visit */
export async function showHelpers(visit) {
  const tenant = visit.query.get("tenant") || (await identity()).tenant || "default";
  const [name] = visit.path;
  const query = tenant === "default" ? "" : "?" + new URLSearchParams({ tenant });
  /** @type {Helper[]} */
  const helpers = await valueOf(perform({ op: "helper list", tenant }));
  if (!name) {
    const field = el("input", { value: tenant });
    const form = el("form", "", labelled("Tenant", field));
    form.onsubmit = (event) => {
      event.preventDefault();
      location.assign("/helpers?" + new URLSearchParams({ tenant: field.value }));
    };
    return fill(
      visit.root,
      heading("Helpers", "What agents have learned, in the workspace where belay console was last run.", form),
      helpers.length === 0
        ? empty("No helpers yet", "Turn a finished run into one with ", el("code", "", "belay helper learn RUN"), ".")
        : el(
            "div",
            "panel flush",
            table(
              ["Helper", "Proof", "Kind", "About"],
              helpers.map((h) => [
                link(pathTo("helpers", h.name) + query, h.name),
                badge(h.proof),
                h.kind,
                h.error ?? h.about,
              ]),
            ),
          ),
    );
  }
  /** @type {Inspected} */
  const { source, proof, uses } = await valueOf(perform({ op: "helper inspect", args: { name }, tenant }));
  const helper = helpers.find((h) => h.name === name);
  const good = uses.filter((use) => use.status === "ok").length;
  fill(
    visit.root,
    heading(
      name,
      [badge(helper?.proof ?? "unproven"), " ", helper?.about],
      link("/helpers" + query, "All helpers", "button"),
    ),
    helper?.error && notice("bad", helper.error),
    panel(
      "Recent uses",
      uses.length === 0
        ? el("p", "muted", "It has not been used.")
        : [
            el("p", "muted", `${good} succeeded and ${uses.length - good} did not.`),
            table(
              ["When", "By", "Result", "Trace"],
              uses.map((use) => [
                when(use.time),
                use.verb,
                [badge(use.status), " ", use.message],
                link(pathTo("runs", tenant, use.trace), use.trace),
              ]),
            ),
          ],
    ),
    panel(
      "Proof checklist",
      !proof
        ? el("p", "muted", "No proof is on record. Run ", el("code", "", "belay helper prove " + name), ".")
        : [
            el(
              "p",
              "muted",
              "Last tried ",
              when(proof.time),
              ".",
              helper?.proof === "void" && " The helper has changed since.",
            ),
            el(
              "ul",
              "checks",
              proof.checks?.map((check) =>
                el(
                  "li",
                  "",
                  badge(check.pass ? "pass" : "fail"),
                  el("div", "", check.claim, el("p", "muted", check.detail)),
                ),
              ),
            ),
          ],
    ),
    panel("Source", numbered(source)),
  );
}
