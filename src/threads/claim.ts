import { setTimeout } from "node:timers/promises";
import { CodeModeError } from "../base/errors.ts";
import { Blobs } from "../journal/blobs.ts";
import type { ThreadDirectory } from "../journal/directory.ts";
import { JournalFile } from "../journal/file.ts";
import { decodeLine } from "../journal/lines.ts";
import { tryLock } from "../journal/lock.ts";
import { journalSize, readBytes, readHeader } from "../journal/reading.ts";
import type { ThreadView } from "../journal/view.ts";
import type { ThreadId } from "../protocol/ids.ts";

/** Long enough for a writer to end commands that ignore a polite signal. */
const HANDOVER_MS = 10_000;
const RETRY_MS = 20;

/**
 * How hard to try for the lock of a thread that another process writes. `ifFree`: not at all. `ask`: get it if that
 * process is idle. `take`: get it whatever runs there.
 */
export type Claim = "ifFree" | "ask" | "take";

export function busyElsewhere(): CodeModeError {
  return new CodeModeError(
    "thread_locked",
    "Another window or terminal is working in this thread. Wait for it, or take the thread over, which stops that work.",
  );
}

/** Whether another process is waiting for this thread's lock. An older signal was left by one that died. */
export function isWanted(directory: ThreadDirectory, id: ThreadId, signal: "ask" | "take"): boolean {
  return (directory.ageMs(signal, id) ?? Infinity) < HANDOVER_MS;
}

/** A process that has asked for the lock is the next to have it. */
function lockIfFree(directory: ThreadDirectory, id: ThreadId): (() => void) | undefined {
  return isWanted(directory, id, "ask") || isWanted(directory, id, "take")
    ? undefined
    : tryLock(directory.folderOf(id));
}

export function isFree(directory: ThreadDirectory, id: ThreadId): boolean {
  const unlock = directory.has(id) ? lockIfFree(directory, id) : () => {};
  unlock?.();
  return unlock !== undefined;
}

/** Gives the function that frees the lock. Only `ifFree` can give undefined: the others reject with `thread_locked`. */
export async function claimLock(
  directory: ThreadDirectory,
  id: ThreadId,
  claim: Claim,
): Promise<(() => void) | undefined> {
  const folder = directory.folderOf(id);
  if (claim === "ifFree") return lockIfFree(directory, id);
  const free = tryLock(folder);
  if (free) return free;
  directory.raise(claim, id);
  try {
    for (const deadline = performance.now() + HANDOVER_MS; performance.now() < deadline;) {
      await setTimeout(RETRY_MS);
      const wasRefused = !directory.isRaised(claim, id);
      const unlock = tryLock(folder);
      if (unlock) return unlock;
      if (wasRefused) throw busyElsewhere();
    }
  } finally {
    directory.lower(claim, id);
  }
  throw new CodeModeError(
    "thread_locked",
    "The window or terminal that has this thread does not answer. Close it or end its process, or fork the thread.",
  );
}

/** Reads what the last writer added, and opens the journal for appending. The caller has just taken the lock. */
export async function continueJournal(view: ThreadView, unlock: () => void): Promise<JournalFile> {
  const { folder } = view;
  readHeader(folder);
  await view.readOn();
  const size = journalSize(folder);
  const journal = JournalFile.resume(folder, size, unlock);
  if (readBytes(folder, size - 1, 1).toString() === "\n") return journal;
  const tail = readBytes(folder, view.readTo, size - view.readTo).toString();
  const record = await decodeLine(tail, new Blobs(folder));
  if (record && !("unknown" in record)) view.apply(record, () => view.readTo);
  if (!record && tail.trim() !== "") view.recovery.damagedLines++;
  journal.endLine();
  return journal;
}
