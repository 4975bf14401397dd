// A mount needs a mount point, so a reserved path that does not exist gets an empty placeholder folder while commands
// run, as do its missing parents. Removing a placeholder would undo the mount for every command, so each process that
// relies on it keeps a marker inside.
import { chmodSync, mkdirSync, rmdirSync, unlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { attempt } from "../../base/errors.ts";
import { entriesOf, entryAt, readSmallFile } from "../../os/files.ts";
import type { GuardedPath } from "../guards.ts";

/** The sticky bit tells a placeholder from a folder that the person made. */
const STICKY = 0o1000;
/** Write permission for others. Shared folders such as /tmp have the sticky bit too, and are not placeholders. */
const SHARED = 0o022;
const MARKER = /^\.in-use-by-(\d+)$/;
const OWN_MARKER = `.in-use-by-${process.pid}`;

/** How many commands of this process rely on each placeholder. */
const held = new Map<string, { users: number }>();

const isPlaceholder = (folder: string): boolean => {
  const entry = entryAt(folder);
  return entry !== undefined && entry.isDirectory() && (entry.mode & (STICKY | SHARED)) === STICKY;
};

/** A file cannot hold markers, so they go in a folder beside it. */
export const markerFolder = ({ path, neutralText }: GuardedPath): string => (neutralText ? `${path}.code-mode` : path);

/** Whether the folder is a placeholder that nobody has put anything in. */
export function isEmptyPlaceholder(folder: string): boolean {
  return isPlaceholder(folder) && entriesOf(folder).every((name) => MARKER.test(name));
}

function create(guard: GuardedPath): void {
  const folder = markerFolder(guard);
  // Another process may remove the folder between the two steps.
  for (let tries = 0; tries < 3 && !entryAt(join(folder, OWN_MARKER)); tries++) {
    attempt(() => mkdirSync(folder, { mode: STICKY | 0o755, recursive: true }));
    attempt(() => mkdirSync(join(folder, OWN_MARKER)));
  }
  if (guard.neutralText) attempt(() => writeFileSync(guard.path, guard.neutralText ?? "", { flag: "wx" }));
}

/** Removes a placeholder. If something was put in it, it becomes an ordinary folder instead. */
function removeFolder(folder: string): void {
  attempt(() => rmdirSync(folder));
  if (!isPlaceholder(folder)) return;
  const isInUse = entriesOf(folder).some((name) => MARKER.test(name) || isPlaceholder(join(folder, name)));
  if (!isInUse) attempt(() => chmodSync(folder, 0o755));
}

function remove(guard: GuardedPath): void {
  const folder = markerFolder(guard);
  if (!isPlaceholder(folder)) return;
  let inUse = false;
  for (const name of entriesOf(folder)) {
    const user = MARKER.exec(name)?.[1];
    if (user && name !== OWN_MARKER && entryAt(`/proc/${user}`)) inUse = true;
    else if (user) attempt(() => rmdirSync(join(folder, name)));
  }
  if (inUse) return;
  removeFolder(folder);
  if (entryAt(folder)) return;
  if (guard.neutralText && readSmallFile(guard.path) === guard.neutralText) attempt(() => unlinkSync(guard.path));
  for (let above = dirname(folder); isPlaceholder(above); above = dirname(above)) removeFolder(above);
}

/** Keeps a placeholder at the path until the result is called. Returns undefined if a real file or folder is there. */
export function reserve(guard: GuardedPath): (() => void) | undefined {
  if (entryAt(guard.path) && !isPlaceholder(markerFolder(guard))) return undefined;
  const hold = held.get(guard.path) ?? { users: 0 };
  held.set(guard.path, hold);
  hold.users++;
  create(guard);
  return () => {
    if (--hold.users === 0 && held.delete(guard.path)) remove(guard);
  };
}
