import type { AppScope } from "../agent/app-scope.ts";
import { listCustomisations } from "../agent/customisations/listing.ts";
import { SlashCommands } from "../agent/customisations/slash-commands.ts";
import { readCutOutput } from "../agent/outputs.ts";
import { NEVER_ABORTED } from "../base/abortable.ts";
import { CodeModeError } from "../base/errors.ts";
import { VERSION } from "../base/version.ts";
import type { HostControl } from "../cells/hosts/host-control.ts";
import type { ChangeSet } from "../changes/change-set.ts";
import { hooksOf } from "../gate/hooks/workspace-hooks.ts";
import type { McpServers } from "../mcp/servers.ts";
import { realPath } from "../os/paths.ts";
import { runningCells } from "../protocol/app/reducer.ts";
import type { OpenedThread } from "../protocol/app/thread-methods.ts";
import type { ThreadId } from "../protocol/ids.ts";
import type { LoadedThread } from "../threads/loaded-threads.ts";
import type { ThreadRegistry } from "../threads/registry.ts";
import { previewValue } from "../threads/thread-store.ts";
import type { WritableThread } from "../threads/writable-thread.ts";
import type { Backlog } from "./backlog.ts";
import type { ClientConnection, Handlers } from "./connection.ts";

interface ServerParts {
  threads: ThreadRegistry;
  host: HostControl;
  mcp: McpServers;
  backlog: Backlog;
}

const ARCHIVED = "This thread is archived. You can read it or fork it.";
const FOLLOWING = "Another window or terminal has this thread, and you are following along.";

function subscribe(thread: LoadedThread, client: ClientConnection): OpenedThread {
  // There is no `await` between these two lines, so the client's first event is the one after the snapshot.
  const snapshot = thread.snapshot();
  client.subscriptions.add(thread.id);
  const readOnly = thread.view.listing.archived ? ARCHIVED : thread.isWriter ? null : FOLLOWING;
  return { thread: thread.summary, snapshot, readOnly };
}

/** What each request of the app protocol does. */
export function createHandlers(app: AppScope, { threads, host, mcp, backlog }: ServerParts): Handlers {
  const changesOf = async (id: ThreadId): Promise<ChangeSet> => (await threads.writable(id)).changes;
  const controlsOf = async (id: ThreadId): Promise<WritableThread["controls"]> => (await threads.writable(id)).controls;
  const turnsOf = async (id: ThreadId): Promise<WritableThread["turns"]> => (await threads.writable(id)).turns;
  return {
    initialize({ capabilities }, client) {
      client.capabilities = capabilities ?? {};
      return { userAgent: `code-mode/${VERSION}` };
    },

    async "cell/run"({ threadId, source }) {
      const { cellId, id } = await (await controlsOf(threadId)).runCell(source);
      return { cellId, itemId: id };
    },

    "cell/terminate": async ({ threadId, cellId }) => (await controlsOf(threadId)).terminateCell(cellId),
    "agent/stop": ({ threadId, agentId }) => threads.transcripts.stop(agentId, threadId),
    "cell/list": () => ({
      data: [...threads.loaded.values()].flatMap((thread) =>
        runningCells(thread.view.state).map((cell) => ({ thread: thread.summary, cell })),
      ),
    }),

    "catalog/declarations": async ({ cwd }) => ({ source: await app.tools.declarations(cwd) }),
    "savedCell/list": ({ cwd }) => app.savedCells.list(cwd),
    "savedCell/checkName": ({ cwd, name }) => ({ problem: app.savedCells.checkName(cwd, name) }),
    "savedCell/save": async ({ cwd, name, description, source }) => ({
      file: await app.savedCells.save(cwd, name, description, source),
    }),
    "store/read": async ({ threadId, key }) => previewValue(await threads.contentsOf(threadId), key),
    "store/delete": async ({ threadId, key }) => (await controlsOf(threadId)).deleteKey(key),
    "thread/approveGuardianDeniedAction": async ({ threadId, itemId }) =>
      (await controlsOf(threadId)).overrideGuardian(itemId),
    "process/list": () => threads.processes.current,
    "process/stop": async ({ threadId, sessionId }) => (await controlsOf(threadId)).stopProcess(sessionId),
    async "approval/respond"({ threadId, requestId, decision, reason, answer, itemId }) {
      const thread = threads.loaded.get(threadId)?.writable;
      return { applied: (await thread?.controls.answer(requestId, decision, answer ?? reason, itemId)) ?? false };
    },

    async "thread/start"({ cwd, options, ephemeral }, client) {
      const thread = await threads.start(cwd, ephemeral);
      if (options) (await thread.load()).controls.configure(options);
      return subscribe(thread, client);
    },

    async "thread/resume"({ threadId, evenIfArchived }, client) {
      if (!threads.transcripts.has(threadId))
        return subscribe(
          await (evenIfArchived ? threads.openEvenIfArchived(threadId) : threads.open(threadId)),
          client,
        );
      const opened = (await threads.transcripts.open(threadId)).watch();
      client.subscriptions.add(threadId);
      return opened;
    },

    "thread/takeOver": async ({ threadId }, client) => subscribe(await threads.open(threadId, "take"), client),

    async "thread/fork"({ threadId, lastTurnId, ephemeral }, client) {
      return subscribe(await threads.fork(threadId, lastTurnId ?? undefined, ephemeral ?? false), client);
    },

    "thread/rewind": async ({ threadId, turnId }) => ({ branch: await threads.rewind(threadId, turnId) }),

    "thread/unsubscribe"({ threadId }, client) {
      client.subscriptions.delete(threadId);
    },

    "thread/list": (params) => threads.list(params),
    "thread/read": ({ threadId }) => threads.read(threadId),
    "thread/items": async ({ threadId, before }) => (await threads.viewOf(threadId)).page(before),

    async "thread/export"({ threadId }) {
      const { exportMarkdown } = await import("../threads/export-markdown.ts");
      const view = await threads.viewOf(threadId);
      return {
        markdown: await exportMarkdown(view, async (id) => (await threads.transcripts.open(id, threadId)).view),
      };
    },

    "thread/name/set": ({ threadId, name }) => threads.rename(threadId, name),
    "thread/archive": ({ threadId }) => threads.setArchived(threadId, true).then(() => {}),
    "thread/unarchive": async ({ threadId }) => ({ thread: await threads.setArchived(threadId, false) }),

    "thread/delete": ({ threadId }) => threads.delete(threadId),
    "thread/sync": (params, client) => backlog.sync(params, client),

    async "turn/start"({ threadId, input, outputSchema }) {
      return { turn: await (await turnsOf(threadId)).start(input, outputSchema) };
    },
    "turn/retry": async ({ threadId, turnId }) => ({ turn: await (await turnsOf(threadId)).retry(turnId) }),

    async "turn/steer"({ threadId, input, expectedTurnId }) {
      return { turnId: (await (await turnsOf(threadId)).steer(expectedTurnId, input)).id };
    },

    "turn/interrupt": async ({ threadId, turnId }) => (await turnsOf(threadId)).interrupt(turnId),
    "turn/resend": async ({ threadId, turnId }) => (await turnsOf(threadId)).resend(turnId),
    "turn/handBack": async ({ threadId, turnId }) => (await turnsOf(threadId)).handBack(turnId),
    "thread/configure": async ({ threadId, options }) => (await controlsOf(threadId)).configure(options),
    "thread/compact/start": async ({ threadId }) => ({ turn: await (await turnsOf(threadId)).compact() }),

    async "output/read"({ threadId, outputId, form }) {
      return { text: await readCutOutput(await threads.contentsOf(threadId), outputId, form) };
    },

    "changes/list": async ({ threadId, scope, checked }) => (await threads.reviewOf(threadId)).list(scope, checked),
    "changes/read": async ({ threadId, scope, path, exact }) =>
      (await threads.reviewOf(threadId)).read(scope, path, exact),
    "changes/preview": async ({ threadId, ...request }) => (await threads.reviewOf(threadId)).preview(request),
    "changes/keep": async ({ threadId, ...selection }) => (await changesOf(threadId)).keep(selection),
    "changes/undo": async ({ threadId, ...request }) => (await changesOf(threadId)).undo(request),
    "changes/redo": async ({ threadId, ...request }) => (await changesOf(threadId)).redo(request),
    async "changes/restore"({ threadId, turnId, ...consent }) {
      const thread = await threads.writable(threadId);
      if (thread.isRunning)
        throw new CodeModeError("conflict", "The thread is still working. Wait for it, or stop it, and then restore.");
      return thread.changes.undo({ scope: { type: "since", turnId }, ...consent });
    },
    "changes/interrupted": async ({ cwd }) => ({ data: await threads.interruptedEdits(cwd) }),

    "customisation/list": async ({ cwd }) => ({
      data: await listCustomisations(app.workspaceAt(realPath(cwd)), app.customisationSources, NEVER_ABORTED),
    }),
    "slashCommand/list": async ({ cwd }) => ({
      data: await new SlashCommands(app.workspaceAt(realPath(cwd)), app.customisationSources).list(NEVER_ABORTED),
    }),

    "hook/list": ({ cwd }) => hooksOf(app.workspaceAt(realPath(cwd))).list(),
    "hook/choose": ({ cwd, id, choice }) => hooksOf(app.workspaceAt(realPath(cwd))).choose(id, choice),

    "mcp/list": async ({ cwd }) => ({ servers: await mcp.of(cwd).list() }),
    "mcp/review": ({ cwd, name }) => mcp.of(cwd).review(name),
    "mcp/confirm": ({ cwd, name, fingerprint, answer }) => mcp.of(cwd).confirm(name, fingerprint, answer),
    "mcp/wait": ({ cwd, name }) => mcp.of(cwd).settled(name),
    "mcp/restart": ({ cwd, name }) => mcp.of(cwd).server(name).restart(),
    "mcp/signIn": ({ cwd, name }) => mcp.of(cwd).server(name).signIn(),
    "mcp/signOut": ({ cwd, name }) => mcp.of(cwd).server(name).signOut(),

    "host/start": async () => ({ host: await host.start() }),
    "host/restart": async () => ({ host: await host.restart() }),
    "host/test": () => host.test(),
  };
}
