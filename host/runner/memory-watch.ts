import { getHeapStatistics } from "node:v8";
import { MIB } from "../../src/protocol/host-limits.ts";

/** Any cell may grow the process this much, whatever its limit: V8's young generation and compilers need it. */
const LEAST_ALLOWANCE = 128 * MIB;

interface Watched {
  readonly memoryBytes: number;
}

/**
 * isolated-vm counts neither what V8 allocates in one step nor what lies outside the heap, such as resizable buffers
 * and `Intl` objects. So the process's own growth is also charged, to the one cell that was computing at the time.
 */
export class MemoryWatch {
  readonly #charged = new WeakMap<Watched, number>();
  #held = MemoryWatch.#measure();

  /** What the process holds, less this thread's heap, through which results only pass. */
  static #measure(): number {
    return process.memoryUsage.rss() - getHeapStatistics().total_physical_size;
  }

  /** Gives the cell that is over its limit, if one is. */
  charge<Cell extends Watched>(cells: Iterable<Cell>, computing: Cell[]): Cell | undefined {
    const growth = MemoryWatch.#measure() - this.#held;
    this.#held += growth;
    // Memory is given back in the background, so nobody can say whose it was. Everyone gets the benefit.
    for (const cell of growth < 0 ? cells : computing.length === 1 ? computing : []) {
      const charged = Math.max(0, (this.#charged.get(cell) ?? 0) + growth);
      this.#charged.set(cell, charged);
      if (charged > Math.max(cell.memoryBytes, LEAST_ALLOWANCE)) return cell;
    }
    return undefined;
  }
}
