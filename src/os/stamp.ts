import type { Stats } from "node:fs";

/** A string that changes whenever the file is written, replaced or removed. */
export function stampOf(stats: Stats | undefined): string {
  return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : "missing";
}

/** A write in the same tick of the file system's clock leaves a file's times as they were. */
const TICK_MS = { fine: 50, wholeSeconds: 2100 };

/** Whether it changed so recently that it may change again and keep its stamp. */
export function isRecent({ ctimeMs }: Stats, atMs = Date.now()): boolean {
  return atMs - ctimeMs <= (ctimeMs % 1000 === 0 ? TICK_MS.wholeSeconds : TICK_MS.fine);
}
