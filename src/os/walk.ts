import type { Dirent } from "node:fs";
import { readdir } from "node:fs/promises";
import { sep } from "node:path";

/** Few enough that other work on files does not queue behind them. */
const FOLDERS_AT_ONCE = 32;

/**
 * Shows `visit` every entry beneath `roots`, breadth first, and enters the folders for which it gives true. Links are
 * not followed, and a folder that cannot be listed counts as empty. Gives how many folders it listed.
 */
export async function walkFolders(
  roots: readonly string[],
  maxFolders: number,
  visit: (path: string, entry: Dirent) => boolean,
  onProgress?: (listed: number) => void,
): Promise<number> {
  const queue = [...roots];
  async function list(folder: string): Promise<void> {
    const prefix = folder.endsWith(sep) ? folder : folder + sep;
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
      const path = prefix + entry.name;
      if (visit(path, entry) && entry.isDirectory() && queue.length < maxFolders) queue.push(path);
    }
  }
  for (let listed = 0; listed < queue.length;) {
    const batch = queue.slice(listed, listed + FOLDERS_AT_ONCE);
    await Promise.all(batch.map(list));
    listed += batch.length;
    onProgress?.(listed);
  }
  return queue.length;
}
