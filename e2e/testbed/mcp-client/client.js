// Calls an MCP server with the official TypeScript client: a call on each line
// of standard input, and its result on a line of standard output. The first line out is the tool list.
//
//   node client.js stdio COMMAND ARGUMENT...
//   node client.js http URL TOKEN
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [kind, server, ...rest] = process.argv.slice(2);
const transport = kind === "stdio"
  ? new StdioClientTransport({ command: server, args: rest, env: /** @type {Record<string, string>} */ (process.env) })
  : new StreamableHTTPClientTransport(new URL(server), { requestInit: { headers: { Authorization: `Bearer ${rest[0]}` } } });
const client = new Client({ name: "belay-test", version: "1" });
await client.connect(transport);
console.log(JSON.stringify(await client.listTools()));
for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await client.callTool(JSON.parse(line), undefined, { onprogress() {}, resetTimeoutOnProgress: true })));
}
if (transport instanceof StreamableHTTPClientTransport) await transport.terminateSession();
await client.close();
