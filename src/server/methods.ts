import { VERSION } from "../base/version.ts";
import type { ToolRegistry } from "../cells/catalog/tool-registry.ts";
import type { HostControl } from "../cells/hosts/host-control.ts";
import type { McpServers } from "../mcp/servers.ts";
import type { ThreadRegistry } from "../threads/registry.ts";
import type { Backlog } from "./backlog.ts";
import { createChangeHandlers } from "./change-methods.ts";
import type { Handlers } from "./connection.ts";
import { createMcpHandlers } from "./mcp-methods.ts";
import { createThreadHandlers } from "./thread-methods.ts";
import { createTurnHandlers } from "./turn-methods.ts";

export interface Owner {
  threads: ThreadRegistry;
  host: HostControl;
  catalogs: ToolRegistry;
  mcp: McpServers;
  backlog: Backlog;
}

/** What each request of the app protocol does. */
export function createHandlers({ threads, host, catalogs, mcp, backlog }: Owner): Handlers {
  return {
    initialize({ capabilities }, client) {
      client.capabilities = capabilities ?? {};
      return { userAgent: `code-mode/${VERSION}` };
    },

    async "cell/run"({ threadId, source }) {
      const { cellId, id } = await (await threads.get(threadId)).controls.runCell(source);
      return { cellId, itemId: id };
    },

    async "cell/terminate"({ threadId, cellId }) {
      await (await threads.get(threadId)).controls.terminateCell(cellId);
    },

    "cell/list": () => ({
      data: [...threads.loaded.values()].flatMap((thread) =>
        thread.runningCells().map((cell) => ({ thread: thread.summary, cell })),
      ),
    }),

    "catalog/declarations": async ({ cwd }) => ({ source: await catalogs.declarations(cwd) }),
    "store/read": async ({ threadId, key }) => (await threads.view(threadId)).store.preview(key),
    async "store/delete"({ threadId, key }) {
      await (await threads.get(threadId)).controls.deleteKey(key);
    },

    async "thread/approveGuardianDeniedAction"({ threadId, itemId }) {
      await (await threads.get(threadId)).controls.overrideGuardian(itemId);
    },

    async "process/stop"({ threadId, sessionId }) {
      await (await threads.get(threadId)).controls.stopProcess(sessionId);
    },

    async "approval/respond"({ threadId, requestId, decision, reason, itemId }) {
      const thread = threads.loaded.get(threadId);
      return { applied: (await thread?.controls.answer(requestId, decision, reason, itemId)) ?? false };
    },

    ...createThreadHandlers(threads),
    "thread/sync": (params, client) => backlog.sync(params, client),
    ...createTurnHandlers(threads),
    ...createChangeHandlers(threads),
    ...createMcpHandlers(mcp),

    "host/start": async () => ({ host: await host.start() }),
    "host/restart": async () => ({ host: await host.restart() }),
    "host/test": () => host.test(),
  };
}
