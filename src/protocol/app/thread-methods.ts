import * as z from "zod";
import { ThreadId as threadId, TurnId } from "../ids.ts";
import { ThreadOptions } from "./thread-options.ts";
import { Page, Snapshot, ThreadSummary } from "./thread.ts";

const Empty = z.object({});

const OpenedThread = z.object({
  thread: ThreadSummary,
  snapshot: Snapshot,
  /** Set while another window or terminal writes this thread: why it cannot be changed from here. */
  readOnly: z.string().nullable(),
});
export type OpenedThread = z.infer<typeof OpenedThread>;

/** The requests that open, find and manage threads. Those that give an opened thread subscribe to its events. */
export const THREAD_METHODS = {
  /** An `ephemeral` thread is never listed, and nothing of it stays on disk. */
  "thread/start": {
    params: z.object({ cwd: z.string().min(1), options: ThreadOptions.optional(), ephemeral: z.boolean().optional() }),
    result: OpenedThread,
  },
  /** While another process writes the thread, this one follows along. Refused for an archived thread. */
  /** An archived thread is refused, unless `evenIfArchived` asks to read it. */
  "thread/resume": { params: z.object({ threadId, evenIfArchived: z.boolean().optional() }), result: OpenedThread },
  /** Makes this process the writer. What runs in the other one is stopped, and that one follows along. */
  "thread/takeOver": { params: z.object({ threadId }), result: OpenedThread },
  /** A new thread with the history and the store as they were at the end of `lastTurnId`, or as they are now. */
  "thread/fork": {
    params: z.object({ threadId, lastTurnId: TurnId.nullish(), ephemeral: z.boolean().nullish() }),
    result: OpenedThread,
  },
  /**
   * Takes the conversation and the store back to just before a turn, and stops what runs. Files, their review, grants
   * and options stay: send `changes/restore` first to take the files back too. `branch` is a fork of all that there was.
   */
  "thread/rewind": { params: z.object({ threadId, turnId: TurnId }), result: z.object({ branch: ThreadSummary }) },
  "thread/unsubscribe": { params: z.object({ threadId }), result: Empty },
  /** Any thread, archived too, with no subscription and without becoming its writer. */
  "thread/read": { params: z.object({ threadId }), result: OpenedThread.omit({ readOnly: true }) },
  /** `before` is the `earlier` of a snapshot or a page. */
  "thread/items": { params: z.object({ threadId, before: z.string() }), result: Page },
  /** Newest first. `searchTerm` is looked for in names and messages. */
  "thread/list": {
    params: z.object({
      cwd: z.string().nullish(),
      searchTerm: z.string().max(1000).nullish(),
      archived: z.boolean().nullish(),
      cursor: z.string().nullish(),
      limit: z.int().min(1).max(1000).nullish(),
    }),
    result: z.object({ data: z.array(ThreadSummary), nextCursor: z.string().nullable() }),
  },
  /** An empty name brings back the first message as the title. */
  "thread/name/set": { params: z.object({ threadId, name: z.string().max(200) }), result: Empty },
  "thread/archive": { params: z.object({ threadId }), result: Empty },
  "thread/unarchive": { params: z.object({ threadId }), result: z.object({ thread: ThreadSummary }) },
  /** Stops what runs in the thread, and removes all of it from the disk. */
  "thread/delete": { params: z.object({ threadId }), result: Empty },
  "thread/export": { params: z.object({ threadId }), result: z.object({ markdown: z.string() }) },
};
