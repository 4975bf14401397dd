import type { AppClient } from "../../src/protocol/app/client.ts";
import type { MessageEdit } from "../../src/protocol/app/sidebar.ts";
import type { EditorLink } from "./editor-link.ts";
import type { OpenThread } from "./open-thread.ts";

/** What a running command changes is not known until it ends. */
export const mayHaveChanges = (thread: OpenThread): boolean =>
  thread.changes.value.revision > 0 || thread.isWorking.value;

/**
 * Takes back what the person has ticked, before an edited message is sent. False if they cancelled. The files go first,
 * since only they can raise a question, and a restore needs the turn that the rewind removes.
 */
export async function takeBack(
  { client, link }: { client: AppClient; link: EditorLink },
  thread: OpenThread,
  { turnId, conversation, files }: MessageEdit,
): Promise<boolean> {
  if (turnId === null) return true;
  const threadId = thread.id;
  if (files && mayHaveChanges(thread)) {
    const turn = thread.runningTurn.value;
    if (turn) await client.request("turn/interrupt", { threadId, turnId: turn.id });
    for (const { cell } of thread.timeline.value.runningCells.value)
      await client.request("cell/terminate", { threadId, cellId: cell.cellId });
    if (!(await link.ask("restoreFiles", { threadId, turnId }))) return false;
  }
  if (conversation) await client.request("thread/rewind", { threadId, turnId });
  return true;
}
