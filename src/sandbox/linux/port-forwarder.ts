import type { Server, Socket } from "node:net";
import { authorityOf, type Endpoint } from "../network/addresses.ts";
import { listenOn } from "../network/sockets.ts";

const MAX_PORTS = 512;

/** Listens on this network namespace's loopback, at the ports of servers that run in another namespace. */
export class PortForwarder {
  readonly #open = new Map<string, { endpoint: Endpoint; server: Server }>();
  readonly #onConnection: (endpoint: Endpoint, socket: Socket) => void;

  constructor(onConnection: (endpoint: Endpoint, socket: Socket) => void) {
    this.#onConnection = onConnection;
  }

  get endpoints(): Endpoint[] {
    return [...this.#open.values()].map(({ endpoint }) => endpoint);
  }

  hasPort(port: number): boolean {
    return this.endpoints.some((endpoint) => endpoint.port === port);
  }

  /** Listens on exactly these endpoints, skipping any that is taken or privileged. Existing connections stay open. */
  async setEndpoints(endpoints: readonly Endpoint[]): Promise<void> {
    const wanted = new Map(endpoints.slice(0, MAX_PORTS).map((endpoint) => [authorityOf(endpoint), endpoint]));
    for (const [key, { server }] of this.#open) if (!wanted.has(key) && this.#open.delete(key)) server.close();
    for (const [key, endpoint] of wanted) {
      if (this.#open.has(key)) continue;
      const server = await listenOn(endpoint, (socket) => this.#onConnection(endpoint, socket)).catch(() => undefined);
      if (server) this.#open.set(key, { endpoint, server });
    }
  }
}
