import type { DatabaseSync, StatementSync } from "node:sqlite";
import { ContentStore } from "../../journal/content-store.ts";
import { sha256 } from "../../os/digest.ts";
import { MIB } from "../../protocol/host/limits.ts";
import type { ItemId, ThreadId } from "../../protocol/ids.ts";

/** A larger file leaves part of the quota free, so that data files never cost source files their cover. */
const LARGE_FILE = { bytes: MIB, share: 0.75 };
/** Asking for the real size takes longer than storing a small file, so an estimate does for this much. */
const ESTIMATED_BYTES = MIB;
/** About what a row and its index entries take beside the content. */
const ROW_BYTES = 256;

const SCHEMA = `CREATE TABLE IF NOT EXISTS holds (
  thread TEXT, step TEXT, hash TEXT, atMs INTEGER NOT NULL, PRIMARY KEY (thread, step, hash)) WITHOUT ROWID`;

/** The step of a thread that needs some content. */
export interface Holder {
  threadId: ThreadId;
  stepId: ItemId;
}

export interface Hold extends Holder {
  hash: string;
  atMs: number;
}

/** The content of a workspace's files: as they are now, which the index names, and as threads' steps name them. */
export class Copies {
  readonly content: ContentStore;
  quotaBytes = 0;
  readonly #database: DatabaseSync;
  readonly #hold: StatementSync;
  readonly #release: StatementSync;
  #estimate = { used: 0, validTo: -1 };

  constructor(database: DatabaseSync) {
    this.#database = database;
    this.content = new ContentStore(database);
    database.exec(SCHEMA);
    this.#hold = database.prepare("INSERT OR REPLACE INTO holds VALUES (?, ?, ?, ?)");
    this.#release = database.prepare("DELETE FROM holds WHERE thread = ? AND step = ? AND hash = ?");
  }

  /** Call it in the transaction that puts the content, or that takes it out of the index. */
  hold({ threadId, stepId }: Holder, hash: string): void {
    this.#hold.run(threadId, stepId, hash, Date.now());
  }

  release({ threadId, stepId, hash }: Hold): void {
    this.#release.run(threadId, stepId, hash);
  }

  /** Newest first. */
  holds(): Hold[] {
    const sql = "SELECT thread AS threadId, step AS stepId, hash, atMs FROM holds ORDER BY atMs DESC";
    return this.#database.prepare(sql).all() as unknown as Hold[];
  }

  threads(): ThreadId[] {
    const rows = this.#database.prepare("SELECT DISTINCT thread FROM holds").all();
    return rows.map(({ thread }) => thread as ThreadId);
  }

  /** The size of the largest file that fits in the quota now. */
  room(): number {
    return this.#roomAt(this.#measure());
  }

  /** Gives the hash, or undefined if the content is new and does not fit in the quota. */
  putIfRoom(bytes: Buffer): string | undefined {
    const hash = sha256(bytes);
    const { used, validTo } = this.#estimate;
    const isSure = used + bytes.length <= validTo && bytes.length <= this.#roomAt(used);
    if (!isSure && bytes.length > this.room() && !this.content.has(hash)) return undefined;
    this.#estimate.used += bytes.length + ROW_BYTES;
    return this.content.put(bytes, hash);
  }

  #roomAt(used: number): number {
    const forSmall = Math.min(this.quotaBytes - used, LARGE_FILE.bytes);
    return Math.max(forSmall, this.quotaBytes * LARGE_FILE.share - used);
  }

  #measure(): number {
    const used = this.content.usedBytes();
    this.#estimate = { used, validTo: used + ESTIMATED_BYTES };
    return used;
  }
}
