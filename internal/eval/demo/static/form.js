// Prices the order on the server as it is typed, and enables Submit once it is valid.
(() => {
  /** @typedef {{problem: string, total: string, raised: string, left: string}} Quote */

  const element = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
  const form = /** @type {HTMLFormElement} */ (document.getElementById("order"));
  const text = form.dataset;
  const query = () => new URLSearchParams(["item", "quantity", "cost_centre", "ref"].map((id) => [id, element(id).value]));

  /** @type {Quote | undefined} */
  let quote;
  let pending = new AbortController();

  /** @param {Quote | undefined} valid @param {string | undefined} note */
  function show(valid, note, bad = false) {
    quote = valid;
    element("price").textContent = valid ? `${text.total} ${valid.total}` : "";
    element("total").value = valid ? ("surcharge" in text ? valid.raised : valid.total) : "";
    element("note").textContent = note ?? "";
    element("note").classList.toggle("bad", bad);
    element("send").disabled = element("review").disabled = !valid;
  }

  async function check() {
    pending.abort();
    const { signal } = (pending = new AbortController());
    show(undefined, text.checking);
    try {
      const response = await fetch(`/validate?${query()}`, { signal });
      if (response.redirected) return location.assign(`/new?${query()}`); // signed out
      /** @type {Quote} */
      const answer = await response.json();
      if (answer.problem) show(undefined, answer.problem, true);
      else show(answer, `${text.left} ${answer.left}`);
    } catch {
      if (!signal.aborted) show(undefined, text.failed, true);
    }
  }

  form.addEventListener("input", check);
  form.addEventListener("submit", () => {
    if (quote && "reprice" in text) show({ ...quote, total: quote.raised }, "");
  });
  element("review").addEventListener("click", () => location.assign(`/confirm?${query()}`));
  if (element("item").value && element("quantity").value) check();
})();
