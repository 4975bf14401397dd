import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import path from "node:path";
import { threadsIn } from "../os/home.ts";

/**
 * This file exists while one of the thread's edits may be half done, so that start-up need not read journals to tell.
 */
export const editMarkerIn = (threadFolder: string): string => path.join(threadFolder, "editing");

export const mayHaveInterruptedEdit = (threadFolder: string): boolean => existsSync(editMarkerIn(threadFolder));

/** This file exists while one of the thread's commands may have changed what its journal does not have yet. */
export const commandMarkerIn = (threadFolder: string): string => path.join(threadFolder, "commands");

export const mayHaveUnseenChanges = (threadFolder: string): boolean => existsSync(commandMarkerIn(threadFolder));

/** Lets a window decide whether it has to load the rest of the extension at start-up. */
export async function someEditMayBeInterrupted(home: string): Promise<boolean> {
  const threads = threadsIn(home);
  const ids = await readdir(threads).catch(() => []);
  return ids.some((id) => mayHaveInterruptedEdit(path.join(threads, id)));
}
