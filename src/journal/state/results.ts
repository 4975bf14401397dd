import type { ThreadId } from "../../protocol/ids.ts";
import type { ResultRecord, SavedResult } from "../result-records.ts";

/** The results that no cell has completed with, and the agents that left their work unfinished. */
export class Results {
  readonly #byId = new Map<string, SavedResult>();
  readonly #byKey = new Map<string, Set<SavedResult>>();
  readonly #begun = new Map<string, ThreadId[]>();

  /** Oldest first. */
  savedFor(key: string): Iterable<SavedResult> {
    return this.#byKey.get(key) ?? [];
  }

  /** The agents that began this work, and have no result that still holds. */
  unfinished(key: string): ThreadId[] {
    return (this.#begun.get(key) ?? []).filter((id) => !this.#byId.has(id));
  }

  apply(record: ResultRecord): void {
    switch (record.type) {
      case "agentBegun":
        if (!this.#begun.get(record.key)?.push(record.id)) this.#begun.set(record.key, [record.id]);
        return;
      case "result": {
        const result = { ...record };
        this.#byId.set(result.id, result);
        this.#byKey.set(result.key, (this.#byKey.get(result.key) ?? new Set()).add(result));
        return;
      }
      case "resultMoved": {
        const result = this.#byId.get(record.id);
        if (result && record.holder === null) this.#remove(result);
        else if (result && record.holder !== null) result.holder = record.holder;
        return;
      }
      case "resultsUsed":
        for (const result of this.#byId.values()) {
          if (result.holder !== record.holder) continue;
          this.#remove(result);
          this.#begun.delete(result.key);
        }
    }
  }

  /** After an undo or a rewind, any result may describe files that are no longer so. */
  discard(): void {
    this.#byId.clear();
    this.#byKey.clear();
  }

  #remove(result: SavedResult): void {
    this.#byId.delete(result.id);
    const equal = this.#byKey.get(result.key);
    if (equal?.delete(result) && equal.size === 0) this.#byKey.delete(result.key);
  }
}
