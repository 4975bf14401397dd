import * as z from "zod";
import { Failure } from "../../base/errors.ts";
import { Content, UserContent } from "../content.ts";
import { CellId, ItemId, ThreadId } from "../ids.ts";
import { AgentRow } from "./agents.ts";
import { Review } from "./approvals.ts";
import { CommandChanges, FileChange } from "./changes.ts";

const UserMessage = z.object({
  type: z.literal("userMessage"),
  id: ItemId,
  content: z.array(UserContent),
  /**
   * For a message sent during a turn. `applied`: the model has been given it. `returned`: the turn ended first. One that
   * other items passed while it was queued gets a second `item/started`, which moves it to the thread's end.
   */
  steering: z.enum(["queued", "applied", "returned"]).optional(),
});

const AgentMessage = z.object({ type: z.literal("agentMessage"), id: ItemId, text: z.string() });

const Reasoning = z.object({
  type: z.literal("reasoning"),
  id: ItemId,
  summary: z.array(z.string()),
  content: z.array(z.string()),
});

/** Something that the owner has to tell the person, in its place in the thread. */
const Notice = z.object({
  type: z.literal("notice"),
  id: ItemId,
  level: z.enum(["info", "warning", "error"]),
  text: z.string(),
  /** What a client can offer to do about it. */
  remedy: z.enum(["setUpSandbox", "undoEdit", "continueTurn"]).optional(),
  /** For `undoEdit`: the edit. */
  itemId: ItemId.optional(),
  /** The generation that starts here, where the notice tells how the one before it ended. */
  generation: z.int().optional(),
  /** It explains a wait, so a live view shows `why` only until the turn goes on. At `retryAtMs` a request is sent again. */
  wait: z.object({ why: z.string(), retryAtMs: z.number().optional() }).optional(),
  /** It tells of a state that the host was in. A live view has the present one. */
  aboutHost: z.literal(true).optional(),
  /** The turn is a retry, so it begins with this in place of a message. */
  opensTurn: z.literal(true).optional(),
  /** The conversation was rewound to here, and this thread has all of it as it was. */
  branch: ThreadId.optional(),
});

/** From here on, the model has `summary` in place of the earlier messages. */
const ContextCompaction = z.object({
  type: z.literal("contextCompaction"),
  id: ItemId,
  status: z.enum(["inProgress", "completed", "failed"]),
  summary: z.string(),
  tokensBefore: z.int(),
  tokensAfter: z.int().nullable(),
});

/** A result that was too long for the model, which got its start and end. `output/read` gives either form. */
export const Cut = z.object({ outputId: z.int(), totalTokens: z.int(), givenTokens: z.int() });
export type Cut = z.infer<typeof Cut>;

export const CellItem = z.object({
  type: z.literal("cell"),
  id: ItemId,
  cellId: CellId,
  generation: z.int(),
  /** `client`: another product's agent, through MCP or the editor's chat. */
  author: z.enum(["model", "user", "client"]),
  source: z.string(),
  /** `lost`: its session ended under it. */
  status: z.enum(["inProgress", "completed", "failed", "terminated", "lost"]),
  /** The start and end of a long output. */
  output: z.array(Content),
  error: z.string().nullable(),
  startedAtMs: z.number(),
  durationMs: z.number().nullable(),
  cuts: z.array(Cut).optional(),
  /** The model has stopped waiting for it, and it runs on. */
  handedBack: z.literal(true).optional(),
});
export type CellItem = z.infer<typeof CellItem>;

/** What is said of a cell that the thread's own model did not write. */
export const RUN_BY = { user: "run by you", client: "run by another agent" };

/** What every tool call records, whoever made it. */
const call = {
  id: ItemId,
  /** The cell that made the call, or null for a call that the model made directly. */
  cellId: CellId.nullable(),
  /** A command that ran to its end is `completed` only with exit code 0. */
  status: z.enum(["inProgress", "completed", "failed", "declined"]),
  /** Codes that a view shows apart: `denied`, `cancelled` and `outcome_unknown`. */
  error: Failure.nullable(),
  /** When the call was made. Once it is allowed, this becomes the time when it began to run. */
  startedAtMs: z.number(),
  durationMs: z.number().nullable(),
  /** Set once the call runs: the rule, setting or answer that allowed it. */
  allowedBecause: z.string().optional(),
  review: Review.optional(),
  cuts: z.array(Cut).optional(),
};

export const CommandItem = z.object({
  type: z.literal("commandExecution"),
  ...call,
  command: z.string(),
  cwd: z.string(),
  /** The end of a long output. */
  aggregatedOutput: z.string(),
  exitCode: z.int().nullable(),
  /** Set once the command runs: whether it has no sandbox. */
  unconfined: z.boolean().optional(),
  /** Set while the command waits for the workspace's files to be copied for undo. */
  progress: z.string().optional(),
  changed: CommandChanges.optional(),
});
export type CommandItem = z.infer<typeof CommandItem>;

export const ToolCallItem = z.object({
  type: z.literal("toolCall"),
  ...call,
  tool: z.string(),
  /** What it acted on, in a line: a path, a glob or a pattern. */
  subject: z.string(),
  /** The call changes nothing, so repeating it is harmless. */
  readOnly: z.boolean(),
  /** The MCP server or extension that has the tool. */
  server: z.string().optional(),
  /** The tool's latest progress message. */
  progress: z.string().optional(),
  /** For a call to `ask_user`: what the person said. */
  answer: z.string().optional(),
  /** For a call to `agent`. */
  agent: AgentRow.optional(),
});
export type ToolCallItem = z.infer<typeof ToolCallItem>;

export const FileChangeItem = ToolCallItem.omit({
  readOnly: true,
  server: true,
  progress: true,
  answer: true,
  agent: true,
}).extend({
  type: z.literal("fileChange"),
  /** Empty until the edit asks or has run. */
  changes: z.array(FileChange),
});
export type FileChangeItem = z.infer<typeof FileChangeItem>;

export type CallItem = CommandItem | ToolCallItem | FileChangeItem;

const ImageView = z.object({ type: z.literal("imageView"), id: ItemId, cellId: CellId.nullable(), path: z.string() });

export const Item = z.discriminatedUnion("type", [
  UserMessage,
  AgentMessage,
  Reasoning,
  Notice,
  ContextCompaction,
  CellItem,
  CommandItem,
  ToolCallItem,
  FileChangeItem,
  ImageView,
]);
export type Item = z.infer<typeof Item>;

export function isCall(item: Item): item is CallItem {
  return item.type === "commandExecution" || item.type === "toolCall" || item.type === "fileChange";
}

export function changesSomething(call: CallItem): boolean {
  return call.type !== "toolCall" || !call.readOnly;
}

/** The call is to `agent`, and its child has not begun. */
export function isQueuedAgent(call: CallItem): boolean {
  return call.type === "toolCall" && call.agent?.phase === "queued";
}

/** A hook that runs outside any call is shown as a call of its own. No tool has a space in its name. */
export const hookCallName = (event: string): string => `${event} hook`;
export const isHookCall = (item: Item): boolean => item.type === "toolCall" && item.tool.endsWith(" hook");
