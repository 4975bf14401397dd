// What a thread's commands leave in their /tmp. It lies in `CODE_MODE_HOME`, and outlasts the process.
import { execFile } from "node:child_process";
import { mkdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { attempt } from "../base/errors.ts";
import { sha256 } from "../os/digest.ts";
import { entriesOf, entryAt, readSmallFile } from "../os/files.ts";
import { realPath } from "../os/paths.ts";
import { SYSTEM_PATH } from "../os/processes/process-tree.ts";

const GIB = 2 ** 30;
/** For each sandbox of a thread that has closed, and for all such threads together. */
export const SCRATCH_LIMITS = { bytes: GIB, allBytes: 5 * GIB, days: 7 };

/** The folder of one of a thread's sandboxes, and what it holds. */
export interface Scratch {
  root: string;
  /** `TMPDIR`. On Linux, commands see it as /tmp. */
  temp: string;
  /** Mounted over hidden files. It has no permissions, so nothing can open it. */
  lockedFile: string;
}

/** The name is short, since a socket's whole path must fit in about 100 bytes. */
export const scratchFolderOf = (home: string, threadId: string): string =>
  join(realPath(home), "tmp", sha256(threadId).slice(0, 12));

/** Written when the thread closes, so a folder that has none may be in use. */
const sizeFile = (threadFolder: string): string => join(threadFolder, "size");

export function scratchIn(threadFolder: string, name: string): Scratch {
  const root = join(threadFolder, name);
  return { root, temp: join(root, "tmp"), lockedFile: join(root, "locked-file") };
}

/** Creates what is missing, and puts off its expiry. */
export function prepareScratch({ root, temp, lockedFile }: Scratch): void {
  mkdirSync(temp, { recursive: true, mode: 0o700 });
  if (!entryAt(lockedFile)) writeFileSync(lockedFile, "", { mode: 0 });
  if (entryAt(sizeFile(dirname(root)))) rmSync(sizeFile(dirname(root)));
  utimesSync(dirname(root), new Date(), new Date());
}

function runScript(script: string, paths: readonly string[]): Promise<string> {
  const options = { cwd: "/", env: { PATH: SYSTEM_PATH }, maxBuffer: 1 << 26 };
  return new Promise((resolve) =>
    execFile("/bin/sh", ["-c", script, "sh", ...paths], options, (_, out) => resolve(out)),
  );
}

/** Commands may have left folders that cannot be written to, as Go's module cache does. No link is followed. */
export async function removeScratch(...paths: string[]): Promise<void> {
  const script = 'for each; do [ -L "$each" ] || chmod -R u+rwX "$each"; rm -rf "$each"; done';
  if (paths.length > 0) await runScript(script, paths);
}

/** The sizes of a folder's entries, the largest first. */
async function sizesIn(folder: string): Promise<{ path: string; bytes: number }[]> {
  const names = new Set(entriesOf(folder));
  const table = names.size > 0 ? await runScript('cd "$1" && find . ! -name . -prune -exec du -sk {} +', [folder]) : "";
  return Array.from(table.matchAll(/^(\d+)\t\.\/(.*)$/gm), ([, size, name = ""]) => ({
    name,
    bytes: Number(size) * 1024,
  }))
    .filter(({ name }) => names.has(name))
    .map(({ name, bytes }) => ({ path: join(folder, name), bytes }))
    .sort((a, b) => b.bytes - a.bytes);
}

/** Takes from the front of the list until the rest fits. */
function overflowOf<Item extends { bytes: number }>(items: readonly Item[], limit: number): Item[] {
  let left = items.reduce((sum, { bytes }) => sum + bytes, 0);
  return items.filter(({ bytes }) => left > limit && (left -= bytes) >= 0);
}

/** For a thread whose commands have all ended: removes its largest entries until it fits, and gives their paths. */
export async function trimScratch(threadFolder: string, limits = SCRATCH_LIMITS): Promise<string[]> {
  const removed: string[] = [];
  let bytes = 0;
  for (const name of entriesOf(threadFolder)) {
    const { temp, lockedFile } = scratchIn(threadFolder, name);
    // A backup of the folder would stumble over it.
    attempt(() => rmSync(lockedFile));
    const entries = await sizesIn(temp);
    const over = overflowOf(entries, limits.bytes);
    for (const { path } of over) await removeScratch(path);
    removed.push(...over.map(({ path }) => path));
    bytes += entries.slice(over.length).reduce((sum, entry) => sum + entry.bytes, 0);
  }
  attempt(() => writeFileSync(sizeFile(threadFolder), String(bytes)));
  return removed;
}

/** Removes the folders that have expired, and the oldest of closed threads until the rest fit. */
export async function sweepScratch(parent: string, limits = SCRATCH_LIMITS): Promise<void> {
  const folders = entriesOf(parent)
    .map((name) => join(parent, name))
    .map((path) => ({ path, usedAt: entryAt(path)?.mtimeMs ?? 0, bytes: Number(readSmallFile(sizeFile(path))) || 0 }))
    .sort((a, b) => a.usedAt - b.usedAt);
  const expired = folders.filter(({ usedAt }) => Date.now() - usedAt > limits.days * 86_400_000);
  const closed = folders.slice(expired.length).filter(({ bytes }) => bytes > 0);
  await removeScratch(...[...expired, ...overflowOf(closed, limits.allBytes)].map(({ path }) => path));
}
