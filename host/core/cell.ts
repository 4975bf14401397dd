import { messageOf } from "../../src/base/errors.ts";
import { HOST_LIMITS, mebibytes } from "../../src/protocol/host/limits.ts";
import type { StoreWrite } from "../../src/protocol/host/store.ts";
import type { SessionId } from "../../src/protocol/ids.ts";
import type { RunnerPool } from "../pool/pool.ts";
import type { Placement } from "../pool/runner-process.ts";
import type { FromCell, Question } from "../runner-messages.ts";
import type { Budget } from "./budget.ts";
import type { Caller, Calls } from "./calls.ts";
import type { Catalog, ToolDefinition } from "./catalog.ts";
import { hostFull, type Snapshot, type Store } from "./store.ts";
import { type Ending, type Outcome, OutcomeBuffer, type Watcher, type WatchOptions } from "./watch.ts";

export interface CellRequest<Tool extends ToolDefinition> {
  /** Chosen by the wire, which never uses one twice in a session. */
  cellId: string;
  source: string;
  catalog: Catalog<Tool>;
}

export interface CellListener {
  notified(cellId: string, text: string): void;
  /** A whole commit, as the store took it. It comes before `cellClosed`. */
  committed(cellId: string, writes: StoreWrite[]): void;
  /** Called once when a cell ends: after all its other events, and before its last outcome. */
  cellClosed(cellId: string, finalSequence: number): void;
}

/** What a cell uses of its session. */
export interface CellContext<Tool extends ToolDefinition> {
  session: SessionId;
  pool: RunnerPool;
  store: Store;
  calls: Calls<Tool>;
  hostStores: Budget;
  hostUnread: Budget;
  memoryBytes: number;
  maxYieldMs: number;
  listener: CellListener;
  /** The cell has stopped running. */
  ended(cell: Cell<Tool>): void;
  /** The cell's last outcome has been taken. */
  forgotten(cell: Cell<Tool>): void;
}

/** A cell as the supervisor knows it, from its start until its last outcome is taken. */
export class Cell<Tool extends ToolDefinition = ToolDefinition> {
  readonly id: string;
  readonly #catalog: Catalog<Tool>;
  readonly #context: CellContext<Tool>;
  readonly #outcomes: OutcomeBuffer;
  readonly #snapshot: Snapshot;
  readonly #placement: Placement;
  readonly #caller: Caller;
  #writes: StoreWrite[] = [];
  #writeStart = "";
  /** What the pending writes have taken from the host's budget, until they are committed or dropped. */
  #writtenChars = 0;
  #running = true;

  constructor({ cellId, source, catalog }: CellRequest<Tool>, context: CellContext<Tool>) {
    this.id = cellId;
    this.#catalog = catalog;
    this.#context = context;
    this.#outcomes = new OutcomeBuffer(context.hostUnread, () => context.forgotten(this));
    this.#snapshot = context.store.snapshot();
    const start = { source, toolNames: catalog.names, memoryBytes: context.memoryBytes, values: context.store.recent };
    this.#placement = context.pool.place(context.session, { ...start, maxOpenCalls: context.calls.maxOpen }, (event) =>
      this.#on(event),
    );
    this.#caller = {
      lastSequence: 0,
      addText: (call, text) => {
        this.#placement.send({ type: "text", call, text });
        return this.#placement.drained();
      },
      settle: (call, result) =>
        this.#placement.send(
          "json" in result
            ? { type: "resolve", call, json: result.json }
            : { type: "reject", call, message: result.error },
        ),
    };
  }

  /** Throws `conflict` if the cell has a watcher already. Once a watcher has the last outcome, the cell is gone. */
  watch({ yieldAfterMs, liveAfterMs }: WatchOptions): Watcher {
    return this.#outcomes.open({
      yieldAfterMs: yieldAfterMs && Math.min(yieldAfterMs, this.#context.maxYieldMs),
      liveAfterMs,
    });
  }

  /** Makes the watcher yield now: the open one, or else the next live one. */
  flush(): void {
    this.#outcomes.yield(false);
  }

  /**
   * Stops the cell and gives its last outcome, which is the real one if it had ended already. The open watcher gets the
   * same. With none, it is kept for the next, unless `discard` is called.
   */
  terminate(): Outcome {
    return this.#end({ state: "terminated" });
  }

  /** Stops the cell and forgets it, with any result that was kept. */
  discard(): void {
    this.terminate();
    this.#outcomes.takeEnding({ state: "terminated" });
  }

  #on(event: FromCell): void {
    switch (event.type) {
      case "call": {
        const tool = this.#catalog.tools[event.tool];
        if (!tool) throw new Error("A cell called a tool that it was not offered.");
        return this.#context.calls.add(this.#caller, {
          cellId: this.id,
          sequence: event.call,
          tool,
          inputJson: event.inputJson,
        });
      }
      case "output":
        if (!this.#outcomes.add(event.content, event.bytes)) this.#complete(TOO_MUCH_UNREAD, false);
        return;
      case "notify":
        return this.#context.listener.notified(this.id, event.text);
      case "yield":
        return this.#outcomes.yield(true);
      case "ask":
        return this.#placement.send({ type: "reply", json: this.#reply(event.question, event.key) });
      case "writePart":
        if (this.#reserve(event.json.length)) this.#writeStart += event.json;
        return;
      case "write":
        if (event.json !== null && !this.#reserve(event.key.length + event.json.length)) return;
        this.#writes.push({ key: event.key, json: event.json === null ? null : this.#writeStart + event.json });
        this.#writeStart = "";
        return;
      case "ended":
        return this.#complete(event.error, event.commit);
    }
  }

  #reply(question: Question, key: string): string | undefined {
    if (question === "load") return this.#snapshot.get(key);
    return question === "keys" ? JSON.stringify(this.#snapshot.keys()) : this.#catalog.describe();
  }

  /** Reserves room for a pending write, or fails the cell. Many cells may be sending large commits at once. */
  #reserve(chars: number): boolean {
    const taken = this.#context.hostStores.take(chars);
    if (taken) this.#writtenChars += chars;
    else this.#complete(hostFull().message, false);
    return taken;
  }

  #releaseStore(): void {
    this.#snapshot.release();
    this.#context.hostStores.giveBack(this.#writtenChars);
    this.#writtenChars = 0;
  }

  #complete(error: string | null, commit: boolean): void {
    this.#releaseStore();
    let changes: StoreWrite[] = [];
    try {
      if (commit && this.#writes.length > 0) changes = this.#context.store.commit(this.#writes);
    } catch (refusal) {
      error = error === null ? messageOf(refusal) : `${error}\n${messageOf(refusal)}`;
    }
    if (changes.length > 0) this.#context.listener.committed(this.id, changes);
    this.#end({ state: "completed", error });
  }

  #end(ending: Ending): Outcome {
    if (this.#running) {
      this.#running = false;
      this.#writes = [];
      this.#writeStart = "";
      this.#placement.stop();
      this.#releaseStore();
      this.#context.calls.cancel(this.#caller);
      this.#context.ended(this);
      this.#context.listener.cellClosed(this.id, this.#caller.lastSequence);
    }
    return this.#outcomes.end(ending);
  }
}

const TOO_MUCH_UNREAD =
  `The cell was stopped because the host holds its limit of ${mebibytes(HOST_LIMITS.hostUnreadBytes)} of unread ` +
  "output. Wait on the cells that are running, or terminate them.";
