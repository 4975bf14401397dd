import { dirname, join } from "node:path";
import type { DatabaseSync } from "node:sqlite";
import { CodeModeError } from "../../base/errors.ts";
import type { Heads } from "../../journal/change-records.ts";
import { entryAt } from "../../os/files.ts";
import { threadsIn } from "../../os/home.ts";
import type { Unstaged } from "../../policy/rules/operands.ts";
import type { NotCovered } from "../../protocol/app/changes.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import { headsOf } from "../checkout.ts";
import { Activities } from "./activities.ts";
import type { Command } from "./attribution.ts";
import type { Place } from "./calls.ts";
import { Collector } from "./collector.ts";
import { Copies, type Holder } from "./copies.ts";
import type { Progress } from "./copying.ts";
import { whyNotCovered, whyOnlyStaged } from "./coverage.ts";
import { openWorkspaceDatabase, transact } from "./database.ts";
import { type Finding, Findings } from "./findings.ts";
import { Scanner } from "./scanner.ts";

/** Where no watcher tells of each change, this is how closely the time of a kill is known. */
const HEARTBEAT_MS = 1000;

export interface FoundFiles {
  files: string[];
  /** The folders that were not searched. */
  unindexed: string[];
}

type ShowProgress = (progress: Progress) => void;

/** One workspace's index and copies, in the worker thread. Each public method is a call that the owner can make. */
export class WorkspaceFiles {
  readonly #database: DatabaseSync;
  readonly #copies: Copies;
  readonly #findings: Findings;
  readonly #activities: Activities;
  readonly #scanner: Scanner;
  readonly #collector: Collector;
  /** The commands that began with this index. One that did not has changes which no scan can find. */
  readonly #started = new Set<string>();
  readonly #timer: NodeJS.Timeout;

  constructor(place: Place) {
    const database = (this.#database = openWorkspaceDatabase(place.folder));
    try {
      this.#copies = new Copies(database);
      this.#findings = new Findings(database);
      this.#activities = new Activities(database, place.folder);
      this.#scanner = new Scanner(place, database, this.#activities, this.#copies, this.#findings);
      this.#collector = new Collector(this.#scanner.parts, threadsIn(place.home));
    } catch (error) {
      database.close();
      throw error;
    }
    this.#timer = setInterval(() => this.#activities.heartbeat(), HEARTBEAT_MS);
  }

  set place({ roots, quotaBytes }: Place) {
    this.#copies.quotaBytes = quotaBytes;
    this.#scanner.roots = roots;
  }

  get isBusy(): boolean {
    return this.#activities.hasOwn;
  }

  /** False once its folder has been deleted, as happens with a workspace's last thread. */
  get exists(): boolean {
    return entryAt(join(this.#activities.folder, "mark")) !== undefined;
  }

  /** Looks at every file, and copies none. */
  scanAll(): Promise<void> {
    this.#scanner.distrustWatcher();
    return this.#scanner.refresh({ next() {} });
  }

  /** Resolves once every file that can have a copy has one, and what changes from then on is the command's. */
  async startCommand({ id, command }: { id: string; command: Command }, showProgress: ShowProgress): Promise<void> {
    this.#started.add(id);
    this.#activities.set(id, { ...command, state: "starting" });
    const next = (): void => this.#activities.set(id, { ...command, heads: this.#heads() });
    await this.#scanner.refresh({ next, showProgress }).catch(this.#abandon(id));
    this.#collector.filesCopied();
  }

  /** Takes what has changed so far as the command's, and gives all that waits for its thread. */
  async settleCommand({
    id,
    threadId,
    runsOn,
  }: {
    id: string;
    threadId: ThreadId;
    runsOn: boolean;
  }): Promise<Finding[]> {
    if (!this.#started.has(id))
      throw new CodeModeError("journal_failed", "The copies were deleted or damaged meanwhile.");
    if (!runsOn) this.#started.delete(id);
    const next = (): void => (runsOn ? this.#activities.setState(id, "background") : this.#activities.remove(id));
    await this.#scanner.refresh({ next }).catch(this.#abandon(id));
    return this.#findings.of(threadId);
  }

  /** Finds what a watcher cannot hear of, such as a write through `mmap`, and gives it to the thread as unattributed. */
  async sweep({ id, command }: { id: string; command: Command }): Promise<Finding[]> {
    if (!this.#scanner.parts.watcher.works) return [];
    await this.startCommand({ id, command }, () => {});
    this.#scanner.distrustWatcher();
    return this.settleCommand({ id, threadId: command.threadId, runsOn: false });
  }

  findings(threadId: ThreadId): Finding[] {
    return this.#findings.of(threadId);
  }

  forgetFindings({ threadId, upToSeq }: { threadId: ThreadId; upToSeq: number }): void {
    this.#findings.forget(threadId, upToSeq);
  }

  /** Until `release`, what changes at these paths is no command's work. If it `isLate`, nor is what has just changed. */
  async claim({ id, paths, isLate }: { id: string; paths: readonly string[]; isLate: boolean }): Promise<void> {
    const next = (): void => this.#activities.set(id, { state: "writing", paths });
    const isRunning = this.#activities.all().some(({ state }) => state === "awaited" || state === "background");
    if (isRunning && !isLate) await this.#scanner.refreshPaths(paths, next);
    else next();
  }

  async release(id: string): Promise<void> {
    const claim = this.#activities.own(id);
    if (claim?.state !== "writing") return;
    const next = (): void => this.#activities.remove(id);
    try {
      if (this.#activities.all().every(({ state }) => state === "writing")) next();
      else await this.#scanner.refreshPaths(claim.paths, next);
    } catch (error) {
      this.#abandon(id)(error);
    }
  }

  /** Stores content for a step, and gives its hashes. */
  keep({ holder, contents }: { holder: Holder; contents: readonly Uint8Array[] }): string[] {
    return transact(this.#database, () =>
      contents.map(({ buffer, byteOffset, length }) => {
        const hash = this.#copies.content.put(Buffer.from(buffer, byteOffset, length));
        this.#copies.hold(holder, hash);
        return hash;
      }),
    );
  }

  /** Collects garbage if that is due. Gives the threads that lost copies which were waiting for review. */
  async makeRoom(): Promise<ThreadId[]> {
    const collector = this.#collector;
    if (!collector.isDue) return [];
    return this.#scanner.exclusively(async () => (collector.isDue ? collector.collect(true) : []));
  }

  changesSettled(): void {
    this.#collector.expectSettled();
  }

  /** Frees the copies that only this thread needed. */
  async threadDeleted(threadId: ThreadId): Promise<void> {
    this.#findings.forget(threadId, Infinity);
    if (this.#copies.threads().includes(threadId))
      await this.#scanner.exclusively(() => this.#collector.collect(false));
  }

  load(hash: string): Uint8Array | undefined {
    return this.#copies.content.get(hash);
  }

  /** Those of the hashes that have no content here. */
  missing(hashes: readonly string[]): string[] {
    return hashes.filter((hash) => !this.#copies.content.has(hash));
  }

  async whyNotCovered(paths: readonly string[], showProgress: ShowProgress): Promise<NotCovered | undefined> {
    await this.#scanner.refresh({ next() {}, showProgress });
    for (const path of paths) {
      const found = await whyNotCovered(path, this.#scanner.parts);
      if (found) return found;
    }
    return undefined;
  }

  async whyOnlyStaged(unstaged: readonly Unstaged[]): Promise<NotCovered | undefined> {
    for (const each of unstaged) {
      const found = await whyOnlyStaged(each, this.#activities.folder);
      if (found) return found;
    }
    return undefined;
  }

  async findFiles(pattern: RegExp): Promise<FoundFiles> {
    await this.#scanner.refresh({ next() {} });
    const { index, repositories } = this.#scanner.parts;
    const roots = repositories.map(({ root }) => root);
    const unindexed = index.withGaps().flatMap(({ path, gap }) => (gap === "rebuildable" ? path : []));
    return { files: index.filesMatching(pattern, roots), unindexed };
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await this.#scanner.close();
    this.#activities.close();
    this.#database.close();
  }

  /** The index is up to date. */
  #heads(): Heads {
    const { index, repositories } = this.#scanner.parts;
    const nested = index.withGaps().flatMap(({ path, gap }) => (gap === "git" ? dirname(path) : []));
    return headsOf([...repositories.map(({ root }) => root), ...nested]);
  }

  #abandon(id: string): (error: unknown) => never {
    return (error) => {
      this.#activities.abandon(id);
      throw error;
    };
  }
}
