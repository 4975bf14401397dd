import { randomUUID } from "node:crypto";
import { mkdirSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import type { DatabaseSync, StatementSync } from "node:sqlite";
import { attempt } from "../../base/errors.ts";
import { tryLock } from "../../journal/lock.ts";
import { entriesOf, entryAt } from "../../os/files.ts";
import type { Activity, Command, Running } from "./attribution.ts";

const SCHEMA = "CREATE TABLE IF NOT EXISTS activities (id TEXT PRIMARY KEY, owner TEXT NOT NULL, json TEXT NOT NULL)";

/** A folder that is this old without being locked was left by a crash, and is not one that is just being made. */
const LEFT_AFTER_MS = 60_000;

/** What every process is doing in a workspace, so that whichever scans next can tell whose a change is. */
export class Activities {
  /** This process's folder. It is locked while the process lives, and its mtime is the last heartbeat. */
  readonly folder: string;
  readonly #owners: string;
  readonly #owner = randomUUID();
  readonly #unlock: (() => void) | undefined;
  readonly #all: StatementSync;
  readonly #set: StatementSync;
  readonly #delete: StatementSync;
  readonly #own = new Map<string, Activity>();
  /** This process's activities that ended with no scan after them, each with the time of its end. */
  readonly #abandoned = new Map<string, number>();

  constructor(database: DatabaseSync, workspaceFolder: string) {
    database.exec(SCHEMA);
    this.#all = database.prepare("SELECT id, owner, json FROM activities");
    this.#set = database.prepare("INSERT OR REPLACE INTO activities VALUES (?, ?, ?)");
    this.#delete = database.prepare("DELETE FROM activities WHERE id = ?");
    this.#owners = join(workspaceFolder, "owners");
    this.folder = join(this.#owners, this.#owner);
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    this.#unlock = tryLock(this.folder);
  }

  get hasOwn(): boolean {
    return this.#own.size > 0;
  }

  own(id: string): Activity | undefined {
    return this.#own.get(id);
  }

  set(id: string, activity: Activity): void {
    this.#set.run(id, this.#owner, JSON.stringify(activity));
    this.#own.set(id, activity);
  }

  setState(id: string, state: Command["state"]): void {
    const activity = this.#own.get(id);
    if (activity && activity.state !== "writing") this.set(id, { ...activity, state });
  }

  remove(id: string): void {
    this.#delete.run(id);
    this.#own.delete(id);
    this.#abandoned.delete(id);
  }

  /** Leaves it to the next scan that succeeds, as a crash would. This takes no disk space. */
  abandon(id: string): void {
    if (this.#own.delete(id)) this.#abandoned.set(id, Date.now());
  }

  /** Records that this process, and so its commands, still ran at this time. */
  heartbeat(): void {
    if (this.hasOwn) attempt(() => utimesSync(this.folder, new Date(), new Date()));
  }

  all(): Running[] {
    const rows = this.#all.all() as { id: string; owner: string; json: string }[];
    const others = new Set(rows.map(({ owner }) => owner).filter((owner) => owner !== this.#owner));
    const died = new Map([...others].map((owner) => [owner, this.#timeOfDeath(owner)]));
    return rows.map(({ id, owner, json }) => ({
      ...(JSON.parse(json) as Activity),
      id,
      endedAtMs: died.get(owner) ?? this.#abandoned.get(id),
    }));
  }

  /** Call it after a complete scan, which has found all that they changed. */
  forgetEnded(running: readonly Running[]): void {
    for (const { id, endedAtMs } of running) if (endedAtMs !== undefined) this.remove(id);
  }

  /** Removes the folders of processes that crashed. Call it when none of them has an activity left. */
  sweep(): void {
    for (const owner of entriesOf(this.#owners).filter((each) => each !== this.#owner)) {
      const diedAtMs = this.#timeOfDeath(owner) ?? Infinity;
      if (Date.now() - diedAtMs > LEFT_AFTER_MS) rmSync(join(this.#owners, owner), { recursive: true, force: true });
    }
  }

  close(): void {
    this.heartbeat();
    this.#unlock?.();
    if (!this.hasOwn && this.#abandoned.size === 0) rmSync(this.folder, { recursive: true, force: true });
  }

  /** Undefined while it lives. */
  #timeOfDeath(owner: string): number | undefined {
    const folder = join(this.#owners, owner);
    const lastSeenMs = entryAt(folder)?.mtimeMs;
    if (lastSeenMs === undefined) return 0;
    // With no lock file it is just starting, and taking the lock would keep it from having it.
    const unlock = entryAt(join(folder, "lock")) && attempt(() => tryLock(folder));
    unlock?.();
    return unlock && lastSeenMs;
  }
}
