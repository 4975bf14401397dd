import { HOST_LIMITS } from "../../src/protocol/host/limits.ts";
import { CellIsolate } from "./isolate.ts";

const USUAL_MEMORY = HOST_LIMITS.cellMemoryBytes;
/** With two, one cell's isolate is made ready again while the next cell runs. */
const FEWEST = 2;
const MOST_IDLE = 8;
/** Short cells give an isolate back sooner than a new one can be made, so a cell waits this long for one. */
const REUSE_WAIT_MS = 3;

/** Prepares isolates before cells need them, and reuses them afterwards. */
export class IsolatePool {
  readonly #idle: Promise<CellIsolate>[] = [];
  readonly #waiting: ((isolate: Promise<CellIsolate>) => void)[] = [];
  #growth: NodeJS.Timeout | undefined;

  constructor() {
    this.#add();
  }

  take(memoryBytes: number): Promise<CellIsolate> {
    if (memoryBytes !== USUAL_MEMORY) return new CellIsolate(memoryBytes).prepare();
    return (
      this.#idle.shift() ??
      new Promise((resolve) => {
        if (this.#waiting.push(resolve) === 1) this.#growAfter(REUSE_WAIT_MS);
      })
    );
  }

  /** Takes back an isolate whose cell has ended and settled. */
  recycle(isolate: CellIsolate): void {
    const wanted = isolate.memoryBytes === USUAL_MEMORY && this.#idle.length < MOST_IDLE;
    if (!wanted || !isolate.isWorthReusing()) return isolate.dispose();
    this.#add(isolate);
    this.#growAfter(REUSE_WAIT_MS);
  }

  /** Making an isolate blocks this thread, so it is done between cells. */
  topUp(inUse: number): void {
    while (this.#idle.length + inUse < FEWEST) this.#add();
  }

  #add(isolate = new CellIsolate(USUAL_MEMORY)): void {
    const [ready, waiter] = [isolate.prepare(), this.#waiting.shift()];
    if (waiter) waiter(ready);
    else this.#idle.push(ready);
  }

  #growAfter(delayMs: number): void {
    clearTimeout(this.#growth);
    if (this.#waiting.length === 0) return;
    this.#growth = setTimeout(() => {
      this.#add();
      this.#growAfter(0);
    }, delayMs);
  }
}
