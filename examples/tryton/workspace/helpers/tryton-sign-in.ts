import { helper, click, fill } from "belay";

export default helper({
  about: "Sign in to Tryton.",
  kind: "commit",
  sites: ["http://127.0.0.1:8000"],
  input: {},
  run() {
    fill('textbox "User name"', "admin");
    click('button "Login"');
    fill('textbox "Password"', { secret: "tryton_password" });
    click('button "OK"', { expectText: "Purchases" });
  },
});
