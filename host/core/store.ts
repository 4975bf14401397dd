import { CodeModeError } from "../../src/protocol/errors.ts";
import { counted, HOST_LIMITS, mebibytes } from "../../src/protocol/host-limits.ts";
import type { StoreWrite } from "../../src/protocol/host-store.ts";
import type { Budget } from "./budget.ts";

/** The store as it was at one moment. */
export interface Snapshot {
  get(key: string): string | undefined;
  keys(): string[];
  release(): void;
}

const sizeOf = (key: string, json: string | null | undefined): number =>
  typeof json === "string" ? Buffer.byteLength(key) + Buffer.byteLength(json) : 0;

function full(limit: string): CodeModeError {
  return new CodeModeError(
    "limit_exceeded",
    `Nothing was stored, because that would pass ${limit}. Store less, or free room with store.delete(key).`,
  );
}

/** A session's values, as JSON text. A snapshot copies nothing: it is handed each value that a commit replaces. */
export class Store {
  readonly #values = new Map<string, string>();
  readonly #replaced = new Set<Map<string, string | undefined>>();
  readonly #hostBytes: Budget;
  #bytes = 0;

  constructor(hostBytes: Budget) {
    this.#hostBytes = hostBytes;
  }

  snapshot(): Snapshot {
    const replaced = new Map<string, string | undefined>();
    this.#replaced.add(replaced);
    const get = (key: string): string | undefined => (replaced.has(key) ? replaced : this.#values).get(key);
    return {
      get,
      keys: () => [...new Set([...this.#values.keys(), ...replaced.keys()])].filter((key) => get(key) !== undefined),
      release: () => this.#replaced.delete(replaced),
    };
  }

  /** Applies all the writes and gives those that changed something, or throws `limit_exceeded` and applies none. */
  commit(writes: readonly StoreWrite[]): StoreWrite[] {
    const latest = new Map(writes.map((write) => [write.key, write]));
    const changes = [...latest.values()].filter(({ key, json }) => json !== null || this.#values.has(key));
    let [growth, keys] = [0, this.#values.size];
    for (const { key, json } of changes) {
      growth += sizeOf(key, json) - sizeOf(key, this.#values.get(key));
      keys += Number(json !== null) - Number(this.#values.has(key));
    }
    const { storeKeys, sessionStoreBytes, hostStoreBytes } = HOST_LIMITS;
    if (keys > storeKeys) throw full(`the store limit of ${counted(storeKeys)} keys`);
    if (this.#bytes + growth > sessionStoreBytes) throw full(`the store limit of ${mebibytes(sessionStoreBytes)}`);
    if (!this.#hostBytes.take(growth))
      throw full(`the limit of ${mebibytes(hostStoreBytes)} for all of a host's stores`);

    this.#bytes += growth;
    for (const { key, json } of changes) {
      for (const replaced of this.#replaced) if (!replaced.has(key)) replaced.set(key, this.#values.get(key));
      if (json === null) this.#values.delete(key);
      else this.#values.set(key, json);
    }
    return changes;
  }

  discard(): void {
    this.#hostBytes.giveBack(this.#bytes);
    this.#bytes = 0;
    this.#values.clear();
  }
}
