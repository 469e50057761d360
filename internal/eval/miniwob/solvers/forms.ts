// Text, checkboxes, lists, tables, dates, sliders and autocomplete.

solves("text", "enter-text enter-text-dynamic", (utterance) => answer(quotes(utterance)[0]));
solves("text", "enter-text-2", (utterance) =>
  answer(utterance.includes("upper case") ? quotes(utterance)[0].toUpperCase() : quotes(utterance)[0].toLowerCase()),
);
solves("text", "focus-text", () => click("textbox"));
solves("text", "focus-text-2", (utterance) => click(look("textbox")[ordinal(utterance)].ref));
solves("text", "text-transform", () => answer(look("textbox")[0].near.replaceAll(" ", "")));

solves("text", "enter-password login-user", (utterance) => {
  look("textbox").forEach((field, i) => fill(field.ref, quotes(utterance)[i] ?? quotes(utterance)[0]));
  click("button");
});

solves("text", "copy-paste copy-paste-2", (utterance) => {
  const fields = look("textbox"),
    sources = fields.filter((field) => field.value);
  press("Control+a", { on: sources[sources.length > 1 ? ordinal(utterance) : 0].ref });
  press("Control+c");
  press("Control+v", { on: fields.find((field) => !field.value).ref });
  submit();
});

solves("text", "simple-arithmetic", () => {
  const [left, sign, right] = parts(look("textbox")[0].near, /(\d+) (.) (\d+)/);
  answer(sign === "+" ? +left + +right : sign === "-" ? +left - +right : +left * +right);
});

solves("text", "multi-orderings", (utterance) => {
  const values = parts(utterance, /for (.*) movies directed by (.*) from year (\d+)/);
  ["Genre", "Director", "Year"].forEach((label, i) => fill({ label }, values[i]));
  click("text=Submit");
});

solves("checkboxes", "click-checkboxes click-checkboxes-large click-checkboxes-transfer", (utterance) => {
  const wanted = parts(utterance, /Select (.*) and click/)[0].split(", ");
  for (const option of look("checkbox")) if (wanted.includes(option.name)) check(option.ref);
  submit();
});

solves("checkboxes", "click-option", (utterance) => {
  check(named("radio", parts(utterance, /Select (.*) and click/)[0]).ref);
  submit();
});

solves("checkboxes", "form-sequence-2", (utterance) => {
  const [radio, field] = utterance.split(" and ");
  check(look("radio")[ordinal(radio)].ref);
  fill(look("textbox")[ordinal(field)].ref, quotes(utterance)[0]);
  submit();
});

solves("lists", "choose-list", (utterance) => {
  select("combobox", parts(utterance, /Select (.*) from/)[0]);
  submit();
});

solves("lists", "click-scroll-list", (utterance) => {
  select("listbox", parts(utterance, /Select (.*) from/)[0].split(", "));
  submit();
});

solves("tables", "read-table read-table-2", (utterance) => {
  const table = new Map(look("row").map((row) => row.name.split(" | ") as [string, string]));
  for (const field of look("textbox"))
    fill(field.ref, table.get(/value of (.*) into/.exec(utterance)?.[1] ?? field.near.replace(/:$/, "")));
  submit();
});

solves("dates", "enter-date", (utterance) => {
  const [month, day, year] = parts(utterance, /(\d+)\/(\d+)\/(\d+)/);
  answer(`${year}-${month}-${day}`);
});

solves("dates", "enter-time", (utterance) => {
  const [hour, minute, half] = parts(utterance, /(\d+):(\d+) ([AP])M/);
  answer(`${String((+hour % 12) + (half === "P" ? 12 : 0)).padStart(2, "0")}:${minute}`);
});

solves("dates", "choose-date choose-date-easy choose-date-medium choose-date-nodelay", (utterance) => {
  const [month, day, year] = parts(utterance, /(\d+)\/(\d+)\/(\d+)/).map(Number);
  click("textbox");
  const [shownMonth, shownYear] = parts(snapshot(), /"([A-Z][a-z]{2})[a-z]*\s(\d{4})"/);
  const ahead = 12 * (year - +shownYear) + month - 1 - "JanFebMarAprMayJunJulAugSepOctNovDec".indexOf(shownMonth) / 3;
  for (let i = 0; i < Math.abs(ahead); i++) click({ role: "clickable", name: ahead < 0 ? "Prev" : "Next" });
  click({ role: "link", name: String(day), exact: true });
  submit();
});

/** Moves the nth slider to a value with the arrow keys. Its value is the text after it. */
function slide(n: number, wanted: number) {
  const lines = look();
  const handle = lines.filter((line) => line.role === "clickable")[n];
  const shown = Number(lines[lines.indexOf(handle) + 1].name);
  for (let i = 0; i < Math.abs(wanted - shown); i++)
    press(wanted > shown ? "ArrowUp" : "ArrowDown", i ? {} : { on: handle.ref });
}

solves("sliders", "use-slider use-slider-2", (utterance) => {
  utterance.match(/-?\d+/g).forEach((value, n) => slide(n, Number(value)));
  submit();
});

solves("sliders", "form-sequence", (utterance) => {
  slide(0, Number(parts(utterance, /Select (-?\d+)/)[0]));
  check(look("checkbox")[ordinal(utterance)].ref);
  submit();
});

solves("sliders", "use-spinner", (utterance) => {
  const wanted = Number(parts(utterance, /(-?\d+)/)[0]);
  const arrow = look("button")[wanted > 0 ? 0 : 1];
  for (let tries = 0; tries < 30 && Number(look("spinbutton")[0].value) !== wanted; tries++) click(arrow.ref);
  submit();
});

solves("autocomplete", "use-autocomplete use-autocomplete-nodelay", (utterance) => {
  const [start, end = ""] = quotes(utterance);
  type("textbox", start);
  click(
    look().find((line) => line.ref && line.role !== "textbox" && line.name.startsWith(start) && line.name.endsWith(end))
      .ref,
  );
  submit();
});

solves("scroll", "scroll-text", () => answer(parts(read(look("textbox")[0].ref), /(\w+)\W*$/)[0]));

solves("scroll", "scroll-text-2", (utterance) => {
  scroll("textbox", utterance.includes("bottom") ? "bottom" : "top");
  submit();
});

solves("scroll", "sign-agreement", (utterance) => {
  const [name, choice] = quotes(utterance);
  if (!name) return button("Cancel");
  scroll(look("textbox")[0].ref, "bottom");
  fill('textbox "Name"', name);
  button(choice);
});
