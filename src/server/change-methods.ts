import { CodeModeError } from "../base/errors.ts";
import type { ChangeSet } from "../changes/change-set.ts";
import { listChanges, readChange } from "../changes/review.ts";
import type { CHANGE_METHODS } from "../protocol/app/changes.ts";
import type { ThreadId } from "../protocol/ids.ts";
import type { ThreadRegistry } from "../threads/registry.ts";
import type { Buffers } from "../tools/edits/buffers.ts";
import type { Handlers } from "./connection.ts";

/** What the requests that review a thread's edits do. */
export function createChangeHandlers(
  threads: ThreadRegistry,
  buffers: Buffers | undefined,
): Pick<Handlers, keyof typeof CHANGE_METHODS> {
  const changesOf = async (id: ThreadId): Promise<ChangeSet> => (await threads.writable(id)).changes;
  return {
    "changes/list": async ({ threadId, scope }) => listChanges(await threads.contentsOf(threadId), scope, buffers),
    "changes/read": async ({ threadId, scope, path }) =>
      readChange(await threads.contentsOf(threadId), scope, path, buffers),
    async "changes/keep"({ threadId, scope, paths }) {
      await (await changesOf(threadId)).keep(scope, paths);
    },
    "changes/undo": async ({ threadId, scope, paths, force = false }) =>
      (await changesOf(threadId)).undo(scope, paths, force),
    "changes/redo": async ({ threadId, undoId, force = false }) => (await changesOf(threadId)).redo(undoId, force),
    async "changes/restore"({ threadId, turnId, force = false }) {
      const thread = await threads.writable(threadId);
      if (thread.isRunning)
        throw new CodeModeError("conflict", "The thread is still working. Wait for it, or stop it, and then restore.");
      return thread.changes.restore(turnId, force);
    },
    "changes/interrupted": async ({ cwd }) => ({ data: await threads.interruptedEdits(cwd) }),
  };
}
