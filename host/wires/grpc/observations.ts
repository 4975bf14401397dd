import { CodeModeError } from "../../../src/base/errors.ts";
import { STATUS } from "../../../src/protocol/host/grpc.ts";
import type { Outcome, Watcher } from "../../core/watch.ts";
import { checkId, StatusError } from "./checks.ts";

type Signal = "yield" | "cancel";

/** A repeat or a late signal comes moments after its request, so only the latest ids are remembered. */
const REMEMBERED_IDS = 4096;

function remember<Value>(recent: Map<string, Value>, id: string, value: Value): void {
  recent.set(id, value);
  if (recent.size > REMEMBERED_IDS) recent.delete(recent.keys().next().value ?? id);
}

/** A session's Executes, or its Waits, by the ids that the client gave them. */
export class Observations {
  readonly #field: string;
  readonly #open = new Map<string, Watcher>();
  readonly #used = new Map<string, true>();
  /** Signals that arrived before the request that they name. */
  readonly #early = new Map<string, Signal>();

  constructor(field: "execution_id" | "wait_id") {
    this.#field = field;
  }

  /** Takes the id for a request. Throws if it was used before, or the request was cancelled ahead of its arrival. */
  claim(id: string): void {
    checkId(this.#field, id);
    if (this.#used.has(id) || this.#open.has(id)) {
      throw new StatusError(STATUS.alreadyExists, `The ${this.#field} ${id} was used before. Choose a new one.`);
    }
    remember(this.#used, id, true);
    if (this.#early.get(id) === "cancel") throw new CodeModeError("cancelled", "The wait was cancelled.");
  }

  async follow(id: string, watcher: Watcher): Promise<Outcome> {
    this.#open.set(id, watcher);
    if (this.#early.delete(id)) watcher.yieldNow();
    try {
      return await watcher.outcome;
    } finally {
      this.#open.delete(id);
    }
  }

  signal(id: string, signal: Signal): void {
    const watcher = this.#open.get(checkId(this.#field, id));
    if (watcher && signal === "yield") watcher.yieldNow();
    else if (watcher) watcher.cancel();
    else if (!this.#used.has(id) && this.#early.get(id) !== "cancel") remember(this.#early, id, signal);
  }
}
