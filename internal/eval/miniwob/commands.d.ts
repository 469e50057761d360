// All that a solver may use: belay's commands. With no document and no js, it cannot read what a page hides.

type Belay = typeof import("belay");
type Box = import("belay").Box;

declare const snapshot: Belay["snapshot"],
  read: Belay["read"],
  extract: Belay["extract"],
  box: Belay["box"],
  wait: Belay["wait"];
declare const click: Belay["click"],
  fill: Belay["fill"],
  type: Belay["type"],
  select: Belay["select"],
  check: Belay["check"];
declare const press: Belay["press"],
  hover: Belay["hover"],
  drag: Belay["drag"],
  scroll: Belay["scroll"],
  mouse: Belay["mouse"];
