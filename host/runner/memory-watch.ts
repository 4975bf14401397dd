import { getHeapStatistics } from "node:v8";
import { MIB } from "../../src/protocol/host/limits.ts";

/** Any cell may grow the process this much, whatever its limit: V8's young generation and compilers need it. */
const LEAST_ALLOWANCE = 128 * MIB;

/** One `JSON.stringify` of a large value briefly takes several times its size, so a short peak up to here is allowed. */
const PEAK_FACTOR = 1.5;
const PEAK_TICKS = 20;

interface Account {
  bytes: number;
  ticksOver: number;
}

interface Watched {
  readonly memoryBytes: number;
}

/**
 * isolated-vm counts neither what V8 allocates in one step nor what lies outside the heap, such as resizable buffers
 * and `Intl` objects. So the process's own growth is also charged, to the one cell that was computing at the time.
 */
export class MemoryWatch {
  readonly #accounts = new WeakMap<Watched, Account>();
  #held = MemoryWatch.#measure();

  /** The process's resident memory, less this thread's heap, which only holds messages in transit. */
  static #measure(): number {
    return process.memoryUsage.rss() - getHeapStatistics().total_physical_size;
  }

  /** Gives the cell that is over its limit, if one is. */
  charge<Cell extends Watched>(cells: Iterable<Cell>, computing: Cell[]): Cell | undefined {
    const growth = MemoryWatch.#measure() - this.#held;
    this.#held += growth;
    let offender: Cell | undefined;
    for (const cell of cells) {
      const account = this.#accounts.get(cell) ?? { bytes: 0, ticksOver: 0 };
      this.#accounts.set(cell, account);
      const alone = computing.length === 1 && computing[0] === cell;
      // Memory is freed in the background, so a decrease cannot be traced to one cell. It is credited to all of them.
      if (alone || growth < 0) account.bytes = Math.max(0, account.bytes + growth);

      const allowance = Math.max(cell.memoryBytes, LEAST_ALLOWANCE);
      account.ticksOver = account.bytes > allowance ? account.ticksOver + Number(alone) : 0;
      if (account.ticksOver > PEAK_TICKS || account.bytes > allowance * PEAK_FACTOR) offender = cell;
    }
    return offender;
  }
}
