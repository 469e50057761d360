// Dragging, and drawings. Places come from box, which stands in for looking at a screenshot.

const item = (name: string) => ({ role: "listitem", name, exact: true });

/** Drags an item of a sortable list just past the middle of the one whose place it takes. */
function reorder(names: string[], from: number, to: number) {
  if (from !== to) drag(item(names[from]), item(names[to]), { to: to > from ? "50%,80%" : "50%,20%" });
}

solves("drag", "drag-items", (utterance) => {
  const names = look("listitem").map((line) => line.name);
  const [name, where] = parts(utterance, /Drag (\S+) (.*)/);
  const from = names.indexOf(name);
  const to = /top/.test(where)
    ? 0
    : /bottom/.test(where)
      ? names.length - 1
      : /up/.test(where)
        ? from - 1
        : /down/.test(where)
          ? from + 1
          : ordinal(where);
  reorder(names, from, to);
});

solves("drag", "drag-sort-numbers", () => {
  const names = () => look("listitem").map((line) => line.name);
  names()
    .sort((a, b) => +a - +b)
    .forEach((name, to) => reorder(names(), names().indexOf(name, to), to));
  submit();
});

solves("drag", "drag-box", () => {
  drag({ text: "s", exact: true }, { text: "L", exact: true });
  submit();
});

solves("drag", "drag-circle drag-single-shape", (utterance) => {
  const { x, y } = middle(box(look("clickable")[0].ref));
  const way = (less: string, more: string) => (utterance.includes(less) ? -20 : utterance.includes(more) ? 20 : 0);
  mouse.move(x, y);
  mouse.down();
  mouse.move(x + way("left", "right"), y + way("up", "down"), { steps: 4 });
  mouse.up();
  submit();
});

solves("drag", "highlight-text", () => {
  const paragraph = { text: look("text").at(-1).name };
  drag(paragraph, paragraph, { at: "0,3", to: "100%,95%" });
  submit();
});

solves("drag", "resize-textarea", (utterance) => {
  const { x, y, width, height } = box("textbox");
  const by = utterance.includes("larger") ? 20 : -20,
    wide = utterance.includes("width");
  mouse.move(x + width - 4, y + height - 4);
  mouse.down();
  mouse.move(x + width - 4 + (wide ? by : 0), y + height - 4 + (wide ? 0 : by), { steps: 4 });
  mouse.up();
  submit();
});

solves("svg", "ascending-numbers", () => {
  // The first click hides the numbers, so their places are taken before it.
  const numbers = look()
    .map((line) => line.name)
    .filter((name) => /^\d$/.test(name))
    .sort();
  for (const { x, y } of numbers.map((text) => middle(box({ text, exact: true })))) mouse.click(x, y);
});

solves("svg", "grid-coordinate", (utterance) => {
  const [column, row] = parts(utterance, /\((-?\d),(-?\d)\)/).map(Number);
  const dots = look("clickable").map(({ ref }) => ({ ref, ...middle(box(ref)) }));
  const lines = (axis: "x" | "y") => [...new Set(dots.map((dot) => dot[axis]))].sort((a, b) => a - b);
  click(dots.find((dot) => dot.x === lines("x")[2 + column] && dot.y === lines("y")[2 - row]).ref);
});

solves("svg", "identify-shape", () => {
  const [figure] = look("clickable");
  button(
    /\d/.test(figure.name)
      ? "Number"
      : figure.name
        ? "Letter"
        : /rect/.test(figure.near)
          ? "Rectangle"
          : /circle/.test(figure.near)
            ? "Circle"
            : "Triangle",
  );
});
