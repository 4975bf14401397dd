import * as z from "zod";

export const McpServerStatus = z.object({
  name: z.string(),
  /** The file that configures it. */
  source: z.string(),
  /** The workspace folder whose file that is, or null for the user's own. */
  folder: z.string().nullable(),
  /** The other product whose file that is. */
  product: z.string().nullable(),
  /** Where it runs, if it runs the workspace's code. */
  sandbox: z.enum(["inside", "outside"]).nullable(),
  state: z.enum(["unconfirmed", "starting", "needsSignIn", "ready", "failed", "declined", "disabled"]),
  toolCount: z.int(),
  promptCount: z.int(),
  /** The cause and the remedy, unless it is ready. */
  detail: z.string().nullable(),
});
export type McpServerStatus = z.infer<typeof McpServerStatus>;

/** `start` runs it in the sandbox if it belongs there, and `unconfined` lets it out. */
export const McpAnswer = z.enum(["start", "unconfined", "decline"]);
export type McpAnswer = z.infer<typeof McpAnswer>;

const McpReview = z.object({
  fingerprint: z.string(),
  title: z.string(),
  text: z.string(),
  choices: z.array(z.object({ answer: McpAnswer, label: z.string() })),
});
export type McpReview = z.infer<typeof McpReview>;

const Folder = z.object({ cwd: z.string() });
const Server = Folder.extend({ name: z.string() });
const Done = z.object({});

export const MCP_METHODS = {
  /** The servers that a thread in `cwd` has. Starts those that may start, and does not wait for them. */
  "mcp/list": { params: Folder, result: z.object({ servers: z.array(McpServerStatus) }) },
  /** What an entry would start, for the person to read. */
  "mcp/review": { params: Server, result: McpReview },
  /** Answers a review, unless the entry has changed since. Null withdraws every answer about the server. */
  "mcp/confirm": {
    params: Server.extend({ fingerprint: z.string().nullable(), answer: McpAnswer.optional() }),
    result: Done,
  },
  /** The server's status, once any start that is under way has ended. */
  "mcp/wait": { params: Server, result: McpServerStatus },
  "mcp/restart": { params: Server, result: Done },
  /** Asks for missing inputs, opens the browser if need be, and answers when the server has been tried again. */
  "mcp/signIn": { params: Server, result: Done },
  /** Forgets the server's tokens and inputs. */
  "mcp/signOut": { params: Server, result: Done },
};
