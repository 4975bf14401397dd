import * as z from "zod";
import type { ErrorCode } from "../../base/errors.ts";
import { CellId, ItemId, RequestId, ThreadId } from "../ids.ts";
import { Decision } from "./approvals.ts";
import { CHANGE_METHODS } from "./changes.ts";
import { CUSTOMISATION_METHODS } from "./customisations.ts";
import type { ListEvent, NumberedEvent } from "./events.ts";
import { HOOK_METHODS } from "./hooks.ts";
import { CellItem } from "./items.ts";
import { MCP_METHODS } from "./mcp.ts";
import { SAVED_CELL_METHODS } from "./saved-cells.ts";
import { type OpenedThread, THREAD_METHODS } from "./thread-methods.ts";
import { AllProcesses, HostStatus, ThreadSummary } from "./thread.ts";
import { TURN_METHODS } from "./turn-methods.ts";
import { MAX_ANSWER_LENGTH } from "./user-question.ts";

const threadId = ThreadId;
const Empty = z.object({});

export const ClientCapabilities = z.object({
  /** For a client in another process: send our own shapes, with cell items, event numbers and snapshots. */
  cells: z.boolean().optional(),
  /** Notifications that a client without `cells` does not want. */
  optOutNotificationMethods: z.array(z.string()).max(1000).nullish(),
  /** Send the events of every loaded thread, opened by this client or not. */
  allThreads: z.boolean().optional(),
  /** Send a cell's output whole. Otherwise a delta is cut to what a thread keeps of it. */
  wholeOutput: z.boolean().optional(),
});
export type ClientCapabilities = z.infer<typeof ClientCapabilities>;

/** How far a client has followed a thread. Event numbers start again with each epoch. */
const Cursor = z.object({ epoch: z.string(), seq: z.int() });

/** There is no epoch while another process writes the thread. */
type Synced = { epoch: string; missed: NumberedEvent[] } | { epoch: string | null; opened: OpenedThread };

/** Every request of the app protocol, declared once for both ends. */
export const APP_METHODS = {
  initialize: {
    params: z.object({
      clientInfo: z.object({ name: z.string(), version: z.string() }),
      capabilities: ClientCapabilities.nullish(),
    }),
    result: z.object({ userAgent: z.string() }),
  },
  ...THREAD_METHODS,
  /** Resumes a thread. Gives exactly the events after the cursor if they are all still known, or else a snapshot. */
  "thread/sync": { params: z.object({ threadId, cursor: Cursor.optional() }), result: z.custom<Synced>() },
  ...TURN_METHODS,
  ...MCP_METHODS,
  ...HOOK_METHODS,
  ...CUSTOMISATION_METHODS,
  ...SAVED_CELL_METHODS,
  /** Runs a cell by hand. Answers when it has started; its item says how it ends. */
  "cell/run": {
    params: z.object({ threadId, source: z.string() }),
    result: z.object({ cellId: CellId, itemId: ItemId }),
  },
  /** Answers once the cell has ended. */
  "cell/terminate": { params: z.object({ threadId, cellId: CellId }), result: Empty },
  /** Ends one child agent, at any depth under `threadId`, and its call throws. Answers once it has ended. */
  "agent/stop": { params: z.object({ threadId, agentId: ThreadId }), result: Empty },
  /** The running cells of every thread. */
  "cell/list": {
    params: Empty,
    result: z.object({ data: z.array(z.object({ thread: ThreadSummary, cell: CellItem })) }),
  },
  /** The TypeScript declarations of a cell's globals and of every tool, for a thread in `cwd`. */
  "catalog/declarations": { params: z.object({ cwd: z.string() }), result: z.object({ source: z.string() }) },
  /** The start of a stored value, as JSON text. */
  "store/read": {
    params: z.object({ threadId, key: z.string() }),
    result: z.object({ json: z.string(), whole: z.boolean() }),
  },
  /** Removes a key from the store. The model is told. */
  "store/delete": { params: z.object({ threadId, key: z.string() }), result: Empty },
  /** The first answer wins. `applied` is false for a later one, which does nothing. */
  "approval/respond": {
    params: z.object({
      threadId,
      requestId: RequestId,
      decision: Decision,
      /** For a denial. It goes to the caller. */
      reason: z.string().max(10_000).optional(),
      /** For a `question`: one of its options, or the person's own words. */
      answer: z.string().max(MAX_ANSWER_LENGTH).optional(),
      /** Answers for this call alone. The approval is requested again, under the same id, for its other calls. */
      itemId: ItemId.optional(),
    }),
    result: z.object({ applied: z.boolean() }),
  },
  /** Allows, for the rest of the thread, a call that Guardian blocked. The model is told that it may try again. */
  "thread/approveGuardianDeniedAction": { params: z.object({ threadId, itemId: ItemId }), result: Empty },
  /** `processes/changed` gives the list again whenever it changes. */
  "process/list": { params: Empty, result: AllProcesses },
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
