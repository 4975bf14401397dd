import type { HostConnection, HostSession, SessionListener } from "../host.ts";

export interface LeaseHolder extends SessionListener {
  /** The host is shutting down, so the session should be given up once its cells have ended. */
  hostDraining(): void;
}

/** A session, and what its holder needs to know of the connection. */
export interface Lease {
  session: HostSession;
  reportsStore: boolean;
  /** Shuts the session down. The host drops it by itself when the link ends, so its answer is not needed. */
  release(): void;
}

/** Tracks the sessions on one connection. Once it is retired, it closes the connection when the last one is released. */
export class SharedConnection {
  readonly connection: HostConnection;
  readonly #holders = new Set<LeaseHolder>();
  #retired = false;
  #draining = false;

  constructor(connection: HostConnection) {
    this.connection = connection;
    void connection.draining.then(() => {
      this.#draining = true;
      for (const holder of this.#holders) holder.hostDraining();
    });
  }

  async lease(holder: LeaseHolder): Promise<Lease> {
    const remove = (): void => {
      this.#holders.delete(holder);
      this.#closeIfUnused();
    };
    this.#holders.add(holder);
    if (this.#draining) holder.hostDraining();
    try {
      const session = await this.connection.openSession(holder);
      const release = (): void => void session.shutdown().then(remove, remove);
      return { session, reportsStore: this.connection.reportsStore, release };
    } catch (error) {
      remove();
      throw error;
    }
  }

  retire(): void {
    this.#retired = true;
    this.#closeIfUnused();
  }

  #closeIfUnused(): void {
    if (this.#retired && this.#holders.size === 0) void this.connection.close();
  }
}
