// What a proxy auto-config file may call. The daemon adds a call of findProxy to this source.

/** The addresses of the names that have been looked up, with null for one that has none. */
type Addresses = Record<string, string | null>;

interface Question {
  source: string;
  url: string;
  host: string;
  myAddress: string;
  addresses: Addresses;
}

/** The file's answer, or a name that must be looked up before it is asked again. */
type Answer = { proxies: string } | { resolve: string };

const weekdays = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];
const months = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];

function findProxy({ source, url, host, myAddress, addresses }: Question): Answer {
  let unknown: string | undefined;
  const dnsResolve = (name: string) => {
    if (isIPv4(name)) return name;
    if (Object.hasOwn(addresses, name)) return addresses[name];
    unknown ??= String(name);
    return null;
  };
  const functions = {
    dnsResolve,
    isResolvable: (name: string) => dnsResolve(name) !== null,
    isInNet(name: string, network: string, mask: string) {
      const address = dnsResolve(name);
      return address !== null && ((asNumber(address) ^ asNumber(network)) & asNumber(mask)) === 0;
    },
    myIpAddress: () => myAddress,
    isPlainHostName: (name: string) => !/[.:]/.test(name),
    dnsDomainIs: (name: string, domain: string) => name.endsWith(domain),
    localHostOrDomainIs: (name: string, whole: string) => name === whole || whole.startsWith(name + "."),
    dnsDomainLevels: (name: string) => name.split(".").length - 1,
    convert_addr: asNumber,
    shExpMatch: (text: string, pattern: string) =>
      new RegExp("^" + pattern.replace(/\./g, "\\.").replace(/\*/g, ".*").replace(/\?/g, ".") + "$").test(text),
    weekdayRange,
    dateRange,
    timeRange,
    alert() {},
  };
  Object.assign(globalThis, functions);
  const find = compile(source)();
  if (!find) throw new Error("it defines no function FindProxyForURL");
  try {
    const proxies = find(url, host);
    if (unknown === undefined) return { proxies: String(proxies ?? "DIRECT") };
  } catch (error) {
    if (unknown === undefined) throw error;
  }
  return { resolve: unknown };
}

/** Such files are older than strict mode, which a function that is made this way does without. */
function compile(source: string) {
  try {
    return new Function(source + "\n;return typeof FindProxyForURL === 'function' && FindProxyForURL");
  } catch (error) {
    const [, cause, line] = /(?:SyntaxError: )+(.*) at <eval>:(\d+)/.exec(String(error)) ?? [];
    throw cause ? new SyntaxError(`line ${Number(line) - 2}: ${cause}`) : error; // two lines are put before it
  }
}

function isIPv4(name: string) {
  return /^\d+\.\d+\.\d+\.\d+$/.test(name);
}

function asNumber(address: string) {
  return address.split(".").reduce((sum, part) => (sum << 8) | Number(part), 0);
}

type Bound = string | number;

/** Splits off a last argument "GMT", and gives a time whose UTC fields are those of the zone that is meant. */
function clock(given: Bound[]): [Date, Bound[]] {
  const now = new Date();
  if (given.at(-1) === "GMT") return [now, given.slice(0, -1)];
  return [new Date(now.getTime() - now.getTimezoneOffset() * 60_000), given];
}

/** A range whose end comes before its start goes round. */
function within(value: number, from: number, to: number) {
  return from <= to ? from <= value && value <= to : value >= from || value <= to;
}

function weekdayRange(...given: Bound[]) {
  const [now, [from, to = from]] = clock(given);
  return within(now.getUTCDay(), weekdays.indexOf(String(from)), weekdays.indexOf(String(to)));
}

function timeRange(...given: Bound[]) {
  const [now, bounds] = clock(given);
  const half = Math.ceil(bounds.length / 2);
  const join = (parts: Bound[]) => parts.reduce<number>((sum, part) => sum * 60 + Number(part), 0);
  const time = [now.getUTCHours(), now.getUTCMinutes(), now.getUTCSeconds()].slice(0, half);
  return within(join(time), join(bounds.slice(0, half)), join(bounds.slice(-half)));
}

function dateRange(...given: Bound[]) {
  const [now, bounds] = clock(given);
  const half = Math.ceil(bounds.length / 2);
  // A bound is a day, a month's name or a year, and counts for as much as in YYYYMMDD.
  const weight = (bound: Bound) => (months.includes(String(bound)) ? 100 : Number(bound) > 31 ? 10_000 : 1);
  const value = (bound: Bound) => (weight(bound) === 100 ? months.indexOf(String(bound)) : Number(bound));
  const join = (parts: Bound[]) => parts.reduce<number>((sum, part) => sum + weight(part) * value(part), 0);
  const today = { 1: now.getUTCDate(), 100: months[now.getUTCMonth()], 10_000: now.getUTCFullYear() };
  const from = bounds.slice(0, half);
  return within(join(from.map((bound) => today[weight(bound)])), join(from), join(bounds.slice(-half)));
}
