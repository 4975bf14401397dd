import type { Context, ExternalCopy, Isolate, Reference, Script } from "isolated-vm";
import { MIB } from "../../src/protocol/host/limits.ts";
import { CELL_FILE, START_GLOBAL } from "../guest/bridge.ts";
import type { Asking, Orders, Tellings } from "../guest/bridge.ts";
import { ivm } from "./addon.ts";

/** The bundle of `host/guest/`, put here by the build. */
declare const GUEST_SCRIPT: string;

/** The cell that a sandbox holds. */
export interface Occupant {
  told(kind: keyof Tellings, args: unknown[]): void;
  asked(question: Asking, args: unknown[]): unknown;
  unhandledRejection(reason: unknown): void;
  /** V8 gave up on an allocation. The isolate's thread and memory are lost until the process ends. */
  outOfMemory(): void;
}

/** Hands a serialized value straight back, so that this thread never unpacks it. */
const echo = new ivm.Reference((value: ExternalCopy) => value.copyInto({ release: true }));

/** Past four fifths of its limit isolated-vm collects garbage without pause, so that point is put at our limit. */
const HEAP_HEADROOM = 1.25;
const SMALLEST_HEAP_MIB = 8;
const MOST_USES = 100;
const REUSABLE_HEAP_BYTES = 32 * MIB;

/**
 * An isolate that holds one cell at a time, each in a context of its own, so with fresh globals. A context costs a
 * third of what an isolate does.
 */
export class Sandbox {
  readonly memoryBytes: number;
  readonly #isolate: Isolate;
  readonly #guest: Promise<Script>;
  /** A new one for each context, so that what a context says can only ever reach the cell that it was made for. */
  #seat: { occupant?: Occupant | undefined } = {};
  #references: Reference[] = [];
  #context: Context | undefined;
  #obey: Reference | undefined;
  /** The cell's first turn, while nothing has been ordered after it. */
  #lastTurn: Promise<unknown> | undefined;
  #uses = 0;
  /** isolated-vm reads such a rejection's getters after the last microtask, so its cell's code may yet run again. */
  #hadUnhandledRejection = false;
  /** Resolves if V8 gives up on the isolate, whose thread then sleeps for good. */
  readonly #abandoned = Promise.withResolvers<void>();

  constructor(memoryBytes: number) {
    this.memoryBytes = memoryBytes;
    this.#isolate = new ivm.Isolate({
      memoryLimit: Math.max(Math.ceil((memoryBytes * HEAP_HEADROOM) / MIB), SMALLEST_HEAP_MIB),
      onCatastrophicError: () => {
        this.#seat.occupant?.outOfMemory();
        this.#abandoned.resolve();
      },
      onUnhandledRejection: (reason) => {
        this.#hadUnhandledRejection = true;
        this.#seat.occupant?.unhandledRejection(reason);
      },
    });
    this.#guest = this.#isolate.compileScript(GUEST_SCRIPT, { filename: "runtime" });
  }

  admit(occupant: Occupant): void {
    this.#seat.occupant = occupant;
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
    this.#vacate();
    this.#obey?.release();
    this.#context?.release();
    const [guest, context] = await Promise.all([this.#guest, this.#isolate.createContext()]);
    this.#context = context;
    this.#obey = await guest.run(context, { reference: true });
    const seat = this.#seat;
    this.#references = [
      new ivm.Reference((kind: keyof Tellings, ...args: unknown[]) => seat.occupant?.told(kind, args)),
      new ivm.Reference((question: Asking, args: unknown[]) => seat.occupant?.asked(question, args)),
    ];
    this.#obey.applyIgnored(undefined, ["connect", ...this.#references, echo, this.memoryBytes]);
    this.#uses++;
    return this;
  }

  /** Resolves when the cell first has to wait, and rejects if its code does not compile. */
  async run(body: string, toolNames: string, maxOpenCalls: number): Promise<void> {
    const code = `"use strict";${START_GLOBAL}(${JSON.stringify(toolNames)},${maxOpenCalls},async()=>{\n${body}\n})`;
    this.#lastTurn = this.#context?.eval(code, { filename: CELL_FILE, lineOffset: -1 });
    await this.#lastTurn;
  }

  order<Order extends keyof Orders>(...message: [Order, ...Parameters<Orders[Order]>]): void {
    this.#lastTurn = undefined;
    try {
      this.#obey?.applyIgnored(undefined, message);
    } catch (error) {
      if (!this.disposed) throw error;
    }
  }

  /** Resolves once all that was ordered has run, or the isolate has been disposed of and its thread is free. */
  async settled(): Promise<void> {
    try {
      await Promise.race([this.#lastTurn ?? this.#obey?.apply(undefined, ["settle"]), this.#abandoned.promise]);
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
    this.#vacate();
    try {
      this.#isolate.dispose();
    } catch (error) {
      if (!this.disposed) throw error;
    }
  }

  #vacate(): void {
    this.#seat.occupant = undefined;
    this.#seat = {};
    for (const reference of this.#references.splice(0)) reference.release();
  }
}
