import type { OpenedThread, THREAD_METHODS } from "../protocol/app/thread-methods.ts";
import type { LoadedThread } from "../threads/loaded-threads.ts";
import type { ThreadRegistry } from "../threads/registry.ts";
import type { ClientConnection, Handlers } from "./connection.ts";

const FOLLOWING = "Another window or terminal has this thread, and you are following along.";

function subscribe(thread: LoadedThread, client: ClientConnection): OpenedThread {
  // Nothing waits between these two, so the client's first event is the one after the snapshot.
  const snapshot = thread.snapshot();
  client.subscriptions.add(thread.id);
  return { thread: thread.summary, snapshot, readOnly: thread.isWriter ? null : FOLLOWING };
}

/** What the requests that open, find and manage threads do. */
export function createThreadHandlers(threads: ThreadRegistry): Pick<Handlers, keyof typeof THREAD_METHODS> {
  return {
    async "thread/start"({ cwd, options, ephemeral }, client) {
      const thread = await threads.start(cwd, ephemeral);
      if (options) (await thread.load()).controls.configure(options);
      return subscribe(thread, client);
    },

    "thread/resume": async ({ threadId }, client) => subscribe(await threads.open(threadId), client),
    "thread/takeOver": async ({ threadId }, client) => subscribe(await threads.open(threadId, "take"), client),

    async "thread/fork"({ threadId, lastTurnId, ephemeral }, client) {
      return subscribe(await threads.fork(threadId, lastTurnId ?? undefined, ephemeral ?? false), client);
    },

    "thread/unsubscribe"({ threadId }, client) {
      client.subscriptions.delete(threadId);
    },

    "thread/list": (params) => threads.list(params),
    "thread/read": ({ threadId }) => threads.read(threadId),
    "thread/items": async ({ threadId, before }) => (await threads.viewOf(threadId)).page(before),

    async "thread/export"({ threadId }) {
      const { exportMarkdown } = await import("../threads/export-markdown.ts");
      return { markdown: await exportMarkdown(await threads.viewOf(threadId)) };
    },

    async "thread/name/set"({ threadId, name }) {
      await threads.rename(threadId, name);
    },

    async "thread/archive"({ threadId }) {
      await threads.setArchived(threadId, true);
    },

    "thread/unarchive": async ({ threadId }) => ({ thread: await threads.setArchived(threadId, false) }),

    async "thread/delete"({ threadId }) {
      await threads.delete(threadId);
    },
  };
}
