// What a page's selects call their values, for rules that know an id by its name.

import { queryDeep, squash } from "./tree.js";

const MAX_OPTIONS = 20000;

export function namedSelects() {
  let room = MAX_OPTIONS;
  const selects = /** @type {HTMLSelectElement[]} */ (queryDeep(document, "select[name]"));
  return selects.map((select) => {
    const options = [...select.options].filter((option) => option.value && room-- > 0);
    return { name: select.name, options: options.map(({ value, label }) => ({ value, label: squash(label) })) };
  });
}
