import { keyOf, type ThreadGrant } from "../policy/grants.ts";
import type { SeenFile } from "../tools/edits/seen-file.ts";
import { Blobs } from "./blobs.ts";
import {
  isChangeRecord,
  isHistoryRecord,
  isResultRecord,
  type JournalRecord,
  type SavedOutput,
  type SavedValue,
} from "./records.ts";
import { History } from "./state/history.ts";
import { Ledger } from "./state/ledger.ts";
import { Results } from "./state/results.ts";

/** What working in a thread needs, beyond what shows it. It takes all of the journal to build. */
export class ThreadContents {
  readonly blobs: Blobs;
  readonly history = new History();
  readonly ledger = new Ledger();
  readonly results = new Results();
  readonly values = new Map<string, SavedValue>();
  readonly outputs = new Map<number, SavedOutput>();
  readonly grants = new Map<string, ThreadGrant>();
  readonly seen = new Map<string, SeenFile>();

  constructor(folder: string) {
    this.blobs = new Blobs(folder);
  }

  /** False for a line that `apply` has no use for, which then need not be parsed. */
  static concerns(line: string): boolean {
    return !line.startsWith('{"type":"event"') || line.includes('"turn/started"');
  }

  apply(record: JournalRecord): void {
    if (record.type === "rewound" || (record.type === "editBegun" && record.settles)) this.results.discard();
    if (record.type === "event") {
      if (record.event.method === "turn/started") this.ledger.turnStarted(record.event.params.turn.id);
    } else if (isHistoryRecord(record)) this.history.apply(record);
    else if (isChangeRecord(record)) this.ledger.apply(record);
    else if (isResultRecord(record)) this.results.apply(record);
    else if (record.type === "output") this.outputs.set(record.outputId, record);
    else if (record.type === "grant") this.grants.set(keyOf(record.grant), record.grant);
    else if (record.type === "seen" && record.file) this.seen.set(record.path, record.file);
    else if (record.type === "seen") this.seen.delete(record.path);
    else if (record.type === "store") {
      for (const key of record.removed) this.values.delete(key);
      for (const value of record.written) this.values.set(value.key, value);
    }
  }
}
