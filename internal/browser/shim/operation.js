// What a request asks for, as far as timing needs to know. The gate reads requests for itself.

// A page may use these names for something of its own.
const { FormData, URLSearchParams } = window;

const MAX_COMPARED = 2000;
/** What differs between two copies of one request: its own id, a timestamp, a random number. */
const VOLATILE = /^\{("jsonrpc":"2.0",)?"id":[^,]*|"id":[^,{}]*\}$|\d{10,}|\b0\.\d{8,}/g;
/** The field that names an operation in JSON, XML or a form. */
const OPERATION_NAME = /(?:"(?:method|operationName|action)"\s*:\s*"|<methodName>|(?:^|&)action=)([^"<&]{1,100})/;
const POLL_WORD = /(^|[^a-z])(bus|(long.?)?poll(ing)?|heartbeat|keep.?alive|ping|cometd?)$/i;

/** A body as text, or undefined if it cannot be read without using it up. @param {unknown} body */
function textOf(body) {
  if (body === undefined || body === null) return "";
  if (typeof body === "string" || body instanceof URLSearchParams) return String(body).slice(0, MAX_COMPARED);
  if (body instanceof FormData)
    return [...body]
      .map(([name, value]) => `${name}=${value}`)
      .join("&")
      .slice(0, MAX_COMPARED);
  return undefined;
}

/**
 * kind is the same for requests that differ only in numbers and ids. identity is the same only for copies.
 * @param {string} method
 * @param {string} url
 * @param {unknown} body
 */
export function identify(method, url, body) {
  const text = textOf(body);
  const line = `${method} ${url.slice(0, MAX_COMPARED)} `;
  const name = text?.match(OPERATION_NAME)?.[1] ?? "";
  return {
    kind: name + " " + (line + (text ?? "")).replace(/[\w.-]+/g, (word) => (/\d/.test(word) ? "#" : word)),
    identity: text === undefined ? Symbol() : line.replace(VOLATILE, "") + text.replace(VOLATILE, ""),
  };
}

/**
 * Whether a request's path or operation ends in a usual word for a long poll or a heartbeat.
 * @param {string} url
 * @param {unknown} body
 */
export function isNamedAsPoll(url, body) {
  const path = url.slice(0, MAX_COMPARED).split("?")[0].replace(/\/$/, "");
  return POLL_WORD.test(path) || POLL_WORD.test(textOf(body)?.match(OPERATION_NAME)?.[1] ?? "");
}
