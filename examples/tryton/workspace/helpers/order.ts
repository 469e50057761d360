import { helper, click, fill, open, step } from "belay";

const SITE = "http://127.0.0.1:8000";

/** Tryton's fields for a supplier or a product offer their matches as links. */
function choose(field: string, name: string) {
  fill({ role: "textbox", name: field }, name);
  click({ role: "link", name, exact: true, in: "css=.dropdown.open" });
}

/** Shows the order's form, unless the step before has left it open. */
function show(ref: string, isOpen: boolean) {
  if (isOpen) return;
  open(`${SITE}/#erp/model/purchase.purchase;domain=[["reference","%3D","${ref}"]]`);
  click('button "Switch"');
}

export default helper({
  about: "Enter a purchase order in Tryton, and quote and confirm it.",
  kind: "commit",
  sites: [SITE],
  timeout: "10m",
  input: { ref: { type: "string" }, supplier: { type: "string" }, date: { type: "string" }, lines: { type: "array" } },
  run({ ref, supplier, date, lines }) {
    let isOpen = false;
    step("create", () => {
      fill('textbox "Action"', "Purchases");
      click('link "Purchases / Purchases"');
      click('button "New"');
      choose("Party:", supplier);
      fill('textbox "Reference:"', ref);
      const [year, month, day] = date.split("-");
      fill('textbox "Purchase Date:"', `${month}/${day}/${year}`);
      for (const { product, quantity, price } of lines) {
        click('row "Lines" > button "New"');
        choose("Product:", product);
        fill('textbox "Quantity:"', quantity);
        fill('textbox "Unit Price:"', price);
        click('dialog > button "OK"');
      }
      click('button "Save"');
      isOpen = true;
    });
    step("quote", () => {
      show(ref, isOpen);
      click('button "Quote"');
      isOpen = true;
    });
    step("confirm", () => {
      show(ref, isOpen);
      click('button "Confirm"');
    });
  },
});
