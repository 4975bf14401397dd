// What an undo does to folders.
import { chmodSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { attempt } from "../base/errors.ts";
import { cannot } from "../os/file-errors.ts";
import { entryAt } from "../os/files.ts";
import { ancestry, confirmUnmoved } from "../os/paths.ts";
import { permissionsOf } from "../os/permissions.ts";

const OWNER_WRITES = 0o200;

/** A folder with this mode comes back right when it is made for a file that is restored. */
export const USUAL_FOLDER_MODE = 0o755;

interface FolderMode {
  path: string;
  mode: number;
}

function restoring(path: string, change: () => void): void {
  try {
    confirmUnmoved(path);
    change();
  } catch (error) {
    cannot("restore", path)(error);
  }
}

/** Those of the folders that would not come back as they are. Undefined if there are none. */
export function unusualFolders(paths: readonly string[]): FolderMode[] | undefined {
  const unusual = paths.flatMap((path) => {
    const stats = entryAt(path);
    const mode = stats?.isDirectory() ? permissionsOf(stats) : USUAL_FOLDER_MODE;
    return mode === USUAL_FOLDER_MODE ? [] : { path, mode };
  });
  return unusual.length > 0 ? unusual : undefined;
}

export function makeFolder(path: string): void {
  restoring(path, () => mkdirSync(path, { recursive: true }));
}

/** Leaves out those that are no folders now. The deepest come first, since a mode may close the way to them. */
export function setFolderModes(folders: readonly FolderMode[]): void {
  const modes = new Map(folders.map(({ path, mode }) => [path, mode]));
  for (const [path, mode] of [...modes].sort(([a], [b]) => b.length - a.length))
    if (entryAt(path)?.isDirectory()) restoring(path, () => chmodSync(path, mode));
}

/** Runs a job that makes, replaces or removes these paths, whose folders an archive or Go may have left read-only. */
export async function whileWritable(paths: readonly string[], job: () => Promise<void>): Promise<void> {
  const opened: FolderMode[] = [];
  try {
    for (const parent of new Set(paths.map((each) => dirname(each)))) {
      const path = ancestry(parent).find(entryAt) ?? parent;
      const stats = entryAt(path);
      if (!stats?.isDirectory() || stats.mode & OWNER_WRITES) continue;
      const mode = permissionsOf(stats);
      // If it is somebody else's folder, the write may still be allowed, and says why if it is not.
      attempt(() => {
        restoring(path, () => chmodSync(path, mode | OWNER_WRITES));
        opened.push({ path, mode });
      });
    }
    await job();
  } finally {
    setFolderModes(opened);
  }
}
