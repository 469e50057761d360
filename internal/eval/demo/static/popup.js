// Covers the page until it is closed: at once for consent, and at the first edit of a quantity for a survey.
(() => {
  const veil = /** @type {HTMLElement} */ (document.getElementById("veil"));
  const show = () => (veil.hidden = sessionStorage.getItem("popup") === "closed");
  veil.querySelector("button")?.addEventListener("click", () => {
    sessionStorage.setItem("popup", "closed");
    show();
  });
  if (veil.dataset.kind === "consent") show();
  else document.getElementById("quantity")?.addEventListener("input", show);
})();
