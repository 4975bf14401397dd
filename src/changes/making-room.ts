import { count, listSome } from "../base/text.ts";
import type { Recorder } from "../journal/recorder.ts";
import type { UndoStore } from "./undo-store.ts";
import { STALE_DAYS } from "./workspace/calls.ts";

/** Keeps the workspace's copies within their quota, before an edit or a command adds to them. It never rejects. */
export async function makeRoom(undoStore: UndoStore, recorder: Recorder): Promise<void> {
  // If this fails, so does the copying that follows, and that says why.
  const threads = await undoStore.call("makeRoom", undefined).catch(() => []);
  if (threads.length === 0) return;
  const text =
    `The copies for undo reached their quota. Some changes in ${count(threads.length, "thread")} had waited over ` +
    `${STALE_DAYS} days for review, and can no longer be undone: ${listSome(threads)}. To keep more, raise codeMode.undo.quotaMiB.`;
  recorder.notice("warning", text, recorder.currentTurn);
}
