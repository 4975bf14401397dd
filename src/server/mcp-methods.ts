import type { McpServers } from "../mcp/servers.ts";
import type { MCP_METHODS } from "../protocol/app/mcp.ts";
import type { Handlers } from "./connection.ts";

/** What the requests about MCP servers do. */
export function createMcpHandlers(mcp: McpServers): Pick<Handlers, keyof typeof MCP_METHODS> {
  return {
    "mcp/list": async ({ cwd }) => ({ servers: await mcp.list(cwd) }),
    "mcp/review": ({ cwd, name }) => mcp.of(cwd).review(name),
    "mcp/confirm": ({ cwd, name, fingerprint }) => mcp.of(cwd).confirm(name, fingerprint),
    "mcp/restart": ({ cwd, name }) => mcp.of(cwd).server(name).restart(),
    "mcp/signIn": ({ cwd, name }) => mcp.of(cwd).server(name).signIn(),
    "mcp/signOut": ({ cwd, name }) => mcp.of(cwd).server(name).signOut(),
  };
}
