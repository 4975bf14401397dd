import type { DatabaseSync, StatementSync } from "node:sqlite";
import { ContentStore } from "../../journal/content-store.ts";
import { sha256 } from "../../os/digest.ts";
import type { ItemId, ThreadId } from "../../protocol/ids.ts";
import { MAX_BYTES } from "../../tools/limits.ts";

const QUOTA_BYTES = 2 * 1024 ** 3;
/** Other processes store content too, so the real size is asked again after this much. */
const ESTIMATED_BYTES = MAX_BYTES;

const SCHEMA = `CREATE TABLE IF NOT EXISTS holds (
  thread TEXT, step TEXT, hash TEXT, atMs INTEGER NOT NULL, PRIMARY KEY (thread, step, hash)) WITHOUT ROWID`;

/** The step of a thread that needs some content. */
export interface Holder {
  threadId: ThreadId;
  stepId: ItemId;
}

/** The content of a workspace's files: as they are now, which the index names, and as threads' steps name them. */
export class Copies {
  readonly content: ContentStore;
  readonly #hold: StatementSync;
  #room = 0;

  constructor(database: DatabaseSync) {
    this.content = new ContentStore(database);
    database.exec(SCHEMA);
    this.#hold = database.prepare("INSERT OR IGNORE INTO holds VALUES (?, ?, ?, ?)");
  }

  /** Call it in the transaction that puts the content, or that takes it out of the index. */
  hold({ threadId, stepId }: Holder, hash: string): void {
    this.#hold.run(threadId, stepId, hash, Date.now());
  }

  /** Gives the hash, or undefined if the content is new and does not fit in the quota. */
  putIfRoom(bytes: Buffer): string | undefined {
    const hash = sha256(bytes);
    // Asking for the size takes longer than storing a small file, so an upper estimate does until it is used up.
    if (bytes.length > this.#room) this.#room = Math.min(QUOTA_BYTES - this.content.usedBytes(), ESTIMATED_BYTES);
    if (bytes.length > this.#room && !this.content.has(hash)) return undefined;
    this.#room -= bytes.length;
    return this.content.put(bytes, hash);
  }
}
