import { helper, click, fill } from "belay";

export default helper({
  about: "Sign in to the books.",
  kind: "commit",
  sites: ["http://127.0.0.1:8768"],
  input: {},
  run() {
    fill('textbox "Username"', "dana");
    fill('textbox "Password"', { secret: "books_password" });
    click('button "Sign in"');
  },
});
