import type { MCP_METHODS } from "../protocol/mcp.ts";
import type { McpServers } from "../tools/mcp/servers.ts";
import type { Handlers } from "./connection.ts";

async function done(work: void | Promise<void>): Promise<Record<string, never>> {
  await work;
  return {};
}

/** What the requests about MCP servers do. */
export function createMcpHandlers(mcp: McpServers): Pick<Handlers, keyof typeof MCP_METHODS> {
  return {
    "mcp/list": async ({ cwd }) => ({ servers: await mcp.list(cwd) }),
    "mcp/review": async ({ cwd, name }) => mcp.of(cwd).review(name),
    "mcp/confirm": async ({ cwd, name, fingerprint }) => done(mcp.of(cwd).confirm(name, fingerprint)),
    "mcp/restart": async ({ cwd, name }) => done(mcp.of(cwd).server(name).restart()),
    "mcp/signIn": async ({ cwd, name }) => done(mcp.of(cwd).server(name).signIn()),
    "mcp/signOut": async ({ cwd, name }) => done(mcp.of(cwd).server(name).signOut()),
  };
}
