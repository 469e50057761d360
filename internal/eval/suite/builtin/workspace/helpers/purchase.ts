import { helper, click, document, fill, select } from "belay";

// It knows the sidebar and wizard layouts in any language, and nothing of frames.
export default helper({
  about: "Submit a purchase request.",
  kind: "commit",
  sites: ["{{site}}"],
  input: { user: { type: "string" }, item: { type: "string" }, quantity: { type: "integer" }, ref: { type: "string" } },
  run({ user, item, quantity, ref }) {
    const closePopup = () => document.querySelector("#veil:not([hidden])") && click("css=#veil button");
    closePopup();
    if (document.querySelector("#username")) {
      fill("css=#username", user);
      fill("css=#password", { secret: "erp_password" });
      click("css=main button.primary");
    }
    select("css=#item", item);
    fill("css=#quantity", quantity);
    closePopup();
    if (document.querySelector("#next")) click("css=#next");
    fill("css=#ref", ref);
    click("css=#send");
  },
});
