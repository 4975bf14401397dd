import type { AppScope } from "../agent/app-scope.ts";
import { VERSION } from "../base/version.ts";
import type { HostControl } from "../cells/hosts/host-control.ts";
import type { McpServers } from "../mcp/servers.ts";
import type { ThreadRegistry } from "../threads/registry.ts";
import { previewValue } from "../threads/thread-store.ts";
import type { Backlog } from "./backlog.ts";
import { createChangeHandlers } from "./change-methods.ts";
import type { Handlers } from "./connection.ts";
import { createThreadHandlers } from "./thread-methods.ts";
import { createTurnHandlers } from "./turn-methods.ts";

interface ServerParts {
  threads: ThreadRegistry;
  host: HostControl;
  mcp: McpServers;
  backlog: Backlog;
}

/** What each request of the app protocol does. */
export function createHandlers(app: AppScope, { threads, host, mcp, backlog }: ServerParts): Handlers {
  return {
    initialize({ capabilities }, client) {
      client.capabilities = capabilities ?? {};
      return { userAgent: `code-mode/${VERSION}` };
    },

    async "cell/run"({ threadId, source }) {
      const { cellId, id } = await (await threads.writable(threadId)).controls.runCell(source);
      return { cellId, itemId: id };
    },

    async "cell/terminate"({ threadId, cellId }) {
      await (await threads.writable(threadId)).controls.terminateCell(cellId);
    },

    "cell/list": () => ({
      data: [...threads.loaded.values()].flatMap((thread) =>
        (thread.writable?.runningCells ?? []).map((cell) => ({ thread: thread.summary, cell })),
      ),
    }),

    "catalog/declarations": async ({ cwd }) => ({ source: await app.tools.declarations(cwd) }),
    "store/read": async ({ threadId, key }) => previewValue(await threads.contentsOf(threadId), key),
    async "store/delete"({ threadId, key }) {
      await (await threads.writable(threadId)).controls.deleteKey(key);
    },

    async "thread/approveGuardianDeniedAction"({ threadId, itemId }) {
      await (await threads.writable(threadId)).controls.overrideGuardian(itemId);
    },

    async "process/stop"({ threadId, sessionId }) {
      await (await threads.writable(threadId)).controls.stopProcess(sessionId);
    },

    async "approval/respond"({ threadId, requestId, decision, reason, itemId }) {
      const thread = threads.loaded.get(threadId)?.writable;
      return { applied: (await thread?.controls.answer(requestId, decision, reason, itemId)) ?? false };
    },

    ...createThreadHandlers(threads),
    "thread/sync": (params, client) => backlog.sync(params, client),
    ...createTurnHandlers(threads),
    ...createChangeHandlers(threads, app.buffers),
    "mcp/list": async ({ cwd }) => ({ servers: await mcp.list(cwd) }),
    "mcp/review": ({ cwd, name }) => mcp.of(cwd).review(name),
    "mcp/confirm": ({ cwd, name, fingerprint }) => mcp.of(cwd).confirm(name, fingerprint),
    "mcp/restart": ({ cwd, name }) => mcp.of(cwd).server(name).restart(),
    "mcp/signIn": ({ cwd, name }) => mcp.of(cwd).server(name).signIn(),
    "mcp/signOut": ({ cwd, name }) => mcp.of(cwd).server(name).signOut(),

    "host/start": async () => ({ host: await host.start() }),
    "host/restart": async () => ({ host: await host.restart() }),
    "host/test": () => host.test(),
  };
}
