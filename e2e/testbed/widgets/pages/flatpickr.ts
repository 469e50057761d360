// Arrival (read-only, so by the calendar, which opens on March 2030): arrival. Departure (may be typed): departure.
import flatpickr from "flatpickr";
import "flatpickr/dist/flatpickr.css";
import { app, report } from "../page";

app.innerHTML = `<label>Arrival <input id="arrival"></label><label>Departure <input id="departure"></label>`;
const initial = { arrival: "2030-03-10", departure: "2030-03-20" };
for (const [key, defaultDate] of Object.entries(initial)) {
  flatpickr(`#${key}`, { defaultDate, allowInput: key === "departure", onChange: (_, date) => report({ [key]: date }) });
}
report(initial);
