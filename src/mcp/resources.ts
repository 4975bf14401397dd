import * as z from "zod";
import { toolArguments } from "../tools/arguments.ts";
import type { Tool } from "../tools/tool.ts";
import type { McpConnection } from "./connection.ts";
import { METHOD_NOT_FOUND } from "./faults.ts";
import { withoutBytes } from "./results.ts";
import type { McpServer } from "./server.ts";
import { type PermissionLookup, planRequest } from "./tools.ts";

/** A server with resources need not have both lists. */
function noneIfUnsupported(error: unknown): never[] {
  if ((error as { code?: unknown }).code === METHOD_NOT_FOUND) return [];
  throw error;
}

/** Two tools for the resources of all `servers`, under the names that models know from Codex. */
export function resourceTools(servers: readonly McpServer[], permissionFor: PermissionLookup): Tool[] {
  const byName = new Map(servers.map((server) => [server.definition.entry.name, server]));
  const names = [...byName.keys()].sort();
  const server = names.length === 1 ? z.enum(names).prefault(names[0] ?? "") : z.enum(names);

  function define<Input extends { server: string }>(
    { name, description, tool }: { name: string; description: string; tool: string },
    input: z.ZodType<Input>,
    send: (connection: McpConnection, input: Input, signal: AbortSignal) => Promise<unknown>,
  ): Tool<Input> {
    const inputSchema = z.toJSONSchema(input, { io: "input" });
    return {
      name,
      description,
      input,
      output: z.unknown(),
      outside: { server: "MCP resources", inputSchema },
      plan: async (given) =>
        planRequest(byName.get(given.server) as McpServer, permissionFor, {
          tool,
          input: given,
          claimsReadOnly: true,
          send: (connection, _report, signal) => send(connection, given, signal),
        }),
      format: withoutBytes,
    };
  }

  if (names.length === 0) return [];
  return [
    define(
      {
        name: "list_mcp_resources",
        description: "Gives {resources: {uri, name}[], resourceTemplates: {uriTemplate, name}[]} of an MCP server.",
        tool: "resources/list",
      },
      toolArguments({ server }),
      async (connection, _input, signal) => ({
        resources: await connection.listResources("resources", signal).catch(noneIfUnsupported),
        resourceTemplates: await connection.listResources("resourceTemplates", signal).catch(noneIfUnsupported),
      }),
    ),
    define(
      {
        name: "read_mcp_resource",
        description: "Gives {contents: {uri, mimeType?, text?, blob?}[]} of a resource. A blob is base64.",
        tool: "resources/read",
      },
      toolArguments({ server, uri: z.string() }),
      (connection, { uri }, signal) => connection.readResource(uri, signal),
    ),
  ];
}
