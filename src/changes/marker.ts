import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import path from "node:path";
import { threadsIn } from "../os/home.ts";
import { inSlice } from "../os/slices.ts";

/** In a thread's folder while one of its edits may be half done, so that a start finds it without reading journals. */
export const markerIn = (threadFolder: string): string => path.join(threadFolder, "editing");

export const mayHaveInterruptedEdit = (threadFolder: string): boolean => existsSync(markerIn(threadFolder));

/** For a window that has not loaded the owner, and would only do so for this. */
export async function someEditMayBeInterrupted(home: string): Promise<boolean> {
  const threads = threadsIn(home);
  const ids = await readdir(threads).catch(() => []);
  const marked = ids.map((id) => inSlice(() => mayHaveInterruptedEdit(path.join(threads, id))));
  return (await Promise.all(marked)).includes(true);
}
