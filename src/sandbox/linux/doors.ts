import type { Server, Socket } from "node:net";
import { authorityOf, type Endpoint } from "../network/addresses.ts";
import { listenOn } from "../network/sockets.ts";

const MAX_DOORS = 512;

/** Listens on this side's loopback in place of the servers on the other side's. */
export class Doors {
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

  /** A port that is taken or privileged is left out. Connections that were made stay. */
  async keepOpen(endpoints: readonly Endpoint[]): Promise<void> {
    const wanted = new Map(endpoints.slice(0, MAX_DOORS).map((endpoint) => [authorityOf(endpoint), endpoint]));
    for (const [key, { server }] of this.#open) if (!wanted.has(key) && this.#open.delete(key)) server.close();
    for (const [key, endpoint] of wanted) {
      if (this.#open.has(key)) continue;
      const server = await listenOn(endpoint, (socket) => this.#onConnection(endpoint, socket)).catch(() => undefined);
      if (server) this.#open.set(key, { endpoint, server });
    }
  }
}
