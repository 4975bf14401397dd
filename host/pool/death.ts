import { mebibytes } from "../../src/protocol/host/limits.ts";
import { NOTHING_UNDONE, outOfMemory } from "../stop-messages.ts";

export interface Death {
  /** A signal, an exit code, or why the supervisor killed it. */
  how: string;
  stderr: string;
  /** How many cells it held. */
  cells: number;
  /** Those that were using the CPU at its last report. */
  suspects: number[];
}

/** V8's words, and the runner's own, as it aborts on an allocation. */
const MEMORY_ABORT = /out of memory|\bOOM\b|invalid (size|array length|table size)|allocation failed/i;

/** Tells a cell what the death of its runner had to do with it. */
export function explainDeath({ how, stderr, cells, suspects }: Death, cell: number, memoryBytes: number): string {
  if (!MEMORY_ABORT.test(stderr)) {
    const shared = cells > 1 ? `, which ${cells} cells shared,` : "";
    return `The cell was lost because its runner process${shared} ended (${how}). ${NOTHING_UNDONE}`;
  }
  const suspected = suspects.length === 0 || suspects.includes(cell);
  if (cells === 1 || (suspected && suspects.length === 1)) return outOfMemory(memoryBytes);
  const cause = suspected
    ? `this cell or another in the same runner process went over the memory limit of ${mebibytes(memoryBytes)}`
    : "another cell in the same runner process ran out of memory. This cell was not at fault";
  return `The cell was lost because ${cause}. ${NOTHING_UNDONE}`;
}
