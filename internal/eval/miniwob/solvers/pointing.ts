// Buttons, links, dialogs, tabs, menus and trees.

solves("buttons", "click-test", () => click("button"));
solves("buttons", "click-test-2 click-test-transfer", (utterance) => button(parts(utterance, /button (\w+)/)[0]));
solves("buttons", "click-button", (utterance) => click(named("button", quotes(utterance)[0]).ref));
solves("buttons", "click-button-sequence", () => ["ONE", "TWO"].forEach(button));
solves("buttons", "click-link", (utterance) => click(named("clickable", quotes(utterance)[0]).ref));

solves("buttons", "odd-or-even", () => {
  look().forEach(
    (line, i, lines) => /^-?\d+$/.test(line.name) && click(lines[Number(line.name) % 2 ? i - 1 : i + 1].ref),
  );
  submit();
});

solves("dialogs", "click-dialog", () => click('dialog > button "Close"'));
solves("dialogs", "click-dialog-2", (utterance) => button(quotes(utterance)[0].replace(/^x$/, "Close")));

solves("dialogs", "login-user-popup", (utterance) => {
  const fields = look("textbox");
  quotes(utterance).forEach((text, i) => {
    click(fields[i].ref);
    if (named("button", "Cancel")) button("Cancel");
    fill(fields[i].ref, text);
  });
  button("OK");
});

solves("tabs", "click-tab", (utterance) => click({ role: "tab", name: parts(utterance, /(Tab #\d+)/)[0] }));

solves(
  "tabs",
  "click-tab-2 click-tab-2-easy click-tab-2-medium click-tab-2-hard click-collapsible-2 click-collapsible-2-nodelay",
  (utterance) => {
    for (const tab of look("tab")) {
      if (!tab.text.includes("expanded")) click(tab.ref);
      const link = named("clickable", quotes(utterance)[0]);
      if (link) return click(link.ref);
    }
  },
);

solves("tabs", "click-collapsible click-collapsible-nodelay", () => {
  click(look("tab")[0].ref);
  submit();
});

solves("menus", "click-menu", (utterance) => {
  const path = parts(utterance, /Select (.*)/)[0].split(">");
  path.forEach((name, i) => (i < path.length - 1 ? hover : click)({ role: "menuitem", name }));
});

solves("menus", "click-pie click-pie-nodelay", (utterance) => {
  click('clickable "+"');
  click({ text: quotes(utterance)[0], exact: true, in: "canvas" });
});

solves("menus", "social-media", (utterance) => {
  const [user, action] = parts(utterance, /user (\S+), click on the "(.*)" button/);
  const lines = look();
  const post = lines.slice(lines.findIndex((line, i) => i > 0 && line.name.split(" ").includes(user)));
  const icon = ["Reply", "Retweet", "Like"].includes(action);
  click(named("clickable", icon ? action.toLowerCase() : "more", post).ref);
  if (!icon) click(look("listitem").find((line) => line.name.includes(action)).ref);
});

solves("trees", "navigate-tree", (utterance) => {
  const opened = new Set<string>();
  for (;;) {
    const items = look("listitem");
    const wanted = named("listitem", quotes(utterance)[0], items);
    const next = wanted ?? items.find((item) => !opened.has(item.name) && isFolder(item));
    click({ text: next.name, exact: true });
    if (wanted) return;
    opened.add(next.name);
  }
});

/** A folder has a handle to open it by. */
function isFolder(item: Line) {
  return snapshot(item.ref).includes("hitarea");
}

solves("lists", "phone-book", (utterance) => {
  const [person, detail] = parts(utterance, /Find (.*) in the contact book and click on their (\w+)/);
  while (!named("heading", person)) click('link ">"');
  click(look("clickable")[["phone", "email", "address"].indexOf(detail)].ref);
});

solves("lists", "search-engine", (utterance) => {
  fill("textbox", quotes(utterance)[0]);
  button("Search");
  const results = () => look("link").filter((link) => /\p{L}/u.test(link.name));
  const place = ordinal(utterance),
    perPage = results().length;
  if (place >= perPage) click({ role: "link", name: String(1 + Math.floor(place / perPage)), exact: true });
  click(results()[place % perPage].ref);
});

solves("scroll", "email-inbox-delete email-inbox-important", (utterance) => {
  const [sender] = parts(utterance, /email by (\w+)/);
  const email = look("clickable").find((line) => line.name.startsWith(sender + " "));
  click({ role: "clickable", name: utterance.includes("trash") ? "trash" : "star", in: email.ref });
});
