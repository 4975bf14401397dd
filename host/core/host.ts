import { CodeModeError } from "../../src/protocol/errors.ts";
import { counted, HOST_LIMITS } from "../../src/protocol/host-limits.ts";
import type { RunnerPool } from "../pool/pool.ts";
import { Budget } from "./budget.ts";
import type { ToolDefinition } from "./catalog.ts";
import { Session } from "./session.ts";
import type { SessionListener, SessionOptions, Shared } from "./session.ts";

/** What every wire serves. A wire keeps the sessions that it opens, and closes them when their client has gone. */
export class Host {
  readonly #shared: Shared;

  constructor(pool: RunnerPool) {
    this.#shared = {
      pool,
      sessions: new Budget(HOST_LIMITS.hostSessions),
      cells: new Budget(HOST_LIMITS.hostCells),
      storeBytes: new Budget(HOST_LIMITS.hostStoreBytes),
      unreadBytes: new Budget(HOST_LIMITS.hostUnreadBytes),
    };
  }

  /** Throws `overloaded` at the limit of sessions. */
  openSession<Tool extends ToolDefinition>(options: SessionOptions, listener: SessionListener<Tool>): Session<Tool> {
    if (this.#shared.sessions.take(1)) return new Session(options, listener, this.#shared);
    const message = `The host is at its limit of ${counted(HOST_LIMITS.hostSessions)} sessions. Close some first.`;
    throw new CodeModeError("overloaded", message);
  }
}
