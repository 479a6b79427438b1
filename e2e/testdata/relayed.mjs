// A stdio MCP server with one tool, which answers with the _meta and the environment that it was given.
import { createInterface } from "node:readline";

const answers = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "relayed", version: "1" } }),
  "tools/list": () => ({ tools: [{ name: "context", inputSchema: { type: "object", properties: {} } }] }),
  "tools/call": ({ _meta }) => ({ content: [{ type: "text", text: JSON.stringify({ meta: _meta, env: process.env }) }] }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: answers[method]?.(params) ?? {} }));
}
