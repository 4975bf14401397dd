import type { Stats } from "node:fs";

/** A string that changes whenever the file is written, replaced or removed. */
export function stampOf(stats: Stats | undefined): string {
  return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : "missing";
}
