// Moves what a command planted out of harm's way, and back if the person wants it. Nothing is ever deleted.
import { randomBytes } from "node:crypto";
import { chmodSync, closeSync, lstatSync, mkdirSync, renameSync, rmdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { attempt, codeOf } from "../../base/errors.ts";
import { entriesOf, entryAt } from "../../os/files.ts";
import { ancestry, contains, realPath } from "../../os/paths.ts";
import { isLockedFolder } from "../../os/permissions.ts";
import { openExactly } from "../linux/open-exactly.ts";

export interface Moved {
  from: string;
  to: string;
}

/** Calls `use` with a name for the entry that no link in its folder's path can redirect. */
function pinned(path: string, use: (entry: string) => void): void {
  const folder = openExactly(dirname(path));
  try {
    use(`/proc/self/fd/${folder}/${basename(path)}`);
  } finally {
    closeSync(folder);
  }
}

/** A command may take away the permissions that we need to find or move what it made. */
function reopen(folder: string): void {
  const entry = entryAt(folder);
  if (!entry || !isLockedFolder(entry)) return;
  const descriptor = openExactly(folder);
  attempt(() => chmodSync(`/proc/self/fd/${descriptor}`, entry.mode | 0o700));
  closeSync(descriptor);
}

function move(from: string, to: string): void {
  for (const folder of [dirname(from), from]) reopen(folder);
  pinned(from, (source) => pinned(to, (target) => renameSync(source, target)));
}

function exists(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch (error) {
    if (codeOf(error) !== "EACCES") return false;
    for (const folder of ancestry(dirname(path)).reverse()) attempt(() => reopen(folder));
    return entryAt(path) !== undefined;
  }
}

/** What stands at a name that was missing, apart from the `confirmed` paths. A link on the way to it counts instead. */
export function findStrays(name: string, confirmed: readonly string[]): string[] {
  if (!exists(name) || confirmed.some((path) => contains(path, name))) return [];
  const link = ancestry(name).findLast((path) => entryAt(path)?.isSymbolicLink());
  if (link) return [link];
  if (!entryAt(name)?.isDirectory() || !confirmed.some((path) => contains(name, path))) return [name];
  reopen(name);
  return entriesOf(name).flatMap((entry) => findStrays(join(name, entry), confirmed));
}

/** Moves it into `home`. From another disk that could not be done in one step, so there it is only renamed. */
export function setAside(from: string, home: string): Moved {
  const tag = randomBytes(3).toString("hex");
  const folder = join(home, "set-aside", `${new Date().toISOString().slice(0, 10)}-${tag}`);
  let to = join(folder, basename(from));
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    move(from, (to = join(realPath(folder), basename(from))));
  } catch {
    attempt(() => rmdirSync(folder));
    move(from, (to = `${from}.disabled-${tag}`));
  }
  return { from, to };
}

/** Folders are merged, and no file is replaced. Returns whether all of it went back. */
function merge(from: string, to: string): boolean {
  if (!entryAt(to)) move(from, to);
  else if (entryAt(from)?.isDirectory() && entryAt(to)?.isDirectory()) {
    for (const name of entriesOf(from)) merge(join(from, name), join(to, name));
    attempt(() => pinned(from, rmdirSync));
  }
  return !entryAt(from);
}

/** Returns whether all of it went back. */
export function putBack({ from, to }: Moved): boolean {
  const isBack = attempt(() => {
    for (const folder of ancestry(dirname(from)).reverse()) if (!entryAt(folder)) pinned(folder, mkdirSync);
    return merge(to, from);
  });
  if (dirname(to) !== dirname(from)) attempt(() => rmdirSync(dirname(to)));
  return isBack ?? false;
}
