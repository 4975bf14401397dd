import type { Context, ExternalCopy, Isolate, Reference, Script } from "isolated-vm";
import { MIB } from "../../src/protocol/host/limits.ts";
import { CELL_FILE, type GuestCommands, type GuestEvents, type GuestRequest, START_GLOBAL } from "../guest/bridge.ts";
import { ivm } from "./addon.ts";

/** The bundle of `host/guest/`, put here by the build. */
declare const GUEST_SCRIPT: string;

/** The cell that is running in an isolate. */
export interface IsolateListener {
  onEvent(kind: keyof GuestEvents, args: unknown[]): void;
  onRequest(question: GuestRequest, args: unknown[]): unknown;
  unhandledRejection(reason: unknown): void;
  /** V8 gave up on an allocation. The isolate's thread and memory are lost until the process ends. */
  outOfMemory(): void;
}

/** Hands a serialized value straight back, so that this thread never unpacks it. */
const echo = new ivm.Reference((value: ExternalCopy) => value.copyInto({ release: true }));

/** Past four fifths of its limit isolated-vm collects garbage without pause, so its limit is set above ours. */
const HEAP_HEADROOM = 1.25;
const SMALLEST_HEAP_MIB = 8;
const MOST_USES = 100;
const REUSABLE_HEAP_BYTES = 32 * MIB;

/**
 * An isolate that holds one cell at a time, each in a context of its own, so with fresh globals. A context costs a
 * third of what an isolate does.
 */
export class CellIsolate {
  readonly memoryBytes: number;
  readonly #isolate: Isolate;
  readonly #guest: Promise<Script>;
  /** A new object for each context, so that an old context's events can never reach a later cell. */
  #slot: { listener?: IsolateListener | undefined } = {};
  #references: Reference[] = [];
  #context: Context | undefined;
  #dispatch: Reference | undefined;
  /** The cell's first run, up to its first wait. It is cleared when a command is queued behind it. */
  #lastTurn: Promise<unknown> | undefined;
  #uses = 0;
  /** isolated-vm reads a rejection's getters after the last microtask, so the cell's code may run again: no reuse. */
  #hadUnhandledRejection = false;
  /** Resolves if V8 gives up on the isolate, whose thread then sleeps for good. */
  readonly #crashed = Promise.withResolvers<void>();

  constructor(memoryBytes: number) {
    this.memoryBytes = memoryBytes;
    this.#isolate = new ivm.Isolate({
      memoryLimit: Math.max(Math.ceil((memoryBytes * HEAP_HEADROOM) / MIB), SMALLEST_HEAP_MIB),
      onCatastrophicError: () => {
        this.#slot.listener?.outOfMemory();
        this.#crashed.resolve();
      },
      onUnhandledRejection: (reason) => {
        this.#hadUnhandledRejection = true;
        this.#slot.listener?.unhandledRejection(reason);
      },
    });
    this.#guest = this.#isolate.compileScript(GUEST_SCRIPT, { filename: "runtime" });
  }

  attach(listener: IsolateListener): void {
    this.#slot.listener = listener;
  }

  /** isolated-vm disposes of an isolate that passes its memory limit. */
  get disposed(): boolean {
    return this.#isolate.isDisposed;
  }

  /** Nanoseconds spent running, which includes waiting for the answer to a question. */
  get busyTime(): bigint {
    try {
      return this.#isolate.wallTime;
    } catch {
      // Its own thread may dispose of it at any moment.
      return 0n;
    }
  }

  /** Makes the context for the next cell, on the isolate's own thread. */
  async prepare(): Promise<this> {
    this.#detach();
    this.#dispatch?.release();
    this.#context?.release();
    const [guest, context] = await Promise.all([this.#guest, this.#isolate.createContext()]);
    this.#context = context;
    this.#dispatch = await guest.run(context, { reference: true });
    const slot = this.#slot;
    this.#references = [
      new ivm.Reference((kind: keyof GuestEvents, ...args: unknown[]) => slot.listener?.onEvent(kind, args)),
      new ivm.Reference((question: GuestRequest, args: unknown[]) => slot.listener?.onRequest(question, args)),
    ];
    this.#dispatch.applyIgnored(undefined, ["connect", ...this.#references, echo, this.memoryBytes]);
    this.#uses++;
    return this;
  }

  /** Resolves when the cell first has to wait, and rejects if its code does not compile. */
  async run(body: string, toolNames: string, maxOpenCalls: number): Promise<void> {
    const code = `"use strict";${START_GLOBAL}(${JSON.stringify(toolNames)},${maxOpenCalls},async()=>{\n${body}\n})`;
    this.#lastTurn = this.#context?.eval(code, { filename: CELL_FILE, lineOffset: -1 });
    await this.#lastTurn;
  }

  command<Name extends keyof GuestCommands>(...message: [Name, ...Parameters<GuestCommands[Name]>]): void {
    this.#lastTurn = undefined;
    try {
      this.#dispatch?.applyIgnored(undefined, message);
    } catch (error) {
      if (!this.disposed) throw error;
    }
  }

  /** Resolves once every command so far has run, or the isolate has been disposed of and its thread is free. */
  async settled(): Promise<void> {
    try {
      await Promise.race([this.#lastTurn ?? this.#dispatch?.apply(undefined, ["settle"]), this.#crashed.promise]);
    } catch {
      // The isolate is gone, which settles it too.
    }
  }

  /** Only for an isolate that has settled, since this waits for its lock. */
  isWorthReusing(): boolean {
    if (this.disposed || this.#hadUnhandledRejection || this.#uses >= MOST_USES) return false;
    const heap = this.#isolate.getHeapStatisticsSync();
    return heap.total_heap_size + heap.externally_allocated_size < REUSABLE_HEAP_BYTES;
  }

  dispose(): void {
    this.#detach();
    try {
      this.#isolate.dispose();
    } catch (error) {
      if (!this.disposed) throw error;
    }
  }

  #detach(): void {
    this.#slot.listener = undefined;
    this.#slot = {};
    for (const reference of this.#references.splice(0)) reference.release();
  }
}
