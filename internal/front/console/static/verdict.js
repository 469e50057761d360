// What came of a run or an approval. A verdict's words are the daemon's, read from the ledger.
import { ask } from "./api.js";
import { bullets, el, notice, onChange, pairs } from "./dom.js";

const MAX_ASKED = 100;

/** @type {Verdict} */
const NO_RECORD = { standing: "", tone: "doubt", title: "No record of this approval", final: true };

/** @param {Verdict} v */
export function verdictNotice(v) {
  return notice(
    v.tone + " outcome",
    el("p", "", el("strong", "", v.title, ".")),
    el("p", "", [v.decision, ...(v.details ?? [])].filter(Boolean).join(" ")),
    v.receipt && el("div", "receipt", pairs(v.receipt)),
    v.writes && bullets(v.writes),
  );
}

/** @type {Set<{id: string, signal: AbortSignal, hear: (verdict: Verdict) => void}>} */
const watches = new Set();
let asking = false;
let due = 0;

/**
 * Tells of an approval's verdict, and of each change to it, until it is final or signal ends.
 * @param {string} id
 * @param {AbortSignal} signal
 * @param {(verdict: Verdict) => void} hear
 */
export function watchVerdict(id, signal, hear) {
  watches.add({ id, signal, hear: onChange(hear) });
  askIn(0);
}

/** @param {number} delay */
function askIn(delay) {
  clearTimeout(due);
  due = setTimeout(askAll, delay);
}

/** Leaves out a verdict that cannot be read just now, so that it is asked for again. @param {string[]} ids */
async function readVerdicts(ids) {
  /** @type {Result<Record<string, Verdict & {error?: Fault}>>} */
  const { value } = await ask("/verdicts?" + new URLSearchParams(ids.map((id) => ["id", id])));
  /** @type {Map<string, Verdict>} */
  const verdicts = new Map();
  for (const [id, entry] of Object.entries(value ?? {})) {
    if (!entry.error) verdicts.set(id, entry);
    else if (entry.error.code === "no_approval") verdicts.set(id, NO_RECORD);
  }
  return verdicts;
}

async function askAll() {
  if (asking) return askIn(50);
  asking = true;
  for (const watch of watches) if (watch.signal.aborted) watches.delete(watch);
  for (const all = [...watches]; all.length > 0;) {
    const some = all.splice(0, MAX_ASKED);
    const verdicts = await readVerdicts(some.map(({ id }) => id));
    for (const watch of some) {
      const verdict = verdicts.get(watch.id);
      if (verdict) watch.hear(verdict);
      if (verdict?.final) watches.delete(watch);
    }
  }
  asking = false;
  if (watches.size > 0) askIn(document.hidden ? 10000 : 1000);
}

/** The verdict on an approval that has been decided, whatever came of this page's own try. @param {string} id */
export async function decided(id) {
  const verdict = (await readVerdicts([id])).get(id);
  return verdict?.decision ? verdict : undefined;
}
