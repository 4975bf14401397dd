import type { AppScope } from "../agent/app-scope.ts";
import { Limiter } from "../base/limiter.ts";
import type { Log } from "../base/log.ts";
import { ToolRegistry } from "../cells/catalog/tool-registry.ts";
import { HostControl } from "../cells/hosts/host-control.ts";
import type { RemoteHostAccess } from "../cells/hosts/providers.ts";
import { SavedCells } from "../cells/saved/saved-cells.ts";
import { UndoStores } from "../changes/undo-store.ts";
import { hookCustomisations } from "../gate/hooks/listing.ts";
import { type McpOptions, McpServers } from "../mcp/servers.ts";
import type { ModelResolver } from "../models/model.ts";
import { restoreRunBits } from "../os/run-bits.ts";
import { type WorkspaceEnvironment, workspaceScopes } from "../policy/workspace-scope.ts";
import { AppClient } from "../protocol/app/client.ts";
import type { ListEvent } from "../protocol/app/events.ts";
import type { ServerMessage } from "../protocol/app/methods.ts";
import type { Settings } from "../protocol/app/settings.ts";
import type { HostStatus } from "../protocol/app/thread.ts";
import type { ThreadId } from "../protocol/ids.ts";
import { SandboxStatus } from "../sandbox/status.ts";
import { ThreadRegistry } from "../threads/registry.ts";
import type { WritableThread } from "../threads/writable-thread.ts";
import { askModel } from "../tools/ask-model.ts";
import { builtinTools } from "../tools/builtin.ts";
import type { Buffers } from "../tools/edits/buffers.ts";
import type { Tool, ToolSource } from "../tools/tool.ts";
import { Backlog } from "./backlog.ts";
import { ClientConnection, type Dialect, type Handlers, type Transport } from "./connection.ts";
import { mcpSource, savedCellSource } from "./customisation-sources.ts";
import { type DoctorReport, runDoctor } from "./doctor.ts";
import { createHandlers } from "./methods.ts";
import { type Channel, type RemoteClient, remoteClient } from "./remote-client.ts";

/** Further turns wait, in their order of arrival. */
const MAX_RUNNING_TURNS = 128;

/** What the editor or the terminal supplies. */
export interface AppServerOptions extends WorkspaceEnvironment {
  log: Log;
  /** Called for each decision, so it should be cheap. */
  settings: () => Settings;
  resolveModel: ModelResolver;
  remote: RemoteHostAccess;
  /** Makes the translator for a client in another process that does not ask for our own shapes. */
  dialect: (connection: ClientConnection, app: AppScope) => Dialect;
  /** The editor's unsaved files. */
  buffers?: Buffers | undefined;
  /** More tools, for cells only. */
  extraTools?: readonly Tool[];
  /** Outside tools beside those of MCP servers. */
  toolSources?: readonly ToolSource[];
  mcp?: McpOptions;
}

/** The owner, behind the app protocol. Making one starts no process and touches no file. */
export class AppServer {
  readonly app: AppScope;
  readonly #dialect: AppServerOptions["dialect"];
  readonly #host: HostControl;
  readonly #threads: ThreadRegistry;
  readonly #mcp: McpServers;
  readonly #handlers: Handlers;
  readonly #backlog = new Backlog((id) => this.#threads.loaded.get(id));
  readonly #connections = new Set<ClientConnection>();
  readonly #saves: { dispose(): void } | undefined;
  #unloading: NodeJS.Immediate | undefined;

  constructor(options: AppServerOptions) {
    const { home, binDir, log, settings, resolveModel, remote, buffers, isTrusted, workspaceFolders } = options;
    restoreRunBits(binDir);
    this.#dialect = options.dialect;
    this.#host = new HostControl({ binDir, remote, log, settings });
    const sandboxStatus = new SandboxStatus();
    this.#mcp = new McpServers({
      home,
      log,
      isTrusted,
      workspaceFolders,
      configFiles: options.mcp?.configFiles,
      otherFiles: options.mcp?.otherFiles,
      signIn: options.mcp?.signIn,
      mode: () => (options.mcp?.plans ? "read-only" : settings().sandbox),
      workspaceAt: (folder) => this.app.workspaceAt(folder),
      sandboxStatus,
      buffers,
      changed: (servers) => this.#announce({ method: "mcp/changed", params: { servers } }),
    });
    const savedCells = new SavedCells({
      link: this.#host.link,
      workspaceAt: (folder) => this.app.workspaceAt(folder),
      isTaken: (name) => this.app.tools.isReserved(name),
    });
    this.app = {
      home,
      binDir,
      log,
      userSettings: settings,
      resolveModel,
      link: this.#host.link,
      tools: new ToolRegistry(
        builtinTools(binDir, options.unattended),
        [askModel, ...(options.extraTools ?? [])],
        [this.#mcp, ...(options.toolSources ?? []), savedCells],
      ),
      savedCells,
      sandboxStatus,
      turnSlots: new Limiter(MAX_RUNNING_TURNS),
      buffers,
      workspaceFolders,
      undoStores: new UndoStores(binDir, () => settings()["undo.quotaMiB"]),
      customisationSources: [
        hookCustomisations((cwd) => this.app.workspaceAt(cwd)),
        savedCellSource(savedCells),
        mcpSource(this.#mcp),
      ],
      workspaceAt: workspaceScopes({ ...options, privatePaths: () => settings().privatePaths }),
    };
    this.#threads = new ThreadRegistry(this.app, {
      publish: (events, isOfAgent) => {
        this.#backlog.record(events);
        for (const connection of this.#connections) connection.publish(events, isOfAgent);
      },
      announce: (event) => {
        this.#announce(event);
        this.#backlog.forgetUnloaded();
        this.#unloadUnused();
      },
    });
    this.watchHost((host) => this.#announce({ method: "host/changed", params: { host } }));
    this.#saves = buffers?.watchSaves((paths, isLate) => this.app.undoStores.claim(paths, isLate));
    this.#handlers = createHandlers(this.app, {
      threads: this.#threads,
      host: this.#host,
      mcp: this.#mcp,
      backlog: this.#backlog,
    });
  }

  /** For a client in this process, which gets our own shapes. */
  connect(send: (messages: ServerMessage[]) => void): Pick<ClientConnection, "receive" | "close"> {
    return this.#connect({ send });
  }

  /** For a client in another process. */
  accept(channel: Channel): RemoteClient {
    return remoteClient(
      channel,
      (transport) => this.#connect(transport),
      (connection) => this.#dialect(connection, this.app),
    );
  }

  connectInProcess(): AppClient {
    const connection = this.connect((messages) => client.receive(messages));
    const client = new AppClient((request) => connection.receive(request));
    return client;
  }

  /** For work in this process that has to be cancelled by a signal, which the app protocol cannot carry. */
  writable(id: ThreadId): Promise<WritableThread> {
    return this.#threads.writable(id);
  }

  /** Returns the function that stops listening. */
  watchHost(listener: (status: HostStatus) => void): () => void {
    const { link } = this.#host;
    return link.onChange(() => listener(link.status));
  }

  /** False for a thread that is only followed, or not loaded. */
  writes(threadId: ThreadId): boolean {
    return this.#threads.loaded.get(threadId)?.isWriter ?? false;
  }

  /** What `code-mode doctor` finds for a thread in `cwd`. */
  runDoctor(cwd: string, signal: AbortSignal): Promise<DoctorReport> {
    return runDoctor({ app: this.app, workspace: this.app.workspaceAt(cwd), host: this.#host, mcp: this.#mcp }, signal);
  }

  /** Moves to another host if the settings now pick one. All other settings are read when they are needed. */
  settingsChanged(): void {
    this.#host.settingsChanged();
  }

  /** Ends every turn, cell and command, then the host. `why` is what the threads record of it. */
  async close(why?: string): Promise<void> {
    this.#saves?.dispose();
    await this.#threads.close(why);
    await Promise.all([this.#host.close(), this.#mcp.close(), this.app.undoStores.close()]);
  }

  #announce(event: ListEvent): void {
    for (const connection of this.#connections) connection.announce(event);
  }

  #connect(transport: Transport): ClientConnection {
    const connection: ClientConnection = new ClientConnection(transport, {
      handlers: this.#handlers,
      log: this.app.log,
      threadsInUseChanged: () => this.#unloadUnused(),
      closed: () => {
        this.#connections.delete(connection);
        this.#unloadUnused();
      },
    });
    this.#connections.add(connection);
    return connection;
  }

  /** Deferred, so that a burst of calls costs one pass, and a new thread has its subscriber by then. */
  #unloadUnused(): void {
    if (this.#unloading) return;
    this.#unloading = setImmediate(() => {
      this.#unloading = undefined;
      this.#threads.unloadUnused((id) => this.#connections.values().some((connection) => connection.uses(id)));
    });
  }
}
