import { Threads } from "../agent/threads.ts";
import { Catalog } from "../cells/catalog.ts";
import type { HostProvider } from "../cells/host.ts";
import { HostLink } from "../cells/link.ts";
import { chooseProvider } from "../cells/providers.ts";
import type { ModelResolver } from "../models/model.ts";
import { AppClient } from "../protocol/app-client.ts";
import type { ServerMessage } from "../protocol/app.ts";
import type { Log } from "../protocol/log.ts";
import type { Settings } from "../protocol/settings.ts";
import { builtinTools } from "../tools/builtin.ts";
import { Connection, type Handlers } from "./connection.ts";
import { createHandlers } from "./methods.ts";

/** What the editor or the terminal supplies. */
export interface AppServerPorts {
  /** `CODE_MODE_HOME`. */
  home: string;
  /** The folder with the host and ripgrep. */
  binDir: string;
  /** Called for each decision, so it should be cheap. */
  settings: () => Settings;
  resolveModel: ModelResolver;
  log: Log;
}

/** The owner, behind the app protocol. Making one starts no process and touches no file. */
export class AppServer {
  readonly #ports: AppServerPorts;
  readonly #link: HostLink;
  readonly #threads: Threads;
  readonly #handlers: Handlers;
  readonly #connections = new Set<Connection>();

  constructor(ports: AppServerPorts) {
    const { home, binDir, settings, resolveModel, log } = ports;
    this.#ports = ports;
    this.#link = new HostLink(this.#chooseHost(), log);
    this.#threads = new Threads(home, {
      link: this.#link,
      catalog: new Catalog(builtinTools(binDir)),
      settings,
      resolveModel,
      log,
      publish: (events) => this.#connections.forEach((connection) => connection.publish(events)),
      announce: (event) => {
        for (const connection of this.#connections) connection.announce(event);
        queueMicrotask(() => this.#unloadUnused());
      },
    });
    this.#handlers = createHandlers(this.#threads, this.#link, () => this.#chooseHost());
  }

  connect(send: (messages: ServerMessage[]) => void): Pick<Connection, "receive" | "close"> {
    const connection: Connection = new Connection({
      handlers: this.#handlers,
      log: this.#ports.log,
      send,
      usageChanged: () => this.#unloadUnused(),
      closed: () => {
        this.#connections.delete(connection);
        this.#unloadUnused();
      },
    });
    this.#connections.add(connection);
    return connection;
  }

  connectInProcess(): AppClient {
    const connection = this.connect((messages) => client.receive(messages));
    const client = new AppClient((request) => connection.receive(request));
    return client;
  }

  /** Moves to another host if the settings now pick one. All other settings are read when they are needed. */
  settingsChanged(): void {
    const provider = this.#chooseHost();
    const { name, state } = this.#link.status;
    if (provider.name === name) return;
    void this.#link.replace(provider);
    if (state !== "idle") this.#link.connect().catch(() => {});
  }

  /** Ends every turn, cell and command, then the host. */
  async close(): Promise<void> {
    await this.#threads.close();
    await this.#link.close();
  }

  #chooseHost(): HostProvider {
    const { settings, binDir, log } = this.#ports;
    return chooseProvider(settings(), binDir, log);
  }

  #unloadUnused(): void {
    this.#threads.unloadUnused((id) => this.#connections.values().some((connection) => connection.uses(id)));
  }
}
