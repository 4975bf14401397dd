import { lstat, readdir } from "node:fs/promises";
import path from "node:path";

/** The size of the files beneath a folder. What is missing, or is deleted meanwhile, counts as nothing. */
export async function sizeOfFolder(folder: string): Promise<number> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  let bytes = 0;
  for (const entry of entries) {
    const file = path.join(folder, entry.name);
    bytes += entry.isDirectory() ? await sizeOfFolder(file) : ((await lstat(file).catch(() => undefined))?.size ?? 0);
  }
  return bytes;
}
