// What every solver shares: the snapshot as an agent reads it, and the list of solvers.

/** One line of a snapshot. */
interface Line {
  role: string;
  name: string;
  ref: string;
  near: string;
  value: string;
  depth: number;
  text: string;
}

const solvers = new Map<string, (utterance: string) => void>();

/** The adapter reads these calls to learn which kinds have a solver, so each starts a line. */
function solves(_widget: string, kinds: string, solver: (utterance: string) => void) {
  for (const kind of kinds.split(" ")) solvers.set(kind, solver);
}

function solve(kind: string, utterance: string) {
  solvers.get(kind)(utterance);
}

function look(role?: string): Line[] {
  const quoted = '("(?:[^"\\\\]|\\\\.)*")';
  const shape = new RegExp(`^( *)(\\w+)(?: ${quoted})?(?: (@e\\d+))?(?: near ${quoted})?(?: = ${quoted})?`);
  const lines = snapshot({ all: true })
    .split("\n")
    .slice(1)
    .flatMap((text) => {
      const [, indent, role, name = '""', ref, near = '""', value = '""'] = shape.exec(text) ?? [];
      return role
        ? [
            {
              role,
              name: JSON.parse(name),
              ref,
              near: JSON.parse(near),
              value: JSON.parse(value),
              depth: indent.length / 2,
              text,
            },
          ]
        : [];
    });
  return lines.filter((line) => !role || line.role === role);
}

/** The first line with this role and name, or that is known by this hint. */
function named(role: string, name: string, lines = look()): Line | undefined {
  return lines.find((line) => line.role === role && (line.name || line.near) === name);
}

/** The groups of a pattern that the text must have. */
function parts(text: string, pattern: RegExp): string[] {
  const found = pattern.exec(text);
  if (!found) throw new Error(`${pattern} is not in: ${text}`);
  return found.slice(1);
}

const quotes = (text: string) => [...text.matchAll(/"(.*?)"/g)].map((found) => found[1]);
/** The index that "3rd" stands for. */
const ordinal = (text: string) => Number(parts(text, /(\d+)(?:st|nd|rd|th)/)[0]) - 1;
const middle = ({ x, y, width, height }: Box) => ({ x: x + width / 2, y: y + height / 2 });
const button = (name: string) => click({ role: "button", name });
const submit = () => button("Submit");

function answer(text: string | number) {
  fill(look("textbox").at(-1).ref, text);
  submit();
}
