import * as z from "zod";
import { Content } from "../content.ts";
import { ItemId, RequestId, ThreadId, TurnId } from "../ids.ts";
import { Approval } from "./approvals.ts";
import { ChangeState } from "./changes.ts";
import { Item } from "./items.ts";
import { McpServerStatus } from "./mcp.ts";
import { Plan } from "./plan.ts";
import { ThreadOptions } from "./thread-options.ts";
import {
  AllProcesses,
  BackgroundProcess,
  HostStatus,
  SessionStatus,
  StoreKey,
  ThreadStatus,
  ThreadSummary,
  Turn,
} from "./thread.ts";
import { ThreadUsage, Usage } from "./usage.ts";

type Message<Method extends string, Shape extends z.ZodRawShape> = z.ZodObject<{
  method: z.ZodLiteral<Method>;
  params: z.ZodObject<Shape>;
}>;

function message<Method extends string, Shape extends z.ZodRawShape>(
  method: Method,
  params: Shape,
): Message<Method, Shape> {
  return z.object({ method: z.literal(method), params: z.object(params) });
}

const turnId = TurnId.nullable();
const delta = { turnId, itemId: ItemId, delta: z.string() };

/** One change to a thread. The journal, the owner and every view apply the same events. */
export const ThreadEvent = z.discriminatedUnion("method", [
  message("turn/started", { turn: Turn }),
  message("turn/completed", { turn: Turn }),
  message("turn/plan/updated", Plan.shape),
  /** Both figures are sums so far. */
  message("thread/usage/updated", { turnId, turn: Usage, thread: ThreadUsage }),
  message("thread/options/changed", { options: ThreadOptions }),
  /** More of the cell that the model is writing. Null ends the draft, as does the start of a cell of the model's. */
  message("cell/draft", { delta: z.string().nullable() }),
  /** The model has sent nothing since this time, a minute or more ago. Null once it has, or its request has ended. */
  message("model/silent", { turnId, sinceMs: z.number().nullable() }),
  message("item/started", { turnId, item: Item }),
  message("item/updated", { turnId, item: Item }),
  /** An item that is whole from the start, such as a notice, has only this. A later one replaces it. */
  message("item/completed", { turnId, item: Item }),
  message("item/agentMessage/delta", delta),
  message("item/reasoning/summaryTextDelta", delta),
  message("item/commandExecution/outputDelta", delta),
  message("item/cell/outputDelta", { turnId, itemId: ItemId, output: z.array(Content) }),
  message("approval/requested", { approval: Approval }),
  /** Takes the place of `approval/requested` in a thread that another process writes. */
  message("approval/askedElsewhere", { approval: Approval }),
  message("serverRequest/resolved", { requestId: RequestId }),
  message("process/started", { process: BackgroundProcess }),
  /** `news` is set if it ended by itself, in a way that the person should hear of. */
  message("process/ended", { sessionId: z.int(), news: z.string().optional() }),
  message("session/changed", { session: SessionStatus }),
  message("changes/updated", { changes: ChangeState }),
  message("store/changed", { written: z.array(StoreKey), removed: z.array(z.string()) }),
]);
export type ThreadEvent = z.infer<typeof ThreadEvent>;

/** Where a part of the owner records what happens in its thread. */
export interface EventSink {
  emit(event: ThreadEvent): void;
  /** Writes everything emitted so far to the journal, or throws `journal_failed`. */
  save(): void;
}

/** A thread event as a client gets it. `seq` rises by one with each event of its thread. */
export type NumberedEvent = ThreadEvent & { params: { threadId: ThreadId; seq: number } };

/** Changes to the list of threads, and to what they share. Every client gets these, and they have no `seq`. */
export const ListEvent = z.discriminatedUnion("method", [
  /** Sent once the thread has its first item: an empty thread is neither saved nor listed. */
  message("thread/started", { thread: ThreadSummary }),
  message("thread/status/changed", { threadId: ThreadId, status: ThreadStatus }),
  /** Renamed, archived or brought back. */
  message("thread/updated", { thread: ThreadSummary }),
  message("thread/deleted", { threadId: ThreadId }),
  /** The thread was rewound, or has changed hands. A client that has it open resumes it again. */
  message("thread/writer/changed", { threadId: ThreadId }),
  message("processes/changed", AllProcesses.shape),
  message("host/changed", { host: HostStatus }),
  message("mcp/changed", { servers: z.array(McpServerStatus) }),
]);
export type ListEvent = z.infer<typeof ListEvent>;
