// Lists and calls tools with the official TypeScript SDK: client.cjs URL [BEARER_TOKEN].
// Without a token it follows the server's OAuth challenge, as the client "agent".
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { ClientCredentialsProvider } = require("@modelcontextprotocol/sdk/client/auth-extensions.js");
const { SSEClientTransport } = require("@modelcontextprotocol/sdk/client/sse.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

async function main(url, token) {
  const options = token
    ? { requestInit: { headers: { Authorization: `Bearer ${token}` } } }
    : { authProvider: new ClientCredentialsProvider({ clientId: "agent", clientSecret: "secret", scope: "mcp" }) };
  const Transport = url.endsWith("/sse") ? SSEClientTransport : StreamableHTTPClientTransport;
  const client = new Client({ name: "e2e", version: "1" });
  await client.connect(new Transport(new URL(url), options));
  const { tools } = await client.listTools();
  // The SDK checks this reply against the tool's output schema.
  const reply = await client.callTool({ name: "validate_node", arguments: { nodeType: "nodes-base.noOp", config: {} } });
  console.log(JSON.stringify({ tools: tools.map((tool) => tool.name), reply: reply.structuredContent }));
  await client.close();
}

main(...process.argv.slice(2));
