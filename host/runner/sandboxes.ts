import { HOST_LIMITS } from "../../src/protocol/host-limits.ts";
import { Sandbox } from "./sandbox.ts";

const USUAL_MEMORY = HOST_LIMITS.cellMemoryBytes;
/** With two, one cell's sandbox is made ready again while the next cell runs. */
const FEWEST = 2;
const MOST_IDLE = 8;

/** Sandboxes made ready ahead of their cells. */
export class Sandboxes {
  readonly #idle: Promise<Sandbox>[] = [];

  constructor() {
    this.topUp(0);
  }

  take(memoryBytes: number): Promise<Sandbox> {
    return (memoryBytes === USUAL_MEMORY ? this.#idle.shift() : undefined) ?? new Sandbox(memoryBytes).prepare();
  }

  /** Takes back a sandbox whose cell has ended and settled. */
  recycle(sandbox: Sandbox): void {
    const wanted = sandbox.memoryBytes === USUAL_MEMORY && this.#idle.length < MOST_IDLE;
    if (wanted && sandbox.isWorthReusing()) this.#idle.push(sandbox.prepare());
    else sandbox.dispose();
  }

  /** Making an isolate holds up this thread, so it is done between cells. */
  topUp(inUse: number): void {
    while (this.#idle.length < Math.max(FEWEST - inUse, 1)) this.#idle.push(new Sandbox(USUAL_MEMORY).prepare());
  }
}
