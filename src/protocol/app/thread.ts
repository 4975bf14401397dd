import * as z from "zod";
import { Failure } from "../../base/errors.ts";
import { CellId, ItemId, ThreadId, TurnId } from "../ids.ts";
import { Approval } from "./approvals.ts";
import { ChangeState } from "./changes.ts";
import { Item } from "./items.ts";
import { Plan } from "./plan.ts";
import { ThreadOptions } from "./thread-options.ts";
import { ThreadUsage, Usage } from "./usage.ts";

export const ThreadStatus = z.discriminatedUnion("type", [
  z.object({ type: z.literal("notLoaded") }),
  z.object({ type: z.literal("idle") }),
  /** A turn or a cell is running. */
  z.object({ type: z.literal("active"), activeFlags: z.array(z.literal("waitingOnApproval")) }),
]);
export type ThreadStatus = z.infer<typeof ThreadStatus>;

/** A thread as a list shows it. Times are in seconds. */
export const ThreadSummary = z.object({
  id: ThreadId,
  preview: z.string(),
  /** The title that the person gave it. */
  name: z.string().optional(),
  archived: z.boolean().optional(),
  /** Only for a child agent's transcript, which is in no list: the thread that started it. */
  parentId: ThreadId.optional(),
  cwd: z.string(),
  createdAt: z.number(),
  updatedAt: z.number(),
  status: ThreadStatus,
});
export type ThreadSummary = z.infer<typeof ThreadSummary>;

export const Turn = z.object({
  id: TurnId,
  status: z.enum(["inProgress", "completed", "interrupted", "failed"]),
  error: Failure.nullable(),
  usage: Usage.optional(),
  startedAtMs: z.number().optional(),
  /** The turn was started to compact the history, and not by a message. */
  compacts: z.literal(true).optional(),
});
export type Turn = z.infer<typeof Turn>;

export const HostStatus = z.object({
  /** `bundled`, or a remote host's URL. */
  name: z.string(),
  /** `idle`: nothing has needed the host yet. */
  state: z.enum(["idle", "connecting", "ready", "unavailable"]),
  /** The cause and the remedy, while the host is unavailable. */
  detail: z.string().nullable(),
});
export type HostStatus = z.infer<typeof HostStatus>;

export const StoreStatus = z.discriminatedUnion("type", [
  z.object({ type: z.literal("live") }),
  z.object({ type: z.literal("restored"), from: z.int() }),
  z.object({ type: z.literal("lost") }),
  z.object({ type: z.literal("notReported") }),
]);
export type StoreStatus = z.infer<typeof StoreStatus>;

export const SessionStatus = z.object({ host: HostStatus, generation: z.int().positive(), store: StoreStatus });
export type SessionStatus = z.infer<typeof SessionStatus>;

export const StoreKey = z.object({ key: z.string(), bytes: z.int(), cellId: CellId });
export type StoreKey = z.infer<typeof StoreKey>;

/** A command, or what it started, that runs on after its call has returned. */
export const BackgroundProcess = z.object({
  sessionId: z.int(),
  command: z.string(),
  startedAtMs: z.number(),
  /** The command's item, which has its output. */
  itemId: ItemId.optional(),
});
export type BackgroundProcess = z.infer<typeof BackgroundProcess>;

/** The background processes of every thread that this owner writes. */
export const AllProcesses = z.object({
  data: z.array(z.object({ thread: ThreadSummary, process: BackgroundProcess })),
});
export type AllProcesses = z.infer<typeof AllProcesses>;

/** An item and its turn. A cell run by hand, and its calls, have none. */
export const Entry = z.object({
  turnId: TurnId.nullable(),
  item: Item,
  done: z.boolean(),
  /** The item is from an earlier page, and is included because it, its cell or a call of that cell is open. */
  ahead: z.literal(true).optional(),
});
export type Entry = z.infer<typeof Entry>;

/** Consecutive items of a thread, oldest first, with their turns. A cell and its calls are always on the same page. */
export const Page = z.object({
  turns: z.array(Turn),
  entries: z.array(Entry),
  /** What `thread/items` takes to give the page before this one. Null at the thread's start. */
  earlier: z.string().nullable(),
});
export type Page = z.infer<typeof Page>;

/** A thread as it was after event number `seq`: its newest page, which holds all that is still open. */
export const Snapshot = Page.extend({
  seq: z.int(),
  approvals: z.array(Approval),
  /** In a thread that another process writes: its open questions, which only that process can take an answer to. */
  askedElsewhere: z.array(Approval).default([]),
  session: SessionStatus,
  storeKeys: z.array(StoreKey),
  processes: z.array(BackgroundProcess),
  changes: ChangeState,
  plan: Plan.nullable(),
  options: ThreadOptions,
  usage: ThreadUsage,
  /** The source of the cell that the model is writing. */
  draft: z.string().nullable(),
  /** When a model that has been silent for a minute or more was last heard. */
  silentSinceMs: z.number().nullable().default(null),
});
export type Snapshot = z.infer<typeof Snapshot>;
