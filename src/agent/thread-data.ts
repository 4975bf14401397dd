import { keyOf, type ThreadGrant } from "../gate/grants.ts";
import type { ThreadEvent } from "../protocol/events.ts";
import { EMPTY_SNAPSHOT, fromSnapshot, reduce, type ThreadState } from "../protocol/reducer.ts";
import { Ledger } from "./changes/ledger.ts";
import { History } from "./context/history.ts";
import type { JournalRecord, SavedOutput, SavedValue } from "./records.ts";

/** All that a thread's records add up to. A live thread and one read from disk are built the same way. */
export class ThreadData {
  readonly state: ThreadState = fromSnapshot(EMPTY_SNAPSHOT);
  readonly history = new History();
  readonly ledger = new Ledger();
  readonly values = new Map<string, SavedValue>();
  readonly outputs = new Map<number, SavedOutput>();
  readonly grants = new Map<string, ThreadGrant>();

  /** Returns the event that views get for the record, if they get one. */
  apply(record: JournalRecord): ThreadEvent | undefined {
    const event = this.#absorb(record);
    if (event) reduce(this.state, event);
    return event;
  }

  #absorb(record: JournalRecord): ThreadEvent | undefined {
    switch (record.type) {
      case "event":
        return record.event;
      case "store": {
        for (const key of record.removed) this.values.delete(key);
        for (const value of record.written) this.values.set(value.key, value);
        const written = record.written.map(({ key, bytes, cellId }) => ({ key, bytes, cellId }));
        return { method: "store/changed", params: { written, removed: record.removed } };
      }
      case "editBegun":
        this.ledger.apply(record);
        break;
      case "editEnded":
      case "editsKept":
        this.ledger.apply(record);
        return { method: "changes/updated", params: { changes: this.ledger.state } };
      case "message":
      case "note":
      case "notesGiven":
      case "compacted":
        this.history.apply(record);
        break;
      case "output":
        this.outputs.set(record.outputId, record);
        break;
      case "grant":
        this.grants.set(keyOf(record.grant), record.grant);
        break;
    }
    return undefined;
  }
}
