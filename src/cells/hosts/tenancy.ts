import type { HostConnection, HostSession, SessionListener } from "../host.ts";

export interface Tenant extends SessionListener {
  /** The host is shutting down, so the session should be given up once its cells have ended. */
  askedToLeave(): void;
}

/** A session, and what its holder needs to know of the connection. */
export interface Lease {
  session: HostSession;
  reportsStore: boolean;
  /** Shuts the session down. The host drops it by itself when the link ends, so its answer is not needed. */
  release(): void;
}

/** The sessions on one connection. Once that gets no new ones, it is closed behind the last. */
export class Tenancy {
  readonly connection: HostConnection;
  readonly #tenants = new Set<Tenant>();
  #retired = false;
  #draining = false;

  constructor(connection: HostConnection) {
    this.connection = connection;
    void connection.draining.then(() => {
      this.#draining = true;
      for (const tenant of this.#tenants) tenant.askedToLeave();
    });
  }

  async lease(tenant: Tenant): Promise<Lease> {
    const leave = (): void => {
      this.#tenants.delete(tenant);
      this.#closeIfUnused();
    };
    this.#tenants.add(tenant);
    if (this.#draining) tenant.askedToLeave();
    try {
      const session = await this.connection.openSession(tenant);
      const release = (): void => void session.shutdown().then(leave, leave);
      return { session, reportsStore: this.connection.reportsStore, release };
    } catch (error) {
      leave();
      throw error;
    }
  }

  retire(): void {
    this.#retired = true;
    this.#closeIfUnused();
  }

  #closeIfUnused(): void {
    if (this.#retired && this.#tenants.size === 0) void this.connection.close();
  }
}
