// The downloads in quarantine.
import { itemPanel, save } from "./actions.js";
import { ask } from "./api.js";
import { badge, confirmed, el, fill, labelled, link, operatorButton, outcome, pathTo, when } from "./dom.js";

/** @param {Download} file */
const traceOf = (file) => file.run ?? (file.session && "session:" + file.session);

/** @param {Download} file @param {Act} act */
async function release(file, act) {
  const out = el("input", { placeholder: "Its own name" });
  const where =
    document.body.dataset.remote === "true"
      ? "This browser downloads it."
      : "It is saved in the folder where belay console was last run.";
  const body = [el("p", "", "This overrules every check but the scanner. ", where), labelled("Save as", out)];
  if (!(await confirmed(`Release “${file.name}”`, body, "Release " + file.id))) return;
  const args = { id: file.id, out: out.value || undefined };
  const { file: released } = await act({ op: "quarantine release", tenant: file.tenant, args });
  if (released?.name) save(released.name, released.data);
}

/** @param {Download} file @param {Act} act */
async function discard(file, act) {
  if (!(await confirmed(`Discard “${file.name}”`, el("p", "", "The file is deleted."), "Discard " + file.id))) return;
  await act({ op: "quarantine discard", tenant: file.tenant, args: { id: file.id } });
}

/** @param {{tenant: string, name: string}} [only] the trace whose files it is to list */
export function quarantinePanel(only) {
  const trouble = el("div");
  const panel = itemPanel(
    "In quarantine",
    (/** @type {Download} */ file) => file.id,
    (file, held, act) => {
      const trace = traceOf(file);
      const whose = [file.id, file.session && "session " + file.session, "tenant " + file.tenant].filter(Boolean);
      return [
        [
          el("strong", "", file.name),
          " ",
          badge(held ? file.verdict : "no longer here"),
          el("p", "", file.reason?.message),
          el("p", "muted", [`${file.size} bytes`, file.type, file.origin].filter(Boolean).join(" · ")),
          el(
            "p",
            "muted",
            whose.join(" · "),
            " · ",
            when(file.at),
            trace && !only && [" · ", link(pathTo("runs", file.tenant, trace), "Trace")],
          ),
        ],
        held && [
          operatorButton(`Release ${file.id}…`, () => release(file, act)),
          operatorButton(`Discard ${file.id}…`, () => discard(file, act)),
        ],
      ];
    },
    refresh,
  );

  let latest = 0;
  async function refresh() {
    latest++;
    const turn = latest;
    /** @type {Result<Download[]>} */
    const listed = await ask("/quarantine");
    if (turn !== latest) return;
    fill(trouble, listed.error && outcome(listed));
    if (listed.error) return;
    panel.update(listed.value.filter((file) => !only || (file.tenant === only.tenant && traceOf(file) === only.name)));
  }
  return { element: el("div", "", trouble, panel.element), refresh };
}
