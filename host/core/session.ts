import { randomUUID } from "node:crypto";
import { CodeModeError } from "../../src/base/errors.ts";
import { formatNumber } from "../../src/base/text.ts";
import { HOST_LIMITS, SOURCE_TOO_LARGE } from "../../src/protocol/host/limits.ts";
import type { StoreWrite } from "../../src/protocol/host/store.ts";
import { SessionId } from "../../src/protocol/ids.ts";
import type { RunnerPool } from "../pool/pool.ts";
import type { Budget } from "./budget.ts";
import { type CallListener, type CallResult, Calls } from "./calls.ts";
import type { ToolDefinition } from "./catalog.ts";
import { Cell, type CellContext, type CellListener, type CellRequest } from "./cell.ts";
import { Store } from "./store.ts";

/** What a client may ask for. The host's own limits cap each. */
export interface SessionOptions {
  maxOpenCalls?: number | undefined;
  cellMemoryBytes?: number | undefined;
  /** Caps every `yieldAfterMs`. */
  maxYieldMs?: number | undefined;
}

/** Called synchronously, and never from within `execute`. It must not throw. */
export interface SessionListener<Tool extends ToolDefinition = ToolDefinition>
  extends CallListener<Tool>, CellListener {}

/** What all the sessions of a host share. */
export interface HostResources {
  pool: RunnerPool;
  sessions: Budget;
  cells: Budget;
  storeBytes: Budget;
  unreadBytes: Budget;
  sessionClosed(): void;
}

/** A client's cells, their calls and their store, the same on every wire. */
export class Session<Tool extends ToolDefinition = ToolDefinition> {
  /** A UUID. */
  readonly id: SessionId = SessionId.parse(randomUUID());
  readonly #shared: HostResources;
  readonly #context: CellContext<Tool>;
  readonly #running = new Map<string, Cell<Tool>>();
  /** Cells that have ended and whose last outcome nobody has taken, oldest first. */
  readonly #kept = new Map<string, Cell<Tool>>();
  #closed = false;

  constructor(options: SessionOptions, listener: SessionListener<Tool>, shared: HostResources) {
    const { openCalls, mostOpenCalls, assuredCellCalls, cellMemoryBytes } = HOST_LIMITS;
    // A client that names its own limit may not be able to take one call more.
    const assured = options.maxOpenCalls === undefined ? assuredCellCalls : 0;
    this.#shared = shared;
    this.#context = {
      session: this.id,
      pool: shared.pool,
      store: new Store(shared.storeBytes),
      calls: new Calls(Math.min(options.maxOpenCalls ?? openCalls, mostOpenCalls), assured, listener),
      hostStores: shared.storeBytes,
      hostUnread: shared.unreadBytes,
      memoryBytes: Math.min(options.cellMemoryBytes ?? cellMemoryBytes, cellMemoryBytes),
      maxYieldMs: options.maxYieldMs ?? Infinity,
      listener,
      ended: (cell) => this.#keep(cell),
      forgotten: (cell) => this.#kept.delete(cell.id),
    };
  }

  /** Starts a cell, with no watcher yet. Throws `limit_exceeded`, `overloaded`, or `conflict` for an id in use. */
  execute(request: CellRequest<Tool>): Cell<Tool> {
    const { sourceBytes, sessionCells, hostCells } = HOST_LIMITS;
    const remedy = "Wait for some to end, or terminate them.";
    if (this.#closed) throw new CodeModeError("not_found", "The session is closed. Open a new one.");
    if (this.cell(request.cellId)) throw new CodeModeError("conflict", `There is already a cell ${request.cellId}.`);
    if (Buffer.byteLength(request.source) > sourceBytes) throw new CodeModeError("limit_exceeded", SOURCE_TOO_LARGE);
    if (this.#running.size >= sessionCells) {
      throw new CodeModeError("overloaded", `The session is at its limit of ${sessionCells} running cells. ${remedy}`);
    }
    if (!this.#shared.cells.take(1)) {
      const message = `The host is at its limit of ${formatNumber(hostCells)} running cells. ${remedy}`;
      throw new CodeModeError("overloaded", message);
    }
    const cell = new Cell(request, this.#context);
    this.#running.set(cell.id, cell);
    return cell;
  }

  /** A cell that is running, or whose last outcome has not been taken. */
  cell(cellId: string): Cell<Tool> | undefined {
    return this.#running.get(cellId) ?? this.#kept.get(cellId);
  }

  /** False if the session never issued this id. A repeat, or the answer to a cancelled call, is ignored. */
  answer(callId: number, result: CallResult): boolean {
    return this.#context.calls.answer(callId, result);
  }

  /** The next part of a result that is a string, which `answer` ends. Resolves once it has been passed on. */
  answerText(callId: number, text: string): Promise<void> {
    return this.#context.calls.answerText(callId, text);
  }

  /** Writes to the store, with no `committed` event. Throws `limit_exceeded`, and then writes nothing. */
  restore(writes: readonly StoreWrite[]): void {
    this.#context.store.commit(writes);
  }

  /** Terminates every cell, so that open watchers get `terminated`, and discards the store. */
  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#context.calls.dropWaiting();
    for (const cells of [this.#running, this.#kept]) for (const cell of cells.values()) cell.discard();
    this.#context.store.discard();
    this.#shared.sessions.giveBack(1);
    this.#shared.sessionClosed();
  }

  #keep(cell: Cell<Tool>): void {
    this.#running.delete(cell.id);
    this.#shared.cells.giveBack(1);
    if (this.#kept.size > HOST_LIMITS.sessionKeptResults) this.#kept.values().next().value?.discard();
    this.#kept.set(cell.id, cell);
  }
}
