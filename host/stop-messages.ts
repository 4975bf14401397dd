import { mebibytes } from "../src/protocol/host/limits.ts";

export const NOTHING_UNDONE =
  "Its store writes were dropped, and earlier ones are intact. Tool calls that it finished were not undone.";

export function stoppedAt(limit: string, remedy: string): string {
  return `The cell was stopped because it went over the ${limit}. ${remedy} ${NOTHING_UNDONE}`;
}

export function outOfMemory(limitBytes: number): string {
  return stoppedAt(`memory limit of ${mebibytes(limitBytes)}`, "Work on less data at a time.");
}
