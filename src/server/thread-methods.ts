import type { Thread } from "../agent/thread.ts";
import type { Threads } from "../agent/threads.ts";
import { CodeModeError } from "../protocol/errors.ts";
import type { OpenedThread, THREAD_METHODS } from "../protocol/thread-methods.ts";
import type { Connection, Handlers } from "./connection.ts";

const DEFAULT_PAGE = 100;

function UNBUILT(): never {
  throw new CodeModeError("internal", "This request is declared, and not served yet.");
}

function subscribe(thread: Thread, client: Connection): OpenedThread {
  // Nothing waits between these two, so the client's first event is the one after the snapshot.
  const snapshot = thread.snapshot();
  client.subscriptions.add(thread.summary.id);
  return { thread: thread.summary, snapshot, readOnly: null };
}

/** What the requests that open, find and manage threads do. */
export function createThreadHandlers(threads: Threads): Pick<Handlers, keyof typeof THREAD_METHODS> {
  return {
    async "thread/start"({ cwd, options }, client) {
      const thread = await threads.start(cwd);
      if (options) thread.controls.configure(options);
      return subscribe(thread, client);
    },

    async "thread/resume"({ threadId }, client) {
      try {
        return subscribe(await threads.get(threadId), client);
      } catch (error) {
        if (!(error instanceof CodeModeError && error.code === "thread_locked")) throw error;
        return { ...(await threads.read(threadId)), readOnly: error.message };
      }
    },

    "thread/unsubscribe"({ threadId }, client) {
      client.subscriptions.delete(threadId);
      return {};
    },

    async "thread/list"({ cwd, cursor, limit }) {
      const all = await threads.list(cwd ?? undefined);
      const start = Number(cursor ?? 0);
      const end = start + (limit ?? DEFAULT_PAGE);
      return { data: all.slice(start, end), nextCursor: end < all.length ? String(end) : null };
    },

    "thread/read": ({ threadId }) => threads.read(threadId),
    "thread/takeOver": UNBUILT,
    "thread/fork": UNBUILT,
    "thread/items": UNBUILT,
    "thread/name/set": UNBUILT,
    "thread/archive": UNBUILT,
    "thread/unarchive": UNBUILT,
    "thread/delete": UNBUILT,
    "thread/export": UNBUILT,
  };
}
