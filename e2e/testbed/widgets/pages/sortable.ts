// Steps (Plan, Build, Test, Ship), by the browser's drag and drop: steps.
// Colours (Red, Green, Blue), by pointer events alone: colours.
import Sortable from "sortablejs";
import { app, report } from "../page";

function list(label: string, items: string[], forceFallback: boolean) {
  const rows = items.map((item) => `<li data-id="${item}" style="padding: 10px; border: 1px solid gray">${item}</li>`);
  app.insertAdjacentHTML("beforeend", `<ul aria-label="${label}" style="padding: 0; list-style: none">${rows.join("")}</ul>`);
  const send = () => report({ [label.toLowerCase()]: sortable.toArray() });
  const sortable: Sortable = Sortable.create(app.lastElementChild as HTMLElement, { forceFallback, onEnd: send });
  send();
}

list("Steps", ["Plan", "Build", "Test", "Ship"], false);
list("Colours", ["Red", "Green", "Blue"], true);
