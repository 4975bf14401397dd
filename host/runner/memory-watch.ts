import { getHeapStatistics } from "node:v8";
import { MIB } from "../../src/protocol/host/limits.ts";
import type { RunningCell } from "./running-cell.ts";

/** Any cell may grow the process this much, whatever its limit: V8's young generation and compilers need it. */
const LEAST_ALLOWANCE = 128 * MIB;

/** One `JSON.stringify` of a large value briefly takes several times its size, so a short peak up to here is allowed. */
const PEAK_FACTOR = 1.5;
const PEAK_TICKS = 20;

/** The process's resident memory, less this thread's heap, which only holds messages in transit. */
const measure = (): number => process.memoryUsage.rss() - getHeapStatistics().total_physical_size;

/**
 * isolated-vm counts neither what V8 allocates in one step nor what lies outside the heap, such as resizable buffers
 * and `Intl` objects. So the process's own growth is also charged, to the one cell that was computing at the time.
 * Each call of the returned function gives the cell that is over its limit, if one is.
 */
export function memoryWatch(): (cells: Iterable<RunningCell>, computingAlone?: RunningCell) => RunningCell | undefined {
  const accounts = new WeakMap<RunningCell, { bytes: number; ticksOver: number }>();
  let held = measure();
  return (cells, computingAlone) => {
    const growth = measure() - held;
    held += growth;
    let offender: RunningCell | undefined;
    for (const cell of cells) {
      const account = accounts.get(cell) ?? { bytes: 0, ticksOver: 0 };
      accounts.set(cell, account);
      const alone = cell === computingAlone;
      // Memory is freed in the background, so a decrease cannot be traced to one cell. It is credited to all of them.
      if (alone || growth < 0) account.bytes = Math.max(0, account.bytes + growth);

      const allowance = Math.max(cell.memoryBytes, LEAST_ALLOWANCE);
      account.ticksOver = account.bytes > allowance ? account.ticksOver + Number(alone) : 0;
      if (account.ticksOver > PEAK_TICKS || account.bytes > allowance * PEAK_FACTOR) offender = cell;
    }
    return offender;
  };
}
