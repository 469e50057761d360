// Talking to the daemon.

const SILENCE = 10000;

if (location.hash.startsWith("#key=")) {
  localStorage.setItem("key", location.hash.slice(5));
  history.replaceState(null, "", location.pathname);
}

const headers = () => ({ "Belay-Key": localStorage.getItem("key") ?? "" });

/**
 * It never throws: a lost connection is a result too.
 * @template T
 * @param {string} path
 * @param {BodyInit} [body]
 * @returns {Promise<Result<T>>}
 */
export async function ask(path, body) {
  const failure = (/** @type {string} */ status, /** @type {Fault} */ error) =>
    /** @type {Result<T>} */ ({ status, error });
  try {
    const response = await fetch("/api" + path, {
      method: body === undefined ? "GET" : "POST",
      headers: headers(),
      body,
    });
    if (response.status === 401 || response.status === 403) {
      const message =
        body === undefined ? "This browser is not signed in" : "This browser is not signed in, so nothing was done";
      return failure("denied", { code: "signed_out", message, hint: "Run belay console for a new link" });
    }
    return await response.json();
  } catch {
    const hint = body === undefined ? undefined : "It may or may not have been carried out. Check before you repeat it";
    return failure("unknown", { code: "connection_lost", message: "The connection to belay was lost", hint });
  }
}

/** @template T @param {Call} call @returns {Promise<Result<T>>} */
export const perform = (call) => ask("/do", JSON.stringify(call));

/** Who is signed in. The machine's own operator has no name and no tenant. @returns {Promise<Identity>} */
export const identity = () => valueOf(ask("/me"));

/**
 * Gives the value, or throws what the screen should show in its place.
 * @template T
 * @param {Promise<Result<T>>} asked
 */
export async function valueOf(asked) {
  const result = await asked;
  if (result.error) throw new Error(result.error.message + (result.error.hint ? ". " + result.error.hint : ""));
  return result.value;
}

/**
 * Follows a stream until signal ends, connecting again whenever it breaks. A hidden
 * page hangs up, which stops the live view and frees one of the browser's six connections.
 * @template T
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {(message: T) => void} hear
 * @param {(state: "live" | "lost" | "out") => void} [tell]
 */
export async function follow(path, signal, hear, tell) {
  while (!signal.aborted) {
    if (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true, signal }));
      continue;
    }
    const attempt = new AbortController();
    const hangUp = () => attempt.abort();
    let timer = setTimeout(hangUp, SILENCE);
    let refused = false;
    document.addEventListener("visibilitychange", hangUp, { signal: attempt.signal });
    try {
      const response = await fetch("/api" + path, {
        headers: headers(),
        signal: AbortSignal.any([signal, attempt.signal]),
      });
      refused = response.status === 401 || response.status === 403;
      const reader = response.ok ? response.body?.pipeThrough(new TextDecoderStream()).getReader() : undefined;
      let rest = "";
      while (reader) {
        const { value: chunk } = await reader.read();
        if (!chunk) break;
        clearTimeout(timer);
        timer = setTimeout(hangUp, SILENCE);
        const lines = (rest + chunk).split("\n");
        rest = lines.pop() ?? "";
        tell?.("live");
        for (const line of lines) hear(JSON.parse(line));
      }
    } catch {
      // However it ended, the answer is to connect again.
    }
    clearTimeout(timer);
    hangUp();
    if (signal.aborted || document.hidden) continue;
    tell?.(refused ? "out" : "lost");
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}
