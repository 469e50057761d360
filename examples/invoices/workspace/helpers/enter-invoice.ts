import { helper, click, fill, upload } from "belay";

export default helper({
  about: "Enter an invoice in the books, with its file.",
  kind: "commit",
  sites: ["http://127.0.0.1:8768"],
  input: { number: { type: "string" }, date: { type: "string" }, total: { type: "number" }, file: { type: "string" } },
  run({ number, date, total, file }) {
    fill('textbox "Invoice number"', number);
    fill('textbox "Date"', date);
    fill('textbox "Total"', total);
    upload("label=Document", file);
    click('button "Save"');
  },
});
