import { getOrInsert } from "../../base/maps.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import type { ResultRecord, SavedResult } from "../result-records.ts";

type Index = Map<string, Set<SavedResult>>;

function addTo(index: Index, name: string, result: SavedResult): void {
  index.set(name, (index.get(name) ?? new Set()).add(result));
}

function removeFrom(index: Index, name: string, result: SavedResult): void {
  const results = index.get(name);
  if (results?.delete(result) && results.size === 0) index.delete(name);
}

/** The results that no cell has completed with, and the agents that left their work unfinished. */
export class Results {
  readonly #byId = new Map<string, SavedResult>();
  readonly #byKey: Index = new Map();
  readonly #byHolder: Index = new Map();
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
        getOrInsert(this.#begun, record.key, () => []).push(record.id);
        return;
      case "result": {
        const result = { ...record };
        this.#byId.set(result.id, result);
        addTo(this.#byKey, result.key, result);
        return addTo(this.#byHolder, result.holder, result);
      }
      case "resultMoved": {
        const result = this.#byId.get(record.id);
        if (!result) return;
        if (record.holder === null) return this.#remove(result);
        removeFrom(this.#byHolder, result.holder, result);
        result.holder = record.holder;
        return addTo(this.#byHolder, result.holder, result);
      }
      case "resultsUsed":
        for (const result of this.#byHolder.get(record.holder) ?? []) {
          this.#remove(result);
          this.#begun.delete(result.key);
        }
    }
  }

  /** After an undo or a rewind, any result may describe files that are no longer so. */
  discard(): void {
    this.#byId.clear();
    this.#byKey.clear();
    this.#byHolder.clear();
  }

  #remove(result: SavedResult): void {
    this.#byId.delete(result.id);
    removeFrom(this.#byKey, result.key, result);
    removeFrom(this.#byHolder, result.holder, result);
  }
}
