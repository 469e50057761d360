// What the console's server sends.

interface Fault {
  code: string;
  message: string;
  hint?: string;
}
interface Result<T = unknown> {
  status: string;
  error?: Fault;
  text?: string;
  value: T;
  run?: string;
  state?: string;
  approval?: { id: string };
  writes?: Exchange[];
  file?: { name?: string; data?: string; path?: string };
  verdict?: Verdict;
}
interface Verdict {
  standing: string;
  tone: string;
  decision?: string;
  title: string;
  details?: string[];
  writes?: string[];
  receipt?: Record<string, string>;
  other_run?: string;
  final: boolean;
}
interface Call {
  op: string;
  args?: Record<string, unknown>;
  tenant?: string;
  session?: string;
  shown?: string;
}
interface Field {
  name: string;
  value: string;
}
interface Shown {
  label: string;
  value?: string;
  columns?: string[];
  rows?: string[][];
}
interface Covered {
  step: string;
  request: string;
  checks?: string[];
}
interface Approval {
  show?: Shown[];
  step?: string;
  covers?: Covered[];
  operations?: string[];
  as_read?: string[];
  id: string;
  state: string;
  kind: string;
  summary: string;
  method?: string;
  url?: string;
  reason?: string;
  expires: string;
  fields?: Field[];
  page_url?: string;
  page_fields?: Field[];
  differences?: string[];
  warnings?: string[];
  session: string;
  tenant: string;
  run?: string;
  task?: string;
}
interface Card extends Approval {
  site: string;
  account?: string;
  goal?: string;
  control?: string;
  picture: boolean;
  open: boolean;
  handoff: boolean;
  object?: string;
  amount?: string;
  recipient?: string;
  shown: string;
}
interface Alert {
  id: string;
  kind: string;
  tenant: string;
  session: string;
  trace: string;
  subject?: string;
  task?: string;
  key?: string;
  message: string;
  times: number;
  resolved_by?: string;
  updated: string;
}
interface Freeze {
  tenant?: string;
  session?: string;
  site?: string;
  reason?: string;
  by: string;
  liftable: boolean;
}
interface Session {
  tenant: string;
  name: string;
  run?: string;
  account?: string;
  tabs: string[];
}
interface Identity {
  name?: string;
  role: string;
  tenant?: string;
  remote: boolean;
}
interface Overview {
  you: Identity;
  cards: Card[];
  alerts: Alert[];
  freezes: Freeze[];
  sessions: Session[];
}
interface LiveScreen {
  tab: number;
  tabs: { id: number; url: string }[];
  dialog?: string;
  handoff?: string;
}
interface LiveMessage {
  screen?: LiveScreen;
  ended?: boolean;
  frame?: { jpeg: string; width: number; height: number };
}
interface Choice {
  index: number;
  label: string;
  group?: string;
  selected: boolean;
  disabled: boolean;
}
interface Gesture {
  kind: string;
  index?: number;
  x?: number;
  y?: number;
  dx?: number;
  dy?: number;
  button?: string;
  count?: number;
  text?: string;
}
interface RunLine {
  id: string;
  tenant: string;
  task: string;
  key: string;
  site: string;
  state: string;
  updated: string;
  rehearsal?: boolean;
  receipted?: boolean;
}
interface Run extends RunLine {
  reason?: string;
  inputs?: Record<string, unknown>;
  receipt?: Record<string, string>;
  finding?: string;
  page?: string;
}
interface Exchange {
  method: string;
  url: string;
  status?: number;
  outcome?: string;
}
interface Artefact {
  kind: string;
  sha256: string;
  of?: string;
}
interface Step {
  seq: number;
  time: string;
  ms?: number;
  verb: string;
  args?: Field[];
  why?: string;
  url_before?: string;
  url_after?: string;
  locator?: string;
  resolved?: string;
  element?: string;
  seen?: string;
  risk?: string;
  approval?: string;
  approver?: string;
  decisions?: { subject: string; verdict: string; reason?: string; cleared_by?: string }[];
  network?: Exchange[];
  more_requests?: number;
  artefacts?: Artefact[];
  status: string;
  error?: Fault;
  receipt?: Record<string, string>;
}
interface LedgerLine {
  id: string;
  target: string;
  state: string;
  status?: number;
  approval?: string;
  story: string;
  detail?: string;
  time: string;
}
interface Occupant {
  open: boolean;
  run?: string;
  task?: string;
  key?: string;
  accounts?: string[];
  others?: string[];
}
interface TracePage {
  session: string;
  run?: Run;
  verdict: Verdict;
  writes: LedgerLine[];
  alerts: Alert[];
  steps: Step[];
  length: number;
  damage?: Fault;
  occupant: Occupant;
  shown: string;
}
interface BatchRow {
  row: number;
  key?: string;
  state: string;
  earlier?: boolean;
  in_doubt?: boolean;
  run?: string;
  approval?: string;
  receipt?: Record<string, string>;
  reason?: string;
}
interface Batch {
  id: string;
  tenant: string;
  task: string;
  counts: Record<string, number>;
  ended: boolean;
  version: number;
  paused?: string;
  doubt?: string;
  submitted_by?: string;
  approved_by?: string;
  created: string;
  rows?: BatchRow[];
  more: boolean;
}
interface Imported {
  tenant: string;
  name: string;
  head: string;
  steps: Step[];
  files: Record<string, string>;
  compared: { whole: boolean; finding: string; detail: string };
}
interface Download {
  id: string;
  name: string;
  size: number;
  type: string;
  origin?: string;
  verdict: string;
  reason?: Fault;
  tenant: string;
  session?: string;
  run?: string;
  at: string;
}
interface Helper {
  name: string;
  proof: string;
  kind?: string;
  about?: string;
  sites?: string[];
  error?: string;
}
interface HelperUse {
  verb: string;
  trace: string;
  status: string;
  message?: string;
  time: string;
  checks?: { claim: string; pass: boolean; detail: string }[];
}
interface Inspected {
  source: string;
  proof?: HelperUse;
  uses: HelperUse[];
}

/** Carries out a call, and shows its result beside the control. */
type Act = (call: Call) => Promise<Result>;
type Child = Node | string | number | false | null | undefined | Child[];
/** What a screen is given. signal ends when it is left, and follow calls back with each overview until then. */
interface Visit {
  root: HTMLElement;
  path: string[];
  query: URLSearchParams;
  signal: AbortSignal;
  follow(listener: (now: Overview) => void): void;
}
