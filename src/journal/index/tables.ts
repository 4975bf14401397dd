import { statSync } from "node:fs";
import type { DatabaseSync, StatementSync } from "node:sqlite";
import { setImmediate } from "node:timers/promises";
import { CodeModeError, codeOf } from "../../base/errors.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import type { ThreadDirectory } from "../directory.ts";
import { journalIn, readHeader, readRecords, tailHashOf } from "../reading.ts";
import { cachedStatements } from "../sqlite.ts";
import { afterRecord, concernsList, type Listing, newListing, searchableText } from "../state/listing.ts";

/**
 * There is no write-ahead log and deleted rows are overwritten, so a deleted thread leaves nothing behind.
 * Nothing is flushed to the device, since the journals can rebuild it all.
 */
const SETUP = `
  PRAGMA busy_timeout = 1000; PRAGMA synchronous = OFF; PRAGMA secure_delete = ON;
  CREATE TABLE IF NOT EXISTS threads (
    id TEXT PRIMARY KEY, cwd TEXT, archived INT, updatedAt REAL, listing TEXT,
    readTo INT, witness TEXT, size INT, mtimeMs REAL);
  CREATE INDEX IF NOT EXISTS newest ON threads (archived, updatedAt, id);
  CREATE INDEX IF NOT EXISTS newestInFolder ON threads (archived, cwd, updatedAt, id);
  CREATE INDEX IF NOT EXISTS changed ON threads (mtimeMs);
  CREATE TABLE IF NOT EXISTS texts (id TEXT, at INT, text TEXT, PRIMARY KEY (id, at));
  CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value);`;

const THREADS_AT_ONCE = 8;

interface Row {
  listing: string;
  readTo: number;
  witness: string;
  size: number;
  mtimeMs: number;
}

export interface Filter {
  cwd: string | undefined;
  archived: boolean;
}

export const fold = (text: string): string => text.normalize("NFKC").toLowerCase().toWellFormed();

/** File times move in ticks, so a file that has only just changed can change again and keep its time. */
export const isSettled = (mtimeMs: number): boolean => Math.abs(Date.now() - mtimeMs) > 20;

/** One connection to the index. Many processes may bring the same thread up to date at once, with the same result. */
export class IndexTables {
  readonly #database: DatabaseSync;
  readonly #directory: ThreadDirectory;
  readonly #prepare: (sql: string) => StatementSync;

  constructor(database: DatabaseSync, directory: ThreadDirectory) {
    database.exec(SETUP);
    this.#database = database;
    this.#prepare = cachedStatements(database);
    this.#directory = directory;
  }

  /** Newest first, from just after `after`. */
  listings({ cwd, archived }: Filter, after: Pick<Listing, "updatedAt" | "id">, limit: number): Listing[] {
    return this.#listings(
      `WHERE archived = ? AND (updatedAt, id) < (?, ?) ${cwd === undefined ? "" : "AND cwd = ?"}
       ORDER BY updatedAt DESC, id DESC LIMIT ${limit}`,
      [Number(archived), after.updatedAt, after.id, ...(cwd === undefined ? [] : [cwd])],
    );
  }

  changedSince(mtimeMs: number): Listing[] {
    return this.#listings("WHERE mtimeMs >= ? AND +archived IS NOT NULL", [mtimeMs]);
  }

  /** Those of `ids` that have no row. */
  missing(ids: readonly ThreadId[]): ThreadId[] {
    const query = this.#prepare("SELECT value FROM json_each(?) WHERE value NOT IN (SELECT id FROM threads)");
    return query.all(JSON.stringify(ids)).map(({ value }) => value as ThreadId);
  }

  /** Whether each folded word is somewhere in the thread's title or messages. */
  mentions(id: ThreadId, words: readonly string[]): boolean {
    const query = this.#prepare("SELECT 1 FROM texts WHERE id = ? AND instr(text, ?) LIMIT 1");
    return words.every((word) => query.get(id, word));
  }

  /** The threads whose folders were added or removed without a signal. Call `done` once they are updated. */
  unindexed(): { ids: ThreadId[]; done(): void } {
    const changedAt = statSync(this.#directory.threads, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (this.#prepare("SELECT value FROM facts WHERE name = 'scanned'").get()?.value === changedAt)
      return { ids: [], done() {} };
    const scanned = isSettled(changedAt) ? changedAt : null;
    const ids = new Set(this.#directory.ids());
    for (const { id } of this.#prepare("SELECT id FROM threads").all())
      if (!ids.delete(id as ThreadId)) ids.add(id as ThreadId);
    return { ids: [...ids], done: () => this.#run("REPLACE INTO facts VALUES ('scanned', ?)", scanned) };
  }

  /** Updates these threads' rows from their journals. False if no row changed. */
  async update(ids: Iterable<ThreadId>): Promise<boolean> {
    let changed = false;
    for (const queue = [...ids]; queue.length > 0;) {
      const batch = queue.splice(-THREADS_AT_ONCE).map((id) => this.#changeFor(id));
      const changes = (await Promise.all(batch)).filter((change) => change !== undefined);
      // SQLite and these reads are synchronous, so the editor gets a turn between batches.
      await setImmediate();
      if (changes.length === 0) continue;
      // A failure leaves the transaction open, and closing the connection rolls it back.
      this.#database.exec("BEGIN IMMEDIATE");
      for (const change of changes) change();
      this.#database.exec("COMMIT");
      changed = true;
    }
    return changed;
  }

  /** Reads what the rows lack, with no lock held, and gives the function that writes it. */
  async #changeFor(id: ThreadId): Promise<(() => void) | undefined> {
    const folder = this.#directory.folderOf(id);
    const row = this.#rowOf(id);
    try {
      const { size, mtimeMs } = statSync(journalIn(folder));
      if (row?.size === size && row.mtimeMs === mtimeMs) return undefined;
      const { header, end } = readHeader(folder);
      const known = row && size > row.size && row.witness === tailHashOf(folder, row.readTo) ? row : undefined;
      let listing = known ? (JSON.parse(known.listing) as Listing) : newListing(id, header);
      const texts = new Map<number, string>();
      const read = await readRecords(folder, { from: known?.readTo ?? end, wanted: concernsList }, (record, at) => {
        listing = afterRecord(listing, record);
        const text = searchableText(record);
        if (text) texts.set(at, fold(text));
      });
      texts.set(0, fold(`${listing.name ?? ""}\n${listing.preview}`));
      const progress = [read.end, tailHashOf(folder, read.end), size, mtimeMs];
      // A rewind replaced the journal while it was read.
      if (readHeader(folder).header.rewinds !== header.rewinds) return await this.#changeFor(id);
      return () => {
        const current = this.#rowOf(id);
        // Another process has got further meanwhile, or has deleted the thread.
        if (current?.size !== row?.size && (current ? current.size >= size : known)) return;
        if (!this.#directory.has(id) || this.#directory.isRaised("delete", id)) return this.#forget(id);
        if (current && !known) this.#forget(id);
        const archived = listing.preview === "" ? null : Number(listing.archived ?? false);
        const values = [id, listing.cwd, archived, listing.updatedAt, JSON.stringify(listing), ...progress];
        this.#run("REPLACE INTO threads VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", ...values);
        for (const [at, text] of texts) this.#run("REPLACE INTO texts VALUES (?, ?, ?)", id, at, text);
      };
    } catch (error) {
      if (!(error instanceof CodeModeError || codeOf(error))) throw error;
      // It is gone, damaged or of a newer version.
      return row && (() => this.#forget(id));
    }
  }

  #rowOf(id: ThreadId): Row | undefined {
    return this.#prepare("SELECT * FROM threads WHERE id = ?").get(id) as Row | undefined;
  }

  #forget(id: ThreadId): void {
    for (const table of ["threads", "texts"]) this.#run(`DELETE FROM ${table} WHERE id = ?`, id);
  }

  #listings(clause: string, values: (string | number)[]): Listing[] {
    const rows = this.#prepare(`SELECT listing FROM threads ${clause}`).all(...values);
    return rows.map(({ listing }) => JSON.parse(listing as string) as Listing);
  }

  #run(statement: string, ...values: (string | number | null)[]): void {
    this.#prepare(statement).run(...values);
  }
}
