import type { Stats } from "node:fs";

/** A file's mode without the bits for its type, as `chmod` takes it. */
export const permissionsOf = ({ mode }: Stats): number => mode & 0o7777;

/** Whether this is a folder of the user's own that they cannot list, enter or write to. */
export function isLockedFolder(entry: Stats): boolean {
  return entry.isDirectory() && entry.uid === process.getuid?.() && (entry.mode & 0o700) !== 0o700;
}
