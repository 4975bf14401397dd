import type { StoreWrite } from "../../protocol/host/store.ts";
import type { CellId } from "../../protocol/ids.ts";
import type { StoreValue } from "../host.ts";

/** The owner's copy of a thread's store, which outlives every session. Changes apply in the order made. */
export interface SavedStore {
  commit(cellId: CellId, writes: readonly StoreWrite[]): void;
  clear(): void;
  /** Resolves once every change so far is in the journal. */
  saved(): Promise<void>;
  /** The values, in batches of a few megabytes. One whose copy is lost is dropped and reported. */
  values(): AsyncIterable<StoreValue[]>;
  isEmpty(): boolean;
}
