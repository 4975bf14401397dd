import { CodeModeError } from "../../src/base/errors.ts";
import { formatNumber } from "../../src/base/text.ts";
import { HOST_LIMITS, mebibytes } from "../../src/protocol/host/limits.ts";
import type { StoreWrite } from "../../src/protocol/host/store.ts";
import type { Budget } from "./budget.ts";

/** The store as it was at one moment. */
export interface Snapshot {
  get(key: string): string | undefined;
  keys(): string[];
  release(): void;
}

/** A value draws on the host's budget for as long as the store or any snapshot holds it. */
interface Value {
  json: string;
  /** Includes the key's bytes. */
  bytes: number;
  /** How many snapshots hold it, once it has been replaced. */
  holders: number;
}

/** This many of the latest small values are sent along with each cell, so that loading one needs no round trip. */
const RECENT_VALUES = 8;
const SMALL_BYTES = 1024;

const valueOf = ({ key, json }: StoreWrite): Value | undefined =>
  json === null ? undefined : { json, bytes: Buffer.byteLength(key) + Buffer.byteLength(json), holders: 0 };

function full(limit: string): CodeModeError {
  return new CodeModeError(
    "limit_exceeded",
    `Nothing was stored, because that would pass ${limit}. Store less, or free room with store.delete(key).`,
  );
}

export const hostFull = (): CodeModeError =>
  full(`the limit of ${mebibytes(HOST_LIMITS.hostStoreBytes)} for all of a host's stores`);

/** A session's values, as JSON text. A snapshot copies nothing: it is handed each value that a commit replaces. */
export class Store {
  readonly #values = new Map<string, Value>();
  /** For each open snapshot, the values that commits have replaced since it was taken. */
  readonly #replaced = new Set<Map<string, Value | undefined>>();
  readonly #recent = new Map<string, string>();
  readonly #hostBytes: Budget;
  #bytes = 0;

  constructor(hostBytes: Budget) {
    this.#hostBytes = hostBytes;
  }

  /** The small values that were written last, as they are now. */
  get recent(): [key: string, json: string][] {
    return [...this.#recent];
  }

  snapshot(): Snapshot {
    const replaced = new Map<string, Value | undefined>();
    this.#replaced.add(replaced);
    const get = (key: string): string | undefined => (replaced.has(key) ? replaced : this.#values).get(key)?.json;
    return {
      get,
      keys: () => [...new Set([...this.#values.keys(), ...replaced.keys()])].filter((key) => get(key) !== undefined),
      release: () => {
        if (this.#replaced.delete(replaced)) for (const value of replaced.values()) this.#release(value);
      },
    };
  }

  /** Applies all the writes and gives those that changed something, or throws `limit_exceeded` and applies none. */
  commit(writes: readonly StoreWrite[]): StoreWrite[] {
    const latest = new Map(writes.map((write) => [write.key, write]));
    const changes = [...latest.values()].filter(({ key, json }) => json !== null || this.#values.has(key));
    const values = changes.map((write) => ({ key: write.key, old: this.#values.get(write.key), next: valueOf(write) }));
    const snapshots = [...this.#replaced];
    let [added, removed, freed, keys] = [0, 0, 0, this.#values.size];
    for (const { key, old, next } of values) {
      added += next?.bytes ?? 0;
      removed += old?.bytes ?? 0;
      if (old && snapshots.every((replaced) => replaced.has(key))) freed += old.bytes;
      keys += Number(next !== undefined) - Number(old !== undefined);
    }
    const { storeKeys, sessionStoreBytes } = HOST_LIMITS;
    if (keys > storeKeys) throw full(`the store limit of ${formatNumber(storeKeys)} keys`);
    if (this.#bytes + added - removed > sessionStoreBytes)
      throw full(`the store limit of ${mebibytes(sessionStoreBytes)}`);
    if (!this.#hostBytes.take(added - freed)) throw hostFull();

    this.#bytes += added - removed;
    for (const { key, old, next } of values) {
      const holders = snapshots.filter((replaced) => !replaced.has(key));
      for (const replaced of holders) replaced.set(key, old);
      if (old) old.holders = holders.length;
      if (next) this.#values.set(key, next);
      else this.#values.delete(key);
      this.#recent.delete(key);
      if (next && next.bytes <= SMALL_BYTES) this.#recent.set(key, next.json);
      if (this.#recent.size > RECENT_VALUES) this.#recent.delete(this.#recent.keys().next().value ?? key);
    }
    return changes;
  }

  discard(): void {
    this.#hostBytes.giveBack(this.#bytes);
    this.#bytes = 0;
    this.#values.clear();
  }

  #release(value: Value | undefined): void {
    if (value && --value.holders === 0) this.#hostBytes.giveBack(value.bytes);
  }
}
