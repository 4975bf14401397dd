import { messageOf } from "../base/errors.ts";
import { Limiter } from "../base/limiter.ts";
import { ToolRegistry } from "../cells/catalog/tool-registry.ts";
import { HostControl, type HostControlPorts } from "../cells/hosts/host-control.ts";
import { type McpPorts, McpServers } from "../mcp/servers.ts";
import { AppClient } from "../protocol/app/client.ts";
import type { ServerMessage } from "../protocol/app/methods.ts";
import type { HostStatus } from "../protocol/app/thread.ts";
import { SandboxStatus } from "../sandbox/status.ts";
import { ThreadRegistry } from "../threads/registry.ts";
import type { SharedPorts } from "../threads/thread-parts.ts";
import { builtinTools } from "../tools/builtin.ts";
import type { Tool, ToolSource } from "../tools/tool.ts";
import { Backlog } from "./backlog.ts";
import { ClientConnection, type ConnectionPorts, type Handlers } from "./connection.ts";
import { type Checkup, examine } from "./doctor.ts";
import { createHandlers } from "./methods.ts";
import { type Channel, RemoteClient } from "./remote-client.ts";

/** Further turns wait, in their order of arrival. */
const MAX_RUNNING_TURNS = 128;

/** What the editor or the terminal supplies. */
export interface AppServerPorts
  extends
    HostControlPorts,
    Pick<SharedPorts, "hidden" | "isTrusted" | "resolveModel" | "buffers" | "workspaceFolders"> {
  /** `CODE_MODE_HOME`. */
  home: string;
  /** More tools, for cells only. */
  extraTools?: readonly Tool[];
  /** Outside tools beside those of MCP servers. */
  toolSources?: readonly ToolSource[];
  mcp?: McpPorts;
}

/** The owner, behind the app protocol. Making one starts no process and touches no file. */
export class AppServer {
  readonly #ports: AppServerPorts;
  readonly #host: HostControl;
  readonly #threads: ThreadRegistry;
  readonly #mcp: McpServers;
  readonly #handlers: Handlers;
  readonly #backlog = new Backlog((id) => this.#threads.loaded.get(id));
  readonly #connections = new Set<ClientConnection>();
  readonly #formatting: { dispose(): void } | undefined;
  #unloading: NodeJS.Immediate | undefined;

  constructor(ports: AppServerPorts) {
    const { home, binDir } = ports;
    this.#ports = ports;
    this.#host = new HostControl(ports);
    this.#mcp = new McpServers({
      ...ports,
      ...ports.mcp,
      changed: (servers) =>
        this.#connections.forEach((each) => each.announce({ method: "mcp/changed", params: { servers } })),
    });
    const catalogs = new ToolRegistry({
      everyday: builtinTools(binDir),
      forCells: ports.extraTools ?? [],
      sources: [this.#mcp, ...(ports.toolSources ?? [])],
    });
    this.#threads = new ThreadRegistry(home, {
      ...ports,
      link: this.#host.link,
      catalogs,
      sandboxStatus: new SandboxStatus(),
      turnSlots: new Limiter(MAX_RUNNING_TURNS),
      publish: (events) => {
        this.#backlog.record(events);
        for (const connection of this.#connections) connection.publish(events);
      },
      announce: (event) => {
        for (const connection of this.#connections) connection.announce(event);
        this.#backlog.forgetUnloaded();
        this.#unloadUnused();
      },
    });
    this.#formatting = ports.buffers?.watchFormatting((save) => {
      for (const { changes } of this.#threads.loaded.values())
        changes.formatted(save).catch((error: unknown) => ports.log.warn(`A save was not noted: ${messageOf(error)}`));
    });
    this.#handlers = createHandlers({
      threads: this.#threads,
      host: this.#host,
      catalogs,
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
    return new RemoteClient(channel, { ...this.#ports, connect: (client) => this.#connect(client) });
  }

  connectInProcess(): AppClient {
    const connection = this.connect((messages) => client.receive(messages));
    const client = new AppClient((request) => connection.receive(request));
    return client;
  }

  /** Returns the function that stops listening. */
  watchHost(listener: (status: HostStatus) => void): () => void {
    const { link } = this.#host;
    return link.onChange(() => listener(link.status));
  }

  /** What `code-mode doctor` finds for a thread in `cwd`. */
  examine(cwd: string, signal: AbortSignal): Promise<Checkup> {
    return examine({ ...this.#ports, settings: this.#ports.settings(), host: this.#host, mcp: this.#mcp }, cwd, signal);
  }

  /** Moves to another host if the settings now pick one. All other settings are read when they are needed. */
  settingsChanged(): void {
    this.#host.settingsChanged();
  }

  /** Ends every turn, cell and command, then the host. `why` is what the threads record of it. */
  async close(why?: string): Promise<void> {
    this.#formatting?.dispose();
    await this.#threads.close(why);
    await Promise.all([this.#host.close(), this.#mcp.close()]);
  }

  #connect(client: Pick<ConnectionPorts, "send" | "congestion">): ClientConnection {
    const connection: ClientConnection = new ClientConnection({
      ...client,
      handlers: this.#handlers,
      log: this.#ports.log,
      usageChanged: () => this.#unloadUnused(),
      closed: () => {
        this.#connections.delete(connection);
        this.#unloadUnused();
      },
    });
    this.#connections.add(connection);
    return connection;
  }

  /** Later, so that a burst costs one look, and a thread that has just been made has its subscriber by then. */
  #unloadUnused(): void {
    if (this.#unloading) return;
    this.#unloading = setImmediate(() => {
      this.#unloading = undefined;
      this.#threads.unloadUnused((id) => this.#connections.values().some((connection) => connection.uses(id)));
    });
  }
}
