// Ways to inspect files that never throw or block, for places where a command may have put anything.
import { lstatSync, readdirSync, readFileSync, type Stats, statSync } from "node:fs";
import { attempt } from "../base/errors.ts";

const MAX_SMALL_FILE_BYTES = 1 << 20;

/** Describes a link itself, not what it leads to. */
export function entryAt(path: string): Stats | undefined {
  return attempt(() => lstatSync(path, { throwIfNoEntry: false }));
}

export function entriesOf(folder: string): string[] {
  return attempt(() => readdirSync(folder)) ?? [];
}

/** The text of a regular file of up to 1 MiB. Anything else gives an empty string. */
export function readSmallFile(path: string): string {
  const stats = attempt(() => statSync(path, { throwIfNoEntry: false }));
  return (stats?.isFile() && stats.size <= MAX_SMALL_FILE_BYTES && attempt(() => readFileSync(path, "utf8"))) || "";
}
