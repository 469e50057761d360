import { helper, click, fill } from "belay";

export default helper({
  about: "Sign in to the supplier's portal.",
  kind: "commit",
  sites: ["http://127.0.0.1:8767"],
  input: {},
  run() {
    fill('textbox "Username"', "dana");
    fill('textbox "Password"', { secret: "supplier_password" });
    click('button "Sign in"');
  },
});
