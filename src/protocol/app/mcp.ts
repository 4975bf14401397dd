import * as z from "zod";

export const McpServerStatus = z.object({
  name: z.string(),
  /** The file that configures it. */
  source: z.string(),
  /** The workspace folder whose file that is, or null for the user's own. */
  folder: z.string().nullable(),
  state: z.enum(["unconfirmed", "starting", "needsSignIn", "ready", "failed", "disabled"]),
  toolCount: z.int(),
  /** The cause and the remedy, unless it is ready. */
  detail: z.string().nullable(),
});
export type McpServerStatus = z.infer<typeof McpServerStatus>;

const Server = z.object({ cwd: z.string(), name: z.string() });
const Done = z.object({});

export const MCP_METHODS = {
  /** The servers that a thread in `cwd` has. Starts those that may start, and does not wait for them. */
  "mcp/list": { params: z.object({ cwd: z.string() }), result: z.object({ servers: z.array(McpServerStatus) }) },
  /** What an entry would start, for the person to read. */
  "mcp/review": { params: Server, result: z.object({ fingerprint: z.string(), text: z.string() }) },
  /** Lets the entry that was reviewed start, unless it has changed since. Null withdraws the confirmation. */
  "mcp/confirm": { params: Server.extend({ fingerprint: z.string().nullable() }), result: Done },
  "mcp/restart": { params: Server, result: Done },
  /** Asks for missing inputs, opens the browser if need be, and answers when the server has been tried again. */
  "mcp/signIn": { params: Server, result: Done },
  /** Forgets the server's tokens and inputs. */
  "mcp/signOut": { params: Server, result: Done },
};
