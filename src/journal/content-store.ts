import type { DatabaseSync, StatementSync } from "node:sqlite";
import { sha256 } from "../os/digest.ts";
import { chunksOf, compress, decompress } from "./chunks.ts";

/** A row has either `data`, compressed with Zstandard, or `chunks`: the hashes of the rows that make it up, in order. */
const SCHEMA = "CREATE TABLE IF NOT EXISTS contents (hash BLOB NOT NULL UNIQUE, chunks BLOB, data BLOB)";

const HASH_BYTES = 32;
/** About what a row and its index entry take beside the content. */
const ROW_BYTES = 100;
const MAX_CHUNK_BYTES = 32 * 1024;

interface Row {
  chunks: Uint8Array | null;
  data: Uint8Array | null;
}

/** A garbage collection by mark and sweep. */
export interface Collection {
  /** About the size that the database would have after `sweep`. */
  keptBytes: number;
  /** Marks content to stay. False, with nothing marked, if that would take `keptBytes` up to beyond `limit`. */
  keep(hash: string, limit?: number): boolean;
  /** Deletes all that was not marked. */
  sweep(): void;
}

/**
 * Compressed content by its SHA-256, in a table of the caller's database. Versions of a large file share the chunks
 * that they have in common. Every method can run inside the caller's transaction. To be safe from another process's
 * collection, put content and record the need for it in one transaction.
 */
export class ContentStore {
  readonly #database: DatabaseSync;
  readonly #exists: StatementSync;
  readonly #select: StatementSync;
  readonly #insert: StatementSync;
  readonly #delete: StatementSync;
  readonly #pages: StatementSync[];

  constructor(database: DatabaseSync) {
    this.#database = database;
    database.exec(SCHEMA);
    this.#exists = database.prepare("SELECT 1 FROM contents WHERE hash = unhex(?)");
    this.#select = database.prepare("SELECT chunks, data FROM contents WHERE hash = unhex(?)");
    this.#insert = database.prepare("INSERT OR IGNORE INTO contents VALUES (unhex(?), unhex(?), ?)");
    this.#delete = database.prepare("DELETE FROM contents WHERE hash = unhex(?)");
    this.#pages = ["page_count", "freelist_count", "page_size"].map((name) => database.prepare(`PRAGMA ${name}`));
  }

  /** Gives the hash. A caller that has it already passes it in. */
  put(bytes: Buffer, hash = sha256(bytes)): string {
    if (this.has(hash)) return hash;
    if (bytes.length <= MAX_CHUNK_BYTES) {
      this.#insert.run(hash, null, compress(bytes));
      return hash;
    }
    const chunks = Array.from(chunksOf(bytes, MAX_CHUNK_BYTES), (chunk) => ({ chunk, name: sha256(chunk) }));
    this.#atomically(() => {
      // A transaction that starts with a write waits for other writers. One that starts with a read would fail.
      this.#insert.run(hash, chunks.map(({ name }) => name).join(""), null);
      for (const { chunk, name } of chunks) this.put(chunk, name);
    });
    return hash;
  }

  /** Undefined if the content is missing or damaged. Damaged rows are deleted, so that the next `put` repairs them. */
  get(hash: string): Buffer | undefined {
    const row = this.#select.get(hash) as Row | undefined;
    if (!row) return undefined;
    const bytes = row.chunks ? this.#join(hashesIn(row.chunks)) : row.data && decompress(row.data, MAX_CHUNK_BYTES);
    if (bytes && sha256(bytes) === hash) return bytes;
    this.#delete.run(hash);
    return undefined;
  }

  has(hash: string): boolean {
    return this.#exists.get(hash) !== undefined;
  }

  /** The size of the whole database without its free pages. It takes no scan. */
  usedBytes(): number {
    const [all = 0, free = 0, bytes = 0] = this.#pages.map((pragma) => Number(Object.values(pragma.get() ?? {})[0]));
    return (all - free) * bytes;
  }

  /** Begin and sweep it in one write transaction, in which what is needed is also read. */
  beginCollection(): Collection {
    const sql =
      "SELECT lower(hex(hash)) AS hash, chunks, coalesce(length(data), length(chunks)) AS bytes FROM contents";
    const rows = this.#database.prepare(sql).all() as { hash: string; chunks: Uint8Array | null; bytes: number }[];
    const unkept = new Map(rows.map((row) => [row.hash, row]));
    const sizeOf = (some: typeof rows): number => some.reduce((all, { bytes }) => all + bytes + ROW_BYTES, 0);
    const collection: Collection = {
      keptBytes: Math.max(0, this.usedBytes() - sizeOf(rows)),
      keep(hash, limit = Infinity) {
        const chunks = unkept.get(hash)?.chunks;
        const added = [hash, ...new Set(chunks ? hashesIn(chunks) : [])].flatMap((each) => unkept.get(each) ?? []);
        if (added.length > 0 && collection.keptBytes + sizeOf(added) > limit) return false;
        collection.keptBytes += sizeOf(added);
        for (const row of added) unkept.delete(row.hash);
        return true;
      },
      sweep: () => {
        for (const hash of unkept.keys()) this.#delete.run(hash);
      },
    };
    return collection;
  }

  #join(hashes: string[]): Buffer | undefined {
    const chunks = hashes.map((hash) => this.get(hash));
    return chunks.every((chunk) => chunk !== undefined) ? Buffer.concat(chunks) : undefined;
  }

  #atomically(write: () => void): void {
    this.#database.exec("SAVEPOINT content");
    try {
      write();
      this.#database.exec("RELEASE content");
    } catch (error) {
      // On a full disk SQLite may have rolled the whole transaction back already.
      if (this.#database.isTransaction) this.#database.exec("ROLLBACK TO content; RELEASE content");
      throw error;
    }
  }
}

function hashesIn(list: Uint8Array): string[] {
  const bytes = Buffer.from(list);
  return Array.from({ length: Math.floor(bytes.length / HASH_BYTES) }, (_, index) =>
    bytes.toString("hex", index * HASH_BYTES, (index + 1) * HASH_BYTES),
  );
}
