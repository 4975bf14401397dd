import type { Thread } from "../agent/thread.ts";
import type { Threads } from "../agent/threads.ts";
import type { HostControl } from "../cells/host-control.ts";
import type { OpenedThread } from "../protocol/app.ts";
import { CodeModeError } from "../protocol/errors.ts";
import { VERSION } from "../protocol/version.ts";
import { createChangeHandlers } from "./change-methods.ts";
import type { Connection, Handlers } from "./connection.ts";

const DEFAULT_PAGE = 100;

function subscribe(thread: Thread, client: Connection): OpenedThread {
  // Nothing waits between these two, so the client's first event is the one after the snapshot.
  const snapshot = thread.snapshot();
  client.subscriptions.add(thread.summary.id);
  return { thread: thread.summary, snapshot, readOnly: null };
}

/** What each request of the app protocol does. */
export function createHandlers(threads: Threads, host: HostControl): Handlers {
  return {
    initialize({ capabilities }, client) {
      client.capabilities = capabilities ?? {};
      return { userAgent: `code-mode/${VERSION}` };
    },

    "thread/start": async ({ cwd }, client) => subscribe(await threads.start(cwd), client),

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

    "turn/start": async ({ threadId, input }) => ({ turn: await (await threads.get(threadId)).startTurn(input) }),

    async "turn/interrupt"({ threadId, turnId }) {
      await (await threads.get(threadId)).interrupt(turnId);
      return {};
    },

    async "cell/run"({ threadId, source }) {
      const { cellId, id } = await (await threads.get(threadId)).runCell(source);
      return { cellId, itemId: id };
    },

    async "cell/terminate"({ threadId, cellId }) {
      await (await threads.get(threadId)).terminateCell(cellId);
      return {};
    },

    "cell/list": () => ({
      data: threads
        .loaded()
        .flatMap((thread) => thread.runningCells().map((cell) => ({ thread: thread.summary, cell }))),
    }),

    "store/read": async ({ threadId, key }) => (await threads.get(threadId)).store.preview(key),

    async "thread/approveGuardianDeniedAction"({ threadId, itemId }) {
      (await threads.get(threadId)).overrideGuardian(itemId);
      return {};
    },

    async "process/stop"({ threadId, sessionId }) {
      await (await threads.get(threadId)).stopProcess(sessionId);
      return {};
    },

    async "approval/respond"({ threadId, requestId, decision, reason }) {
      const thread = threads.loaded().find(({ summary }) => summary.id === threadId);
      return { applied: (await thread?.answer(requestId, decision, reason)) ?? false };
    },

    ...createChangeHandlers(threads),

    "host/start": async () => ({ host: await host.start() }),
    "host/restart": async () => ({ host: await host.restart() }),
    "host/test": () => host.test(),
  };
}
