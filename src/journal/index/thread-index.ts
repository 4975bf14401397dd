import { existsSync, rmSync, statSync } from "node:fs";
import path from "node:path";
import { setImmediate } from "node:timers/promises";
import { CodeModeError, messageOf } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import { Mutex } from "../../base/mutex.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import type { ThreadDirectory } from "../directory.ts";
import { openDatabase, SQLITE, sqliteCodeOf } from "../sqlite.ts";
import type { Listing } from "../state/listing.ts";
import { type Filter, fold, IndexTables } from "./tables.ts";

const UPDATE_DELAY_MS = 250;
/** A `behind` signal this old was left by a process that died. */
const ABANDONED_MS = 60_000;
const ROWS_AT_ONCE = 100;
const DAMAGE = new Set<number | undefined>([SQLITE.error, SQLITE.corrupt, SQLITE.notADatabase]);

export interface Query extends Filter {
  searchTerm: string;
  cursor: string | undefined;
  limit: number;
}

/** Lists and searches threads. It only repeats what the journals say, and is rebuilt from them if it is lost. */
export class ThreadIndex {
  readonly #directory: ThreadDirectory;
  readonly #log: Log;
  readonly #file: string;
  /** The threads for which this process has raised `behind`. */
  readonly #expected = new Set<ThreadId>();
  #timer: NodeJS.Timeout | undefined;
  readonly #queue = new Mutex();
  #hasWritten = false;

  constructor(directory: ThreadDirectory, log: Log) {
    this.#directory = directory;
    this.#log = log;
    this.#file = path.join(directory.home, "index-1.sqlite");
  }

  /** Differs after any process has changed the index. */
  get stamp(): number | undefined {
    return statSync(this.#file, { throwIfNoEntry: false })?.mtimeMs;
  }

  /**
   * Called before writing a record that the index needs. Any process's next list then catches up, even after a crash.
   */
  expect(id: ThreadId): void {
    if (this.#expected.has(id)) return;
    try {
      this.#directory.raise("behind", id);
    } catch (error) {
      this.#log.warn(`Other windows may list a thread late: ${messageOf(error)}`);
    }
    this.#expected.add(id);
    this.#hasWritten = true;
    this.#timer ??= setTimeout(() => void this.#updateExpected(), UPDATE_DELAY_MS).unref();
  }

  /** Newest first. Without a usable file, as on a full disk, the journals are read instead. */
  async list(query: Query): Promise<{ listings: Listing[]; nextCursor: string | null }> {
    if (!existsSync(this.#directory.threads)) return { listings: [], nextCursor: null };
    const job = async (tables: IndexTables): Promise<Listing[]> => {
      await this.#catchUp(tables);
      const found = await search(tables, query);
      // A journal can change with no signal: restored from a backup, say, or written by a newer release.
      return (await tables.update(found.map(({ id }) => id))) ? search(tables, query) : found;
    };
    const found = await this.use(job).catch((error: unknown) => {
      if (error instanceof CodeModeError) throw error;
      this.#log.warn(`${this.#file} cannot be used: ${messageOf(error)}`);
      return this.#connect(":memory:", job);
    });
    const last = found.length > query.limit ? found[query.limit - 1] : undefined;
    return { listings: found.slice(0, query.limit), nextCursor: last ? `${last.updatedAt} ${last.id}` : null };
  }

  /** Removes what the index has of a deleted thread, even if that takes removing the index. */
  async forget(id: ThreadId): Promise<void> {
    this.#expected.delete(id);
    if (this.stamp !== undefined) await this.use((tables) => tables.update([id])).catch(() => this.#discard());
    this.#directory.lower("behind", id);
  }

  /** One job at a time, each on a connection of its own, so that a file that was deleted or replaced is noticed. */
  use<Result>(job: (tables: IndexTables) => Result | Promise<Result>): Promise<Result> {
    return this.#queue.run(() =>
      this.#connect(this.#file, job).catch((error: unknown) => {
        if (!DAMAGE.has(sqliteCodeOf(error)) && !(error instanceof SyntaxError)) throw error;
        this.#discard();
        return this.#connect(this.#file, job);
      }),
    );
  }

  /** Leaves nothing for the next process to catch up on, unless the index is new: filling it is left to a list. */
  async close(): Promise<void> {
    await this.#updateExpected();
    if (this.#hasWritten) await this.use((tables) => this.#catchUp(tables, ROWS_AT_ONCE)).catch(() => {});
    await this.#queue.settled();
  }

  async #connect<Result>(file: string, job: (tables: IndexTables) => Result | Promise<Result>): Promise<Result> {
    const database = openDatabase(file);
    try {
      return await job(new IndexTables(database, this.#directory));
    } finally {
      database.close();
    }
  }

  #discard(): void {
    for (const suffix of ["-journal", ""]) rmSync(this.#file + suffix, { force: true });
  }

  async #catchUp(tables: IndexTables, maxUnindexed = Infinity): Promise<void> {
    const unindexed = tables.unindexed();
    if (unindexed.ids.length > maxUnindexed) return;
    const behind = this.#directory.raised("behind");
    await tables.update(new Set([...unindexed.ids, ...behind, ...this.#expected]));
    unindexed.done();
    for (const id of behind)
      if ((this.#directory.ageMs("behind", id) ?? 0) > ABANDONED_MS) this.#directory.lower("behind", id);
  }

  async #updateExpected(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#expected.size === 0) return;
    await this.use(async (tables) => {
      const ids = [...this.#expected];
      this.#expected.clear();
      await tables.update(ids);
      for (const id of ids) if (!this.#expected.has(id)) this.#directory.lower("behind", id);
    }).catch((error: unknown) => {
      this.#expected.clear();
      this.#log.warn(`${this.#file} was not updated: ${messageOf(error)}`);
    });
  }
}

/** Gives one more than the limit, if there are more. */
async function search(tables: IndexTables, query: Query): Promise<Listing[]> {
  const words = fold(query.searchTerm).split(/\s+/).filter(Boolean);
  const [, time = Number.MAX_VALUE, id = ""] = /^([\d.]+) (\S+)$/.exec(query.cursor ?? "") ?? [];
  if (query.cursor && !id) throw new CodeModeError("invalid_input", "That cursor did not come from a thread list.");
  const first = { updatedAt: Number(time), id: id as ThreadId };
  if (words.length === 0) return tables.listings(query, first, query.limit + 1);

  const found: Listing[] = [];
  for (let after: typeof first | undefined = first; after && found.length <= query.limit;) {
    const batch = tables.listings(query, after, ROWS_AT_ONCE);
    found.push(...batch.filter(({ id }) => tables.mentions(id, words)));
    // SQLite is synchronous, so the editor gets a turn between batches.
    await setImmediate();
    after = batch.at(ROWS_AT_ONCE - 1);
  }
  return found.slice(0, query.limit + 1);
}
