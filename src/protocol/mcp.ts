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

export const MCP_METHODS = {
  /** The servers that a thread in `cwd` has. Starts those that may start, and does not wait for them. */
  "mcp/list": { params: z.object({ cwd: z.string() }), result: z.object({ servers: z.array(McpServerStatus) }) },
};
