import { HOST_LIMITS } from "../../src/protocol/host/limits.ts";
import { Sandbox } from "./sandbox.ts";

const USUAL_MEMORY = HOST_LIMITS.cellMemoryBytes;
/** With two, one cell's sandbox is made ready again while the next cell runs. */
const FEWEST = 2;
const MOST_IDLE = 8;
/** Short cells give a sandbox back sooner than a new one can be made, so a cell waits this long for one. */
const PATIENCE_MS = 3;

/** Sandboxes made ready ahead of their cells. */
export class Sandboxes {
  readonly #idle: Promise<Sandbox>[] = [];
  readonly #waiting: ((sandbox: Promise<Sandbox>) => void)[] = [];
  #growth: NodeJS.Timeout | undefined;

  constructor() {
    this.#add();
  }

  take(memoryBytes: number): Promise<Sandbox> {
    if (memoryBytes !== USUAL_MEMORY) return new Sandbox(memoryBytes).prepare();
    return (
      this.#idle.shift() ??
      new Promise((resolve) => {
        if (this.#waiting.push(resolve) === 1) this.#growAfter(PATIENCE_MS);
      })
    );
  }

  /** Takes back a sandbox whose cell has ended and settled. */
  recycle(sandbox: Sandbox): void {
    const wanted = sandbox.memoryBytes === USUAL_MEMORY && this.#idle.length < MOST_IDLE;
    if (!wanted || !sandbox.isWorthReusing()) return sandbox.dispose();
    this.#add(sandbox);
    this.#growAfter(PATIENCE_MS);
  }

  /** Making an isolate holds up this thread, so it is done between cells. */
  topUp(inUse: number): void {
    while (this.#idle.length + inUse < FEWEST) this.#add();
  }

  #add(sandbox = new Sandbox(USUAL_MEMORY)): void {
    const [ready, waiter] = [sandbox.prepare(), this.#waiting.shift()];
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
