// Web components. Name: name. Country: country. Accept terms: terms. Notifications: notifications. Save: saved.
import "@shoelace-style/shoelace/dist/themes/light.css";
import "@shoelace-style/shoelace/dist/components/button/button.js";
import "@shoelace-style/shoelace/dist/components/checkbox/checkbox.js";
import "@shoelace-style/shoelace/dist/components/input/input.js";
import "@shoelace-style/shoelace/dist/components/option/option.js";
import "@shoelace-style/shoelace/dist/components/select/select.js";
import "@shoelace-style/shoelace/dist/components/switch/switch.js";
import { app, report } from "../page";

app.innerHTML = `
  <sl-input label="Name"></sl-input>
  <sl-select label="Country">
    <sl-option value="fr">France</sl-option><sl-option value="jp">Japan</sl-option><sl-option value="pe">Peru</sl-option>
  </sl-select>
  <sl-checkbox>Accept terms</sl-checkbox>
  <sl-switch>Notifications</sl-switch>
  <sl-button variant="primary">Save</sl-button>`;

let saved = 0;
const send = () => report({
  name: app.querySelector("sl-input")!.value,
  country: app.querySelector("sl-select")!.value,
  terms: app.querySelector("sl-checkbox")!.checked,
  notifications: app.querySelector("sl-switch")!.checked,
  saved,
});
app.addEventListener("sl-input", send);
app.addEventListener("sl-change", send);
const save = app.querySelector("sl-button")!;
save.addEventListener("click", () => { saved++; send(); });
void save.updateComplete.then(send);
