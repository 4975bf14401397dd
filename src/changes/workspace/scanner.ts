import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { DatabaseSync } from "node:sqlite";
import { setImmediate, setTimeout } from "node:timers/promises";
import { CodeModeError } from "../../base/errors.ts";
import { Mutex } from "../../base/mutex.ts";
import { tryLock } from "../../journal/lock.ts";
import { entryAt } from "../../os/files.ts";
import { contains, outermost } from "../../os/paths.ts";
import type { Activities } from "./activities.ts";
import { Attribution, type Running } from "./attribution.ts";
import type { Place } from "./calls.ts";
import type { Copies } from "./copies.ts";
import { copyFiles, type Progress, stopBorrowing } from "./copying.ts";
import { FileIndex } from "./file-index.ts";
import type { Findings } from "./findings.ts";
import type { ScanParts } from "./parts.ts";
import { stampFor } from "./reading.ts";
import { Repository } from "./repository.ts";
import { Scan } from "./scan.ts";
import { Watcher } from "./watcher.ts";

const SLICE_MS = 20;
const LOCK_RETRY_MS = 10;
/** If copying took longer, the person may have saved a file meanwhile, and that must not seem a command's work. */
const RESCAN_AFTER_MS = 200;
const MAX_RESCANS = 3;

/** Something to do once the index is up to date, before anything can change it again. */
interface Request {
  next(): void | Promise<void>;
  /** Set if every file must have its content too. */
  showProgress?: ((progress: Progress) => void) | undefined;
}

/** Keeps a workspace's index up to date. One scan runs at a time, in all processes together. */
export class Scanner {
  readonly parts: ScanParts;
  readonly #folder: string;
  readonly #activities: Activities;
  readonly #mutex = new Mutex();
  /** The scan that has not begun yet. All who ask before it does share it. */
  #next: { requests: Request[]; done: Promise<void> } | undefined;
  #roots: readonly string[] = [];
  /** Which folders the roots were at the last full scan. Empty if the next scan has to be a full one. */
  #scanned = "";
  #sliceBegan = 0;
  #isClosed = false;

  constructor(place: Place, database: DatabaseSync, activities: Activities, copies: Copies, findings: Findings) {
    this.#folder = place.folder;
    this.#activities = activities;
    const mark = join(activities.folder, "mark");
    mkdirSync(mark, { mode: 0o700 });
    this.parts = {
      database,
      index: new FileIndex(database),
      copies,
      findings,
      watcher: new Watcher(mark, () => activities.heartbeat()),
      repositories: [],
      skipped: new Set(place.skipped),
      pause: () => (performance.now() - this.#sliceBegan > SLICE_MS ? this.#pause() : undefined),
    };
  }

  set roots(roots: readonly string[]) {
    this.#roots = outermost(roots);
  }

  /** The next scan trusts no watcher. */
  distrustWatcher(): void {
    this.#scanned = "";
  }

  /** Brings all of the index up to date. */
  refresh(request: Request): Promise<void> {
    if (!this.#next) {
      const requests: Request[] = [];
      const done = this.exclusively(async () => {
        if (this.#next?.requests === requests) this.#next = undefined;
        await this.#refresh(requests.flatMap(({ showProgress }) => showProgress ?? []));
        for (const each of requests) await each.next();
      });
      // If the lock cannot be had, no later request may join this scan.
      done.catch(() => (this.#next = this.#next?.requests === requests ? undefined : this.#next));
      this.#next = { requests, done };
    }
    this.#next.requests.push(request);
    return this.#next.done;
  }

  /** Brings only these paths up to date. */
  refreshPaths(paths: readonly string[], next: () => void): Promise<void> {
    this.#next = undefined;
    return this.exclusively(async () => {
      this.#findRepositories();
      await new Scan(this.parts, new Attribution(this.#activities.all())).run(paths);
      next();
    });
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#mutex.settled();
    this.parts.watcher.close();
  }

  async #refresh(listeners: readonly ((progress: Progress) => void)[]): Promise<void> {
    const showProgress = (progress: Progress): void => listeners.forEach((listener) => listener(progress));
    for (let rescans = 0; ; rescans++) {
      const running = this.#activities.all();
      const wasFull = await this.#scan(running);
      this.#activities.forgetEnded(running);
      if (wasFull) this.#activities.sweep();
      if (wasFull) this.parts.index.retryNoRoom(this.parts.copies.room());
      if (listeners.length === 0) return;
      const began = performance.now();
      await copyFiles(this.parts, await this.#lenders(running, showProgress), showProgress);
      if (performance.now() - began < RESCAN_AFTER_MS || rescans === MAX_RESCANS) return;
    }
  }

  /** Gives whether it looked at every file. */
  async #scan(running: readonly Running[]): Promise<boolean> {
    const { watcher, index } = this.parts;
    const roots = this.#roots;
    const identity = roots.map((root) => `${root} ${entryAt(root)?.ino}`).join("\0");
    const isTrusted = identity === this.#scanned;
    const changed = await watcher.drain();
    const wasReplaced = this.#scanned !== "" && !isTrusted;
    // Until this scan has succeeded, the paths that were drained are known to nobody.
    this.#scanned = "";
    if (!changed || wasReplaced) watcher.clear();
    for (const path of changed ?? []) watcher.remove(path);
    this.#findRepositories();

    const scan = new Scan(this.parts, new Attribution(running));
    if (changed && isTrusted) {
      // No watcher is inside the folders that are left out, but a change at their top shows in their times.
      for (const { path, gap, stamp } of index.withGaps()) {
        const stats = gap === "rebuildable" && entryAt(path);
        if (stats && stampFor(stats) !== stamp) changed.add(path);
      }
      await scan.run(changed);
    }
    const isFull = !changed || !isTrusted || scan.metHardLink;
    if (isFull) await scan.run(roots);
    this.#scanned = identity;
    return isFull;
  }

  /** A repository can be made or removed at any time. */
  #findRepositories(): void {
    this.parts.repositories = this.#roots.map((root) => {
      const now = new Repository(root, this.#folder);
      const known = this.parts.repositories.find((each) => each.root === root);
      return known && known.checkout?.own === now.checkout?.own ? known : now;
    });
  }

  /** The repositories that no command can harm. What we borrowed from any other is copied. */
  async #lenders(running: readonly Running[], showProgress: (progress: Progress) => void): Promise<Repository[]> {
    const commands = running.filter((each) => each.state !== "writing");
    const lenders: Repository[] = [];
    for (const repository of this.parts.repositories) {
      const { root, checkout, indexStamp } = repository;
      const reaches = (folder: string): boolean =>
        !!checkout && (contains(folder, checkout.common) || contains(checkout.common, folder));
      const isSafe = checkout && commands.every(({ opened }) => opened && !opened.some(reaches));
      const lentAt = this.parts.index.lenderStamp(root);
      if (lentAt !== undefined && (!isSafe || lentAt !== indexStamp)) {
        const kept = isSafe ? await repository.stagedOids() : new Set<string>();
        await stopBorrowing(this.parts, repository, kept, showProgress);
        this.parts.index.setLenderStamp(root, kept.size > 0 ? indexStamp : undefined);
      }
      if (isSafe) lenders.push(repository);
    }
    return lenders;
  }

  /** Runs a job while no process scans. */
  exclusively<Result>(job: () => Promise<Result>): Promise<Result> {
    return this.#mutex.run(async () => {
      let unlock: (() => void) | undefined;
      while (!this.#isClosed && !(unlock = tryLock(this.#folder))) await setTimeout(LOCK_RETRY_MS);
      try {
        this.#throwIfClosed();
        this.#sliceBegan = performance.now();
        return await job();
      } finally {
        unlock?.();
      }
    });
  }

  async #pause(): Promise<void> {
    await setImmediate();
    this.#throwIfClosed();
    this.#sliceBegan = performance.now();
  }

  #throwIfClosed(): void {
    if (this.#isClosed) throw new CodeModeError("cancelled", "Code Mode is closing.");
  }
}
