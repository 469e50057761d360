// Unmasked values. Phone, shown as (555) 010-0199: phone. Amount, shown as 1,234.5: amount.
import IMask from "imask";
import { app, report } from "../page";

app.innerHTML = `<label>Phone <input id="phone"></label><label>Amount <input id="amount"></label>`;
const phone = IMask(document.getElementById("phone")!, { mask: "(000) 000-0000" });
const amount = IMask(document.getElementById("amount")!, { mask: Number, thousandsSeparator: ",", radix: ".", scale: 2 });
const send = () => report({ phone: phone.unmaskedValue, amount: amount.unmaskedValue });
phone.on("accept", send);
amount.on("accept", send);
send();
