import { join } from "node:path";
import type { StatementSync } from "node:sqlite";
import type { ThreadId } from "../../protocol/ids.ts";
import { STALE_DAYS } from "./calls.ts";
import type { Hold } from "./copies.ts";
import { giveBackSpace, transact } from "./database.ts";
import type { Need } from "./needs.ts";
import type { ScanParts } from "./parts.ts";

/** Shares of the quota. */
const SHARE = {
  /** Growth by this much starts a collection. */
  growth: 0.05,
  /** Above this, so does a keep, or the passing of `CROWDED_INTERVAL_MS`. */
  crowded: 0.5,
  /** The most that settled history takes. */
  history: 0.25,
  /** Above this the oldest history is deleted, which leaves room for the next commands, large files included. */
  full: 0.7,
  /** Where the copies that must stay take more than `full`, recent history still gets this much, up to `ceiling`. */
  recent: 0.05,
  ceiling: 0.9,
};
const CROWDED_INTERVAL_MS = 60 * 60_000;
const STALE_MS = STALE_DAYS * 24 * 60 * 60_000;

const SCHEMA = `CREATE TABLE IF NOT EXISTS collected (
  id INTEGER PRIMARY KEY, usedBytes INTEGER NOT NULL, quotaBytes INTEGER NOT NULL, atMs INTEGER NOT NULL)`;

/** Deletes the copies that nothing needs, and then the oldest history, to keep a workspace within its quota. */
export class Collector {
  readonly #parts: ScanParts;
  readonly #threadsFolder: string;
  readonly #last: StatementSync;

  constructor(parts: ScanParts, threadsFolder: string) {
    this.#parts = parts;
    this.#threadsFolder = threadsFolder;
    parts.database.exec(SCHEMA);
    this.#last = parts.database.prepare("SELECT * FROM collected");
  }

  /** Cheap enough to ask before every edit and command. */
  get isDue(): boolean {
    const { content, quotaBytes } = this.#parts.copies;
    const last = (this.#last.get() ?? {}) as { usedBytes?: number; quotaBytes?: number; atMs?: number };
    const used = content.usedBytes();
    if (used - (last.usedBytes ?? 0) > quotaBytes * SHARE.growth) return true;
    const isOutdated = last.quotaBytes !== quotaBytes || Date.now() - (last.atMs ?? 0) > CROWDED_INTERVAL_MS;
    return isOutdated && used > quotaBytes * SHARE.crowded;
  }

  /** Call it once the files are copied. The first copying leaves no garbage, so growth counts only from there. */
  filesCopied(): void {
    if (!this.#last.get()) this.#record(Date.now());
  }

  /** Says that changes were kept, so that their copies can give way if room is short. */
  expectSettled(): void {
    this.#parts.database.exec("UPDATE collected SET atMs = 0 WHERE atMs != 0");
  }

  /** Gives the threads that lost copies which a review or a redo needed. There are none unless `mayDropWaiting`. */
  async collect(mayDropWaiting: boolean): Promise<ThreadId[]> {
    const { database, copies, findings, index } = this.#parts;
    // Loaded late, since the journal's schemas would slow the start of every first command.
    const { needsOf } = await import("./needs.ts");
    const needs = new Map<ThreadId, (hold: Hold) => Need>();
    const readAtMs = Date.now();
    for (const id of copies.threads()) needs.set(id, await needsOf(join(this.#threadsFolder, id)));
    const needOf = (hold: Hold): Need => (hold.atMs <= readAtMs && needs.get(hold.threadId)?.(hold)) || "unknown";

    const losers = transact(database, () => {
      const holds = Map.groupBy(copies.holds(), needOf);
      const dropped = this.#sweep(holds, mayDropWaiting);
      const orphans = holds.get("none") ?? [];
      for (const hold of [...orphans, ...dropped]) copies.release(hold);
      for (const id of new Set(orphans.map(({ threadId }) => threadId))) findings.forget(id, Infinity);
      index.retryNoRoom(copies.room());
      this.#record(mayDropWaiting ? Date.now() : 0);
      return dropped.filter((hold) => needOf(hold) === "waiting").map(({ threadId }) => threadId);
    });
    giveBackSpace(database);
    return [...new Set(losers)];
  }

  #record(atMs: number): void {
    const { database, copies } = this.#parts;
    const record = database.prepare("INSERT OR REPLACE INTO collected VALUES (1, ?, ?, ?)");
    record.run(copies.content.usedBytes(), copies.quotaBytes, atMs);
  }

  /** Keeps content in the order of its worth, until a limit is reached. Gives the holds that lost theirs. */
  #sweep(holds: ReadonlyMap<Need, Hold[]>, mayDropWaiting: boolean): Hold[] {
    const { copies, index } = this.#parts;
    const [waiting = [], settled = [], unknown = []] = [
      holds.get("waiting"),
      holds.get("settled"),
      holds.get("unknown"),
    ];
    const isRecent = ({ atMs }: Hold): boolean => !mayDropWaiting || Date.now() - atMs < STALE_MS;
    const active = new Set([...waiting, ...settled, ...unknown].filter(isRecent).map(({ threadId }) => threadId));
    const isStale = ({ threadId }: Hold): boolean => !active.has(threadId);

    const collection = copies.content.beginCollection();
    for (const hash of index.hashes()) collection.keep(hash);
    for (const { hash } of [...unknown, ...waiting.filter((hold) => !isStale(hold))]) collection.keep(hash);
    const dropped: Hold[] = [];
    const keepUpTo = (limit: number, newestFirst: readonly Hold[]): void => {
      // Once one is dropped, older ones stay only if they take no more room.
      for (const hold of newestFirst)
        if (!collection.keep(hold.hash, dropped.length > 0 ? 0 : limit)) dropped.push(hold);
    };
    const share = collection.keptBytes / copies.quotaBytes + SHARE.recent;
    const full = copies.quotaBytes * Math.min(Math.max(share, SHARE.full), SHARE.ceiling);
    keepUpTo(full, waiting.filter(isStale));
    keepUpTo(Math.min(full, collection.keptBytes + copies.quotaBytes * SHARE.history), settled);
    collection.sweep();
    return dropped;
  }
}
