// The folders of a walk. ripgrep names only files.
import type { Dirent } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type { FileFilter } from "./glob.ts";
import { namesOf } from "./wildcards.ts";

/** The folder that holds a path, as in `./src/` for `./src/a.ts` or `./src/a/`. */
export const parentOf = (printed: string): string => printed.slice(0, printed.lastIndexOf("/", printed.length - 2) + 1);

/** The files that show which folders a filter could take: all those under the folder that its last name is in. */
export function filesAround(filter: FileFilter | undefined): FileFilter | undefined {
  if (!filter || filter.negated) return undefined;
  const patterns = filter.patterns.map((pattern) => [...namesOf(pattern).slice(0, -1), "**"].join("/"));
  return { patterns, negated: false };
}

function depthOf(filter: FileFilter | undefined): number {
  if (!filter || filter.negated) return Infinity;
  return Math.max(...filter.patterns.map(namesOf).map((names) => (names.includes("**") ? Infinity : names.length)));
}

/**
 * The folders under `root`, as deep as the filter reaches, given those that have a file of the walk directly in them.
 * One with no file at all counts too, and one with only ignored files does not.
 */
export async function findFolders(
  root: string,
  withFiles: Iterable<string>,
  filter: FileFilter | undefined,
  signal: AbortSignal,
): Promise<string[]> {
  const inUse = new Set<string>();
  for (let folder of withFiles)
    for (; folder !== "./" && !inUse.has(folder); folder = parentOf(folder)) inUse.add(folder);

  const entriesIn = (folder: string): Promise<Dirent[] | undefined> =>
    readdir(join(root, folder), { withFileTypes: true }).catch(() => undefined);
  async function isEmpty(folder: string): Promise<boolean> {
    const entries = await entriesIn(folder);
    if (!entries?.every((entry) => entry.isDirectory())) return false;
    for (const { name } of entries) if (!(await isEmpty(`${folder}${name}/`))) return false;
    return true;
  }

  const found: string[] = [];
  async function visit(folder: string, depth: number): Promise<void> {
    signal.throwIfAborted();
    for (const entry of depth > 0 ? ((await entriesIn(folder)) ?? []) : []) {
      const inner = `${folder}${entry.name}/`;
      if (!entry.isDirectory() || entry.name === ".git" || !(inUse.has(inner) || (await isEmpty(inner)))) continue;
      found.push(inner);
      await visit(inner, depth - 1);
    }
  }
  await visit("./", depthOf(filter));
  return found;
}
