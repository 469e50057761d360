const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
const envelope = (method, params) => JSON.stringify({ jsonrpc: "2.0", id: Math.random(), method, params });
const post = (url, body) => fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body });
const rpc = (method, params = { ms: 60 }, url = "/rpc") => post(url, envelope(method, params)).then((r) => r.json());
const say = (text) => (document.querySelector("p").textContent = text);

/** Adds a button for each handler. */
function buttons(handlers) {
  for (const [textContent, onclick] of Object.entries(handlers)) {
    document.body.append(Object.assign(document.createElement("button"), { textContent, onclick }));
  }
}
