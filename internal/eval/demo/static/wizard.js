// Shows the order form in two steps.
(() => {
  const form = /** @type {HTMLFormElement} */ (document.getElementById("order"));
  document.getElementById("next")?.addEventListener("click", () => (form.dataset.step = "2"));
  document.getElementById("back")?.addEventListener("click", () => (form.dataset.step = "1"));
})();
