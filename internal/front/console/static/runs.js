// The list of runs, and opening an exported trace.
import { ask, valueOf } from "./api.js";
import {
  button,
  el,
  empty,
  fill,
  heading,
  labelled,
  link,
  notice,
  outcome,
  pathTo,
  runBadge,
  table,
  when,
} from "./dom.js";
import { showImported, showTrace } from "./trace.js";

const STATES = [
  "open",
  "done",
  "needs_reconciliation",
  "failed",
  "login_failed",
  "stopped",
  "rejected",
  "site_forbids",
];

/** @param {Visit} visit */
export async function showRuns(visit) {
  if (visit.path.length === 2) return showTrace(visit);
  const list = el("div", "stack");
  const told = el("div", { role: "alert" });
  const file = el("input", { type: "file", accept: ".json", hidden: "" });
  const form = el(
    "form",
    { class: "filters", role: "search" },
    ["Task", "State", "Site", "Tenant", "Key"].map((title) => {
      const name = title.toLowerCase();
      const control =
        name === "state"
          ? el(
              "select",
              { name },
              el("option", { value: "" }, "Any"),
              STATES.map((value) => el("option", { value }, value.replaceAll("_", " "))),
            )
          : el("input", { name, placeholder: "Any", autocomplete: "off" });
      control.value = visit.query.get(name) ?? "";
      return labelled(title, control);
    }),
    el("button", "", "Filter"),
  );
  let latest = 0;
  const draw = async (/** @type {URLSearchParams} */ query) => {
    latest++;
    const turn = latest;
    /** @type {{runs: RunLine[], more: boolean}} */
    const { runs, more } = await valueOf(ask("/runs?" + query));
    if (turn !== latest) return;
    const changed = (/** @type {Record<string, string>} */ change) =>
      "/runs?" + new URLSearchParams({ ...Object.fromEntries(query), before: "", ...change });
    fill(
      list,
      runs.length > 0
        ? el(
            "div",
            "panel flush",
            table(
              ["Run", "State", "Task", "Key", "Site", "Tenant", "Updated"],
              runs.map((r) => [
                link(pathTo("runs", r.tenant, r.id), r.id),
                runBadge(r),
                link(changed({ task: r.task }), r.task, "plainly"),
                r.key,
                link(changed({ site: r.site }), r.site || "none", "plainly"),
                r.tenant,
                when(r.updated),
              ]),
            ),
          )
        : query.size > 0
          ? empty("No run matches", "Each filter must match exactly. ", link("/runs", "Clear them"))
          : empty(
              "No runs yet",
              "One appears with ",
              el("code", "", "belay start"),
              " or ",
              el("code", "", "belay run"),
              ".",
            ),
      el(
        "div",
        "row",
        query.get("before") && link(changed({}), "Newest", "button"),
        more && link(changed({ before: runs[runs.length - 1].id }), "Older", "button"),
      ),
    );
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    const query = new URLSearchParams(
      [...new FormData(form)].map(([name, value]) => [name, String(value)]).filter(([, value]) => value),
    );
    history.replaceState(null, "", query.size > 0 ? "/runs?" + query : "/runs");
    draw(query).catch((/** @type {Error} */ error) => fill(list, notice("bad", error.message)));
  };
  form.onchange = (event) => event.target instanceof HTMLSelectElement && form.requestSubmit();
  file.onchange = async () => {
    /** @type {Result<Imported>} */
    const result = await ask("/import", file.files?.[0] ?? "");
    file.value = "";
    if (result.error) fill(told, outcome(result));
    else showImported(visit.root, result.value);
  };
  fill(
    visit.root,
    heading(
      "Runs",
      "Each carrying-out of a task, with its trace.",
      button("Open an exported trace…", () => file.click()),
      file,
    ),
    told,
    form,
    list,
  );
  await draw(visit.query);
}
