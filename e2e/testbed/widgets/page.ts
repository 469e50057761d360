export const app = document.getElementById("app")!;

let state = {};
let at = 0;

/** Tells the test's server of a change in the application's state. A GET, so that it is no write. */
export function report(change: object): void {
  state = { ...state, ...change, ready: true };
  at = Math.max(at + 0.01, performance.timeOrigin + performance.now());
  const query = new URLSearchParams({ at: String(at), state: JSON.stringify(state) });
  void fetch(`/report${location.pathname}?${query}`);
}
