import * as z from "zod";
import { CellId, ItemId, RequestId } from "../ids.ts";
import { Access } from "./access.ts";
import { AgentRef } from "./agents.ts";
import { FileChange } from "./changes.ts";
import { UserQuestion } from "./user-question.ts";

/** The effect that a question is about. Paths are absolute, with symbolic links resolved. */
export const Action = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("command"),
    command: z.string(),
    cwd: z.string(),
    /** It runs with all of the user's rights. */
    unconfined: z.boolean(),
    /** The model's own words. */
    justification: z.string().optional(),
    /** The SHA-256 of its input, which `command` shows as a here-document, and may cut. */
    stdinHash: z.string().optional(),
  }),
  /** Text typed into the terminal of a running `command`. */
  z.object({ kind: z.literal("input"), text: z.string(), command: z.string(), unconfined: z.boolean() }),
  /** A sandbox grant that `command` needs. */
  z.object({ kind: z.literal("access"), access: Access, command: z.string() }),
  /** A call to a tool of an MCP server or of another extension. `input` is its argument, as JSON. */
  z.object({
    kind: z.literal("tool"),
    server: z.string(),
    tool: z.string(),
    input: z.string(),
    /** Changes when another program or URL takes the server's name. */
    identity: z.string().optional(),
  }),
  z.object({ kind: z.literal("read"), path: z.string() }),
  /** One edit, of any number of files. In a question it has its diffs, unless it would fail. */
  z.object({ kind: z.literal("write"), paths: z.array(z.string()), changes: z.array(FileChange).optional() }),
  /** Saving these files in the editor before a command runs. `decline` runs the command without saving them. */
  z.object({ kind: z.literal("save"), paths: z.array(z.string()) }),
  /** Keeping a protected name that appeared while a command ran. `preview` has its files as a diff. */
  z.object({ kind: z.literal("keep"), path: z.string(), preview: z.string() }),
  /** Confirming a hook that the file `source` lists. `command` says when it runs, and what. `decline` leaves it out. */
  z.object({ kind: z.literal("hook"), command: z.string(), source: z.string(), unconfined: z.boolean() }),
  /** Adding to a turn's budget. `amount` is in words, such as "$20.00". `decline` ends the turn, which can be resumed. */
  z.object({ kind: z.literal("spend"), amount: z.string() }),
  /** No effect, but a question that is answered in words. `accept` needs an `answer`, and `decline` skips it. */
  UserQuestion.extend({ kind: z.literal("question") }),
]);
export type Action = z.infer<typeof Action>;

/** The actions that tools plan, and that policy rules on. */
export type ToolAction = Exclude<Action, { kind: "save" | "keep" | "hook" | "spend" | "question" }>;

export const Approval = z.object({
  requestId: RequestId,
  cellId: CellId.nullable(),
  /** The calls that wait for the answer. Calls that a cell makes together, and that ask for one reason, share a question. */
  calls: z
    .array(
      z.object({
        itemId: ItemId,
        action: Action,
        /** The words of the rule that `acceptAlways` would write for this command. */
        prefix: z.array(z.string()).optional(),
        /** The child agent that made the call. The item is in its transcript, and `cellId` is the cell that started it. */
        agent: AgentRef.optional(),
      }),
    )
    .min(1),
  /** Why the gate asks. It may quote a rule or a command. */
  reason: z.string(),
  /** What `acceptAlways` would allow from now on, a phrase each. With none, that answer is not on offer. */
  always: z.array(z.string()),
  /** `acceptForCell` is on offer: it also allows the cell's other edits in the workspace, or its other calls to this tool. */
  coversCell: z.boolean().optional(),
  /** It shows text that is masked everywhere else, so it is not stored. A client should not store it either. */
  unmasked: z.boolean().optional(),
});
export type Approval = z.infer<typeof Approval>;

/** `acceptForSession` covers the same actions for the rest of the thread. `cancel` also stops the turn or the cell. */
export const Decision = z.enum(["accept", "acceptForCell", "acceptForSession", "acceptAlways", "decline", "cancel"]);
export type Decision = z.infer<typeof Decision>;

/** Guardian's answer to a question, in the person's place. Only `approved` lets the call run. */
export const Review = z.object({
  status: z.enum(["inProgress", "approved", "denied", "timedOut", "aborted", "overridden"]),
  riskLevel: z.enum(["low", "medium", "high", "critical"]).nullable(),
  rationale: z.string(),
});
export type Review = z.infer<typeof Review>;
