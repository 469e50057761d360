// An OpenID Connect provider, which asks for a password and then a one-time code in six boxes, and an
// application that signs in through it in a popup and keeps its token in session storage.

import { createHmac, randomBytes } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

/** @typedef {import("node:http").IncomingMessage} Request @typedef {import("node:http").ServerResponse} Response */

const { ISSUER = "", APP = "", USER = "", PASSWORD = "", SEED = "" } = process.env;
/** @type {{passwords: number, signIns: number, notes: string[], tokens: string[]}} */
const state = { passwords: 0, signIns: 0, notes: [], tokens: [] };
let expireAfter = 0; // the number of notes at which every token and session ends

const provider = new Provider(ISSUER, {
  clients: [{ client_id: "notes", token_endpoint_auth_method: "none", redirect_uris: [APP + "/callback"] }],
  clientBasedCORS: (_context, origin) => origin === APP,
  cookies: { keys: [randomBytes(16).toString("hex")] },
  features: { devInteractions: { enabled: false } },
  findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
});
provider.on("access_token.saved", (token) => state.tokens.push(token.jti));

/** @param {Response} response @param {string} body */
function page(response, body) {
  response.writeHead(200, { "Content-Type": "text/html", "Cache-Control": "no-store" });
  response.end(`<!doctype html><link rel=icon href="data:,">${body}`);
}

/** The codes of RFC 6238 for now and the step before. */
function codes() {
  return [0, 1].map((back) => {
    const counter = Buffer.alloc(8);
    counter.writeUInt32BE(Math.floor(Date.now() / 30_000) - back, 4);
    const mac = createHmac("sha1", SEED).update(counter).digest();
    return String((mac.readUInt32BE(mac[19] & 15) & 0x7fffffff) % 1e6).padStart(6, "0");
  });
}

const passwordForm = `<form method=post><label>User <input name=user></label>
<label>Password <input type=password name=password></label><button>Next</button></form>`;
const codeForm = `<form method=post><fieldset><legend>One-time code</legend>
${[1, 2, 3, 4, 5, 6].map((n) => `<input name=digit maxlength=1 size=1 inputmode=numeric aria-label="Digit ${n}">`).join("")}
</fieldset><button>Verify</button></form>
<script>addEventListener("input", ({ target }) => target.value && target.nextElementSibling?.focus())</script>`;
const pastPassword = new Set();

/** @param {Request} request @param {Response} response */
async function interact(request, response) {
  const { uid } = await provider.interactionDetails(request, response);
  const form = new URLSearchParams(await text(request));
  if (form.has("password")) state.passwords++;
  if (form.get("user") === USER && form.get("password") === PASSWORD) pastPassword.add(uid);
  if (!pastPassword.has(uid)) return page(response, passwordForm);
  if (!codes().includes(form.getAll("digit").join(""))) return page(response, codeForm);
  const grant = new provider.Grant({ accountId: USER, clientId: "notes" });
  grant.addOIDCScope("openid");
  state.signIns++;
  const result = { login: { accountId: USER }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}

const application = `<main></main><script type=module>
const main = document.querySelector("main"), verifier = crypto.randomUUID() + crypto.randomUUID();
const client = { client_id: "notes", redirect_uri: origin + "/callback" };
const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(verifier));
const challenge = btoa(String.fromCharCode(...new Uint8Array(digest))).replace(/=/g, "").replace(/\\+/g, "-").replace(/\\//g, "_");
async function draw(init) {
  const reply = await fetch("/notes", { ...init, headers: { Authorization: "Bearer " + sessionStorage.access } });
  if (!reply.ok) {
    main.innerHTML = "<button>Sign in</button>";
    main.firstChild.onclick = () => open("${ISSUER}/auth?" + new URLSearchParams({ ...client, response_type: "code",
      scope: "openid", prompt: "login", code_challenge: challenge, code_challenge_method: "S256" }), "", "popup");
    return;
  }
  const sought = new URLSearchParams(location.search).get("note");
  const notes = (await reply.json()).filter((note) => !sought || note === sought);
  main.innerHTML = "<button>Sign out</button><label>Note <input></label><button id=add>Add</button><ul></ul>";
  if (!notes.length) main.append("No notes");
  for (const note of notes) main.querySelector("ul").appendChild(document.createElement("li")).append("Noted " + note + ".");
  add.onclick = () => draw({ method: "POST", body: main.querySelector("input").value });
}
onmessage = async ({ data, origin: from }) => {
  if (from !== origin) return;
  const body = new URLSearchParams({ ...client, grant_type: "authorization_code", code: data, code_verifier: verifier });
  sessionStorage.access = (await (await fetch("${ISSUER}/token", { method: "POST", body })).json()).access_token;
  draw();
};
draw();
</script>`;
const callback = `<script>opener.postMessage(new URLSearchParams(location.search).get("code"), origin); close()</script>`;

/** @param {Request} request @param {Response} response */
async function notes(request, response) {
  const token = await provider.AccessToken.find(request.headers.authorization?.slice("Bearer ".length) ?? "");
  if (!token) return response.writeHead(401).end();
  if (request.method === "POST" && state.notes.push(await text(request)) === expireAfter) {
    for (const id of state.tokens) await (await provider.AccessToken.find(id))?.destroy();
  }
  return response.writeHead(200, { "Content-Type": "application/json" }).end(JSON.stringify(state.notes));
}

/** @param {string} origin @param {(request: Request, response: Response, url: URL) => unknown} serve */
function listen(origin, serve) {
  const server = createServer((request, response) => serve(request, response, new URL(request.url ?? "", origin)));
  return new Promise((resolve) => server.listen(Number(new URL(origin).port), "127.0.0.1", () => resolve(server)));
}

const protocol = provider.callback();
await listen(ISSUER, (request, response, { pathname }) =>
  pathname.startsWith("/interaction/") ? interact(request, response) : protocol(request, response),
);
await listen(APP, (request, response, { pathname, searchParams }) => {
  if (pathname === "/notes") return notes(request, response);
  if (pathname !== "/state") return page(response, pathname === "/callback" ? callback : application);
  expireAfter = Number(searchParams.get("expireAfter") ?? expireAfter);
  return response.end(JSON.stringify(state));
});
