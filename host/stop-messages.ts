// The errors of cells that the host stopped or lost, as the model reads them.

import { mebibytes } from "../src/protocol/host/limits.ts";

export const NOTHING_UNDONE =
  "Its store writes were dropped, and earlier ones are intact. Tool calls that it finished were not undone.";

export function stoppedAt(limit: string, remedy: string): string {
  return `The cell was stopped because it went over the ${limit}. ${remedy} ${NOTHING_UNDONE}`;
}

export function outOfMemory(limitBytes: number): string {
  return stoppedAt(`memory limit of ${mebibytes(limitBytes)}`, "Work on less data at a time.");
}

export interface RunnerExit {
  /** A signal, an exit code, or why the supervisor killed it. */
  how: string;
  stderr: string;
  /** How many cells it held. */
  cells: number;
  /** The cells that were using the CPU at its last report. */
  suspects: number[];
}

/** What V8 or the runner writes to stderr when it aborts for lack of memory. */
const MEMORY_ABORT = /out of memory|\bOOM\b|invalid (size|array length|table size)|allocation failed/i;

/** The error of a cell whose runner has exited. It says whether that cell was the cause. */
export function explainRunnerExit(
  { how, stderr, cells, suspects }: RunnerExit,
  cell: number,
  memoryBytes: number,
): string {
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
