import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import path from "node:path";
import { threadsIn } from "../os/home.ts";

/** In a thread's folder while one of its edits may be half done, so that a start finds it without reading journals. */
export const markerIn = (threadFolder: string): string => path.join(threadFolder, "editing");

export const mayHaveInterruptedEdit = (threadFolder: string): boolean => existsSync(markerIn(threadFolder));

/** For a window that has not loaded the owner, and would only do so for this. */
export async function someEditMayBeInterrupted(home: string): Promise<boolean> {
  const threads = threadsIn(home);
  const ids = await readdir(threads).catch(() => []);
  return ids.some((id) => mayHaveInterruptedEdit(path.join(threads, id)));
}
