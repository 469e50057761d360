import { helper, click, fill } from "belay";

export default helper({
  about: "Sign in to the purchasing site as dana.",
  kind: "commit",
  sites: ["{{site}}"],
  input: {},
  run() {
    fill("css=#username", "dana");
    fill("css=#password", { secret: "erp_password" });
    click("css=main button.primary");
  },
});
