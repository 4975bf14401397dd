import type { CodeModeError } from "../base/errors.ts";
import type { Content } from "../protocol/content.ts";
import type { StoreWrite } from "../protocol/host/store.ts";
import type { CallId, CellId } from "../protocol/ids.ts";

/** A way to reach a host: the bundled process, a remote one, or none. It keeps no state between connections. */
export interface HostProvider {
  /** What the sidebar calls this host. */
  readonly name: string;
  /**
   * Resolves after the handshake. Rejects, naming the cause and the remedy, with `host_lost` where trying again
   * may help (the network) and with `host_unavailable` where it will not (no binary, a wrong token).
   */
  connect(signal: AbortSignal): Promise<HostConnection>;
}

/** One link to a host, shared by all threads. When it ends, every session on it is lost. */
export interface HostConnection {
  /** Whether the host reports store commits and takes a restored store. */
  readonly reportsStore: boolean;
  /** Resolves with the cause, a `host_lost` error, when the link has ended for any reason. */
  readonly ended: Promise<CodeModeError>;
  /** Resolves if the host begins to shut down. Its sessions work until it is gone, and it opens no more. */
  readonly draining: Promise<void>;
  /** Rejects with `overloaded` if the host is full or draining. */
  openSession(listener: SessionListener): Promise<HostSession>;
  /** Resolves once the link has ended, and with it any process that it started. */
  close(): Promise<void>;
}

export interface OfferedTool {
  name: string;
  description: string;
}

export interface ExecuteRequest {
  /** Chosen by the owner, and never used twice in a session. */
  cellId: CellId;
  source: string;
  /** Passing the same array again lets the wire skip sending it. */
  tools: readonly OfferedTool[];
}

/** Each outcome carries only the output that no earlier one did. */
export type CellOutcome = { output: Content[] } & (
  | /** The cell runs on. `byCell`: it called `yield_control()`; otherwise there was output to show, or a flush. */
    { state: "yielded"; byCell: boolean }
  | { state: "completed"; error: string | null }
  | { state: "terminated" }
);

/**
 * A thread's place on the host. A cell has one watcher at a time: its `execute`, then each `wait`.
 * Once the session is lost, the listener is told, and open and later requests reject with `host_lost`.
 */
export interface HostSession {
  /** Starts a cell and watches it. A refusal, such as a limit, rejects with a `CodeModeError`. */
  execute(request: ExecuteRequest): Promise<CellOutcome>;
  /** Watches a yielded cell again. */
  wait(cellId: CellId): Promise<CellOutcome>;
  /** Makes the cell's watcher yield now, with the output so far. */
  flush(cellId: CellId): void;
  /** Stops the cell. Its watcher, open now or the next `wait`, gets the last outcome and the unread output. */
  terminate(cellId: CellId): Promise<void>;
  /** Settles a call in its cell. Answers given in one turn of the event loop travel together. */
  answer(callId: CallId, result: CallResult): void;
  /** The same for a result that is a long string, which is streamed, so that no process holds a second copy. */
  answerText?: ((callId: CallId, text: string) => void) | undefined;
  /** Adds values to the store before any cell has run. The wire splits a large batch. */
  restore(values: readonly StoreValue[]): Promise<void>;
  /** Stops every cell and discards the store. The listener is not told that the session is lost. */
  shutdown(): Promise<void>;
}

export interface NestedCall {
  /** Unique in the session. */
  callId: CallId;
  cellId: CellId;
  tool: string;
  /** Absent for a call with no argument. */
  inputJson?: string | undefined;
}

export type CallResult = { json: string } | { error: string };

export interface StoreValue {
  key: string;
  json: string;
}

/** The events that a host sends on its own. It has the right shape, but nothing else about it can be trusted. */
export interface SessionListener {
  called(call: NestedCall): void;
  /** The cell called `notify`. */
  notified(cellId: CellId, text: string): void;
  /** A whole commit. Commits come in the order that the host applied them, each before its cell's last outcome. */
  committed(cellId: CellId, writes: StoreWrite[]): void;
  /** Called at most once, before open requests reject. */
  lost(cause: CodeModeError): void;
}
