// Enters, quotes and confirms one Tryton order for each line of standard input, as a careful script would:
// it waits for each step's own effect, and never sleeps. It prints "ready" whenever it can take an order.
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

/**
 * @typedef {{product: string, quantity: number, price: number}} Line
 * @typedef {{ref: string, supplier: string, date: string, lines: Line[]}} Order
 */

const [site, user, password, executablePath, ...args] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath, args });
const page = await browser.newPage();

/** @param {string} name */
const field = (name) => page.getByRole("textbox", { name: new RegExp(`^${name}`) }).last();
/** @param {string} name */
const button = (name) => page.getByRole("button", { name, exact: true });

/** Does something, and requires Tryton's answer to the call that follows. @param {RegExp} method @param {() => Promise<unknown>} act */
async function answered(method, act) {
  const [reply] = await Promise.all([page.waitForResponse((r) => method.test(r.request().postData() ?? "")), act()]);
  const { error } = await reply.json();
  if (error) throw new Error(JSON.stringify(error));
}

/** @param {string} label @param {string} name */
async function choose(label, name) {
  await field(label).click(); // a form that is drawn again spares only the field that has the focus
  await field(label).fill(name);
  const match = page.locator(".dropdown.open").getByText(name, { exact: true });
  await match.waitFor();
  await answered(/\.on_change/, () => match.click());
}

/** A number's field is swapped for another on focus, and read when it is left. @param {string} label @param {number} value */
async function enter(label, value) {
  await field(label).click();
  await page.keyboard.press("Control+a");
  await page.keyboard.insertText(String(value));
  await answered(/\.on_change/, () => page.keyboard.press("Tab"));
}

/** @param {Order} order */
async function place({ ref, supplier, date, lines }) {
  await field("Action").fill("Purchases");
  await answered(/purchase\.purchase\.search"/, () =>
    page.getByRole("link", { name: "Purchases / Purchases" }).click(),
  );
  await answered(/\.default_get/, () => button("New").click());
  await page.waitForFunction((el) => "value" in el && el.value, await field("Warehouse:").evaluateHandle((el) => el));
  await choose("Party:", supplier);
  await field("Reference:").fill(ref);
  const [year, month, day] = date.split("-");
  await field("Purchase Date:").fill(`${month}/${day}/${year}`);
  for (const { product, quantity, price } of lines) {
    await page.locator(".form-one2many:visible").getByRole("button", { name: "New" }).click();
    await page.getByRole("dialog").locator(":focus").waitFor(); // once it has faded in, it takes the keyboard
    await choose("Product:", product);
    await enter("Quantity:", quantity);
    await enter("Unit Price:", price);
    await button("OK").click();
    await page.getByRole("dialog").waitFor({ state: "hidden" });
  }
  await answered(/purchase\.create/, () => button("Save").click());
  await answered(/purchase\.quote/, () => button("Quote").click());
  await answered(/purchase\.confirm/, () => button("Confirm").click());
  await button("Confirm").waitFor({ state: "hidden" });
}

await page.goto(`${site}/#erp`);
await field("User name").fill(user);
await button("Login").click();
await field("Password").fill(password);
await button("OK").click();
await page.getByText("Purchases").first().waitFor();
console.log("ready");
for await (const line of createInterface({ input: process.stdin })) {
  if (line) {
    await place(JSON.parse(line));
  } else {
    await page.goto("about:blank");
    await page.goto(`${site}/#erp`);
    await page.getByText("Purchases").first().waitFor();
  }
  console.log("ready");
}
await browser.close();
