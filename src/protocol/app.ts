import * as z from "zod";
import { Decision } from "./approvals.ts";
import { CHANGE_METHODS } from "./changes.ts";
import { TextContent } from "./content.ts";
import type { ErrorCode } from "./errors.ts";
import type { ListEvent, NumberedEvent } from "./events.ts";
import { CellId, ItemId, RequestId, ThreadId, TurnId } from "./ids.ts";
import { CellItem } from "./items.ts";
import { HostStatus, Snapshot, ThreadSummary, Turn } from "./thread.ts";

export const MAX_MESSAGE_LENGTH = 1_000_000;

const threadId = ThreadId;
const Empty = z.object({});

const OpenedThread = z.object({
  thread: ThreadSummary,
  snapshot: Snapshot,
  /** Set while another window or terminal writes this thread: why it cannot be changed from here. */
  readOnly: z.string().nullable(),
});
export type OpenedThread = z.infer<typeof OpenedThread>;

export const ClientCapabilities = z.object({
  /** Send the events of every loaded thread, opened by this client or not. */
  allThreads: z.boolean().optional(),
  /** Send a cell's output whole. Otherwise a delta is cut to what a thread keeps of it. */
  wholeOutput: z.boolean().optional(),
});
export type ClientCapabilities = z.infer<typeof ClientCapabilities>;

const MessageText = TextContent.extend({
  text: z.string().max(MAX_MESSAGE_LENGTH, "a message holds at most 1,000,000 characters; put more in a file"),
});

/** Every request of the app protocol, declared once for both ends. */
export const APP_METHODS = {
  initialize: {
    params: z.object({
      clientInfo: z.object({ name: z.string(), version: z.string() }),
      capabilities: ClientCapabilities.nullish(),
    }),
    result: z.object({ userAgent: z.string() }),
  },
  /** Starting or resuming a thread subscribes to its events. */
  "thread/start": {
    params: z.object({ cwd: z.string().min(1) }),
    result: OpenedThread,
  },
  "thread/resume": { params: z.object({ threadId }), result: OpenedThread },
  "thread/unsubscribe": { params: z.object({ threadId }), result: Empty },
  /** Newest first. */
  "thread/list": {
    params: z.object({
      cwd: z.string().nullish(),
      cursor: z.string().regex(/^\d+$/).nullish(),
      limit: z.int().min(1).max(1000).nullish(),
    }),
    result: z.object({ data: z.array(ThreadSummary), nextCursor: z.string().nullable() }),
  },
  /** Refused, with nothing recorded, when there is no usable model or a turn is already running. */
  "turn/start": {
    params: z.object({ threadId, input: z.array(MessageText).min(1).max(100) }),
    result: z.object({ turn: Turn }),
  },
  /** Answers once the turn has ended. For a turn that had already ended, it does nothing. */
  "turn/interrupt": { params: z.object({ threadId, turnId: TurnId }), result: Empty },
  /** Runs a cell by hand. Answers when it has started; its item says how it ends. */
  "cell/run": {
    params: z.object({ threadId, source: z.string() }),
    result: z.object({ cellId: CellId, itemId: ItemId }),
  },
  /** Answers once the cell has ended. */
  "cell/terminate": { params: z.object({ threadId, cellId: CellId }), result: Empty },
  /** The running cells of every thread. */
  "cell/list": {
    params: Empty,
    result: z.object({ data: z.array(z.object({ thread: ThreadSummary, cell: CellItem })) }),
  },
  /** The start of a stored value, as JSON text. */
  "store/read": {
    params: z.object({ threadId, key: z.string() }),
    result: z.object({ json: z.string(), whole: z.boolean() }),
  },
  /** The first answer wins. `applied` is false for a later one, which does nothing. A denial's `reason` goes to the caller. */
  "approval/respond": {
    params: z.object({ threadId, requestId: RequestId, decision: Decision, reason: z.string().max(10_000).optional() }),
    result: z.object({ applied: z.boolean() }),
  },
  /** Allows, for the rest of the thread, a call that Guardian blocked. The model is told that it may try again. */
  "thread/approveGuardianDeniedAction": { params: z.object({ threadId, itemId: ItemId }), result: Empty },
  /** Ends a background process and all that it started. Answers once they are gone. */
  "process/stop": { params: z.object({ threadId, sessionId: z.int() }), result: Empty },
  ...CHANGE_METHODS,
  /** Starts the host ahead of the first cell, unless it is running. */
  "host/start": { params: Empty, result: z.object({ host: HostStatus }) },
  /** Ends the host and every running cell, and starts it again. */
  "host/restart": { params: Empty, result: z.object({ host: HostStatus }) },
  /** Runs a trivial cell on a connection of its own, or fails with the cause. Running cells are left alone. */
  "host/test": { params: Empty, result: z.object({ name: z.string(), reportsStore: z.boolean(), cellMs: z.number() }) },
};

export type AppMethod = keyof typeof APP_METHODS;
export type AppParams<Method extends AppMethod> = z.output<(typeof APP_METHODS)[Method]["params"]>;
export type AppResult<Method extends AppMethod> = z.output<(typeof APP_METHODS)[Method]["result"]>;

/** JSON-RPC without the `jsonrpc` field. */
export const AppRequest = z.object({
  id: z.union([z.string(), z.number()]),
  method: z.string(),
  params: z.unknown().optional(),
});
export type AppRequest = z.infer<typeof AppRequest>;

export type AppResponse =
  | { id: AppRequest["id"]; result: unknown }
  | { id: AppRequest["id"]; error: { code: number; message: string; data: { code: ErrorCode } } };

export type AppNotification = NumberedEvent | ListEvent;

/** What the server sends. It sends them in batches, in order. */
export type ServerMessage = AppResponse | AppNotification;

export function isThreadEvent(notification: AppNotification): notification is NumberedEvent {
  return "seq" in notification.params;
}
