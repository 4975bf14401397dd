import type { DatabaseSync, StatementSync } from "node:sqlite";
import type { CommandStep } from "../../journal/change-records.ts";
import type { ThreadId } from "../../protocol/ids.ts";

const SCHEMA =
  "CREATE TABLE IF NOT EXISTS findings (seq INTEGER PRIMARY KEY AUTOINCREMENT, thread TEXT NOT NULL, json TEXT NOT NULL)";

export interface Finding {
  seq: number;
  step: CommandStep;
}

/** What scans found for each thread, until its journal has it. A scan's process may not be the one with the thread. */
export class Findings {
  readonly #add: StatementSync;
  readonly #select: StatementSync;
  readonly #delete: StatementSync;

  constructor(database: DatabaseSync) {
    database.exec(SCHEMA);
    this.#add = database.prepare("INSERT INTO findings (thread, json) VALUES (?, ?)");
    this.#select = database.prepare("SELECT seq, json FROM findings WHERE thread = ? ORDER BY seq");
    this.#delete = database.prepare("DELETE FROM findings WHERE thread = ? AND seq <= ?");
  }

  add(threadId: ThreadId, step: CommandStep): void {
    this.#add.run(threadId, JSON.stringify(step));
  }

  of(threadId: ThreadId): Finding[] {
    const rows = this.#select.all(threadId) as { seq: number; json: string }[];
    return rows.map(({ seq, json }) => ({ seq, step: JSON.parse(json) as CommandStep }));
  }

  forget(threadId: ThreadId, upToSeq: number): void {
    this.#delete.run(threadId, upToSeq);
  }
}
