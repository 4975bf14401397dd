import type { Stats } from "node:fs";

/** Differs once a file has been written, replaced or removed. */
export function stampOf(stats: Stats | undefined): string {
  return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : "missing";
}
