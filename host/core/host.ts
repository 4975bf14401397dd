import { setMaxListeners } from "node:events";
import { CodeModeError } from "../../src/base/errors.ts";
import { formatNumber } from "../../src/base/text.ts";
import { HOST_LIMITS } from "../../src/protocol/host/limits.ts";
import { DRAINING_HELLO, HELLO, type Hello } from "../../src/protocol/host/wire.ts";
import type { RunnerPool } from "../pool/pool.ts";
import { Budget } from "./budget.ts";
import type { ToolDefinition } from "./catalog.ts";
import { type HostResources, Session, type SessionListener, type SessionOptions } from "./session.ts";

/** The core that every wire serves. A wire keeps the sessions that it opens, and closes them when their client has gone. */
export class Host {
  readonly #shared: HostResources;
  readonly #drain = new AbortController();
  readonly #drained = Promise.withResolvers<void>();
  readonly draining: AbortSignal = this.#drain.signal;

  constructor(pool: RunnerPool, maxSessions: number) {
    setMaxListeners(0, this.draining);
    this.#shared = {
      pool,
      sessions: new Budget(maxSessions),
      cells: new Budget(HOST_LIMITS.hostCells),
      storeBytes: new Budget(HOST_LIMITS.hostStoreBytes),
      unreadBytes: new Budget(HOST_LIMITS.hostUnreadBytes),
      sessionClosed: () => {
        if (this.draining.aborted && this.#shared.sessions.used === 0) this.#drained.resolve();
      },
    };
  }

  get load(): { sessions: number; cells: number; storeBytes: number } {
    const { sessions, cells, storeBytes } = this.#shared;
    return { sessions: sessions.used, cells: cells.used, storeBytes: storeBytes.used };
  }

  /** Why the host would refuse a new session now, or undefined if it would open one. */
  get refusal(): string | undefined {
    const { limit, used } = this.#shared.sessions;
    if (this.draining.aborted) return "The host is shutting down, and opens no more sessions.";
    return used < limit
      ? undefined
      : `The host is at its limit of ${formatNumber(limit)} sessions. Close some, or add a host.`;
  }

  get hello(): Hello {
    return this.draining.aborted ? DRAINING_HELLO : HELLO;
  }

  /** Throws `overloaded` while it is full or draining, which sends our owner to another host. */
  openSession<Tool extends ToolDefinition>(options: SessionOptions, listener: SessionListener<Tool>): Session<Tool> {
    const { refusal } = this;
    if (refusal) throw new CodeModeError("overloaded", refusal);
    this.#shared.sessions.take(1);
    return new Session(options, listener, this.#shared);
  }

  /** Asks the clients to leave, and resolves once they have closed every session. */
  drain(): Promise<void> {
    this.#drain.abort();
    this.#shared.sessionClosed();
    return this.#drained.promise;
  }
}
