import { CodeModeError, messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { KeyedMutex } from "../base/mutex.ts";
import type { ThreadDirectory } from "../journal/directory.ts";
import { startOfTurn } from "../journal/fork.ts";
import type { Listing } from "../journal/state/listing.ts";
import type { ThreadView } from "../journal/view.ts";
import type { ThreadId, TurnId } from "../protocol/ids.ts";
import { busyElsewhere, type Claim, isFree, isWanted } from "./claim.ts";
import type { Follower } from "./follower.ts";
import type { Loader } from "./loader.ts";
import type { LockedThread } from "./locked-thread.ts";
import type { ThreadListener } from "./open-thread.ts";
import { REWIND } from "./recovery.ts";
import { runningWork } from "./rewinding.ts";

/** Idle threads that no client has open keep their sessions up to this number; past it, the oldest go. */
const MAX_IDLE_THREADS = 16;
const CLOSED = "The window or terminal was closed.";

export type LoadedThread = LockedThread | Follower;

/** The threads that this process writes or follows, and how each changes hands with other processes. */
export class LoadedThreads {
  readonly #directory: ThreadDirectory;
  readonly #loader: Loader;
  readonly #listener: ThreadListener;
  readonly #log: Log;
  readonly #loaded = new Map<ThreadId, LoadedThread>();
  /** Loading, replacing and unloading one thread never overlap. */
  readonly #locks = new KeyedMutex<ThreadId>();
  /**
   * A newly loaded thread numbers its events from above this, so a client of an earlier load sees a gap and refetches.
   */
  #highestSeq = 0;
  #closed = false;

  constructor(directory: ThreadDirectory, loader: Loader, listener: ThreadListener, log: Log) {
    this.#directory = directory;
    this.#loader = loader;
    this.#listener = listener;
    this.#log = log;
  }

  get byId(): ReadonlyMap<ThreadId, LoadedThread> {
    return this.#loaded;
  }

  get isClosed(): boolean {
    return this.#closed;
  }

  /** Takes in a thread that has just been made or loaded. */
  async admit<Admitted extends LoadedThread>(thread: Admitted): Promise<Admitted> {
    this.#loaded.set(thread.id, thread);
    if (!this.#closed) return thread;
    await this.#release(thread, CLOSED);
    throw shuttingDown();
  }

  /** Gives the thread, locking it as hard as `claim` says. `check` can throw before any lock is asked for. */
  get(id: ThreadId, claim: Claim, check?: (view: ThreadView) => void): Promise<LoadedThread> {
    return this.#locks.run([id], async () => {
      const stale = this.#loaded.get(id);
      if (stale?.isDisplaced) await this.#discard(stale);
      const held = this.#loaded.get(id);
      if (held && !held.isWriter) await held.follow().catch(() => {});
      const suffices = held && (held.isWriter || (claim === "ifFree" && !isFree(this.#directory, id)));
      const view = suffices ? held.view : await this.#loader.read(id);
      check?.(view);
      if (suffices) return held;
      if (claim === "ask" && view.hasOpenWork && !isFree(this.#directory, id)) throw busyElsewhere();
      return this.#load(view, claim, held);
    });
  }

  /** Reads the thread from disk without loading it, once any loading or unloading of it is over. */
  read(id: ThreadId): Promise<ThreadView> {
    return this.#locks.run([id], () => this.#loader.read(id));
  }

  unload(thread: LoadedThread, why: string): Promise<void> {
    return this.#locks.run([thread.id], async () => {
      const loaded = this.#loaded.get(thread.id);
      if (!loaded) return;
      await this.#release(loaded, why);
      const params = { threadId: thread.id, status: { type: "notLoaded" } } as const;
      this.#listener.announce({ method: "thread/status/changed", params });
    });
  }

  /** Unloads idle threads that nobody uses, which frees them for other windows and bounds memory. */
  unloadUnused(isUsed: (id: ThreadId) => boolean): void {
    const idle = [...this.#loaded.values()]
      .filter((thread) => !isUsed(thread.id) && thread.isIdle && this.#locks.isFree(thread.id))
      .sort((a, b) => b.view.listing.updatedAt - a.view.listing.updatedAt);
    for (const [rank, thread] of idle.entries())
      if (thread.isSavedWithNoSession || rank >= MAX_IDLE_THREADS) void this.unload(thread, CLOSED);
  }

  delete(id: ThreadId): Promise<void> {
    return this.#locks.run([id], async () => {
      const thread = this.#loaded.get(id);
      const why = "The thread was deleted.";
      if (thread?.isWriter) await this.#release(thread, why);
      await (thread && !this.#directory.has(id) ? this.#loader.erase(id) : this.#loader.delete(id));
      if (thread && !thread.isWriter) await this.#release(thread, why);
    });
  }

  /**
   * Closes the thread, rewinds its journal and loads it anew, so that no part of it remembers what was taken back.
   * Gives the listing of the old branch.
   */
  rewind(id: ThreadId, turnId: TurnId): Promise<Listing> {
    return this.#locks.run([id], async () => {
      const thread = this.#loaded.get(id);
      if (!thread?.isWriter) throw busyElsewhere();
      if (thread.isEphemeral || thread.view.isEmpty)
        throw new CodeModeError("invalid_input", "Only a saved thread can be rewound. Start a new one instead.");
      // Whatever refuses the request does so before anything is stopped.
      thread.save();
      const cut = await startOfTurn(thread.view.folder, turnId);
      const nameOf = await thread.fileNamer();
      const stopped = runningWork(thread.view.state);
      await this.#release(thread, `${REWIND.summary}.`);
      try {
        const { branch, rewound } = await this.#loader.rewind(
          thread.view,
          cut,
          { stopped, nameOf },
          this.#highestSeq + 1,
        );
        await this.admit(rewound);
        this.#listener.announce({ method: "thread/updated", params: { thread: rewound.summary } });
        this.#listener.announce({ method: "thread/status/changed", params: { threadId: id, status: rewound.status } });
        return branch;
      } finally {
        this.#listener.announce({ method: "thread/writer/changed", params: { threadId: id } });
      }
    });
  }

  /** Hands over the threads that other processes have asked for, and shows what they have written. */
  syncWithOtherProcesses(): void {
    const asked = this.#loaded.size > 0 ? this.#directory.raised("take", "ask") : [];
    for (const thread of this.#loaded.values()) {
      if (!this.#locks.isFree(thread.id) || (thread.isWriter && !asked.includes(thread.id))) continue;
      const job = (): Promise<void> => (thread.isWriter ? this.#handOver(thread) : this.#follow(thread));
      void this.#locks.run([thread.id], () => job().catch(() => this.#discard(thread)));
    }
  }

  async close(why = CLOSED): Promise<void> {
    this.#closed = true;
    for (const thread of this.#loaded.values()) void this.unload(thread, why);
    await this.#locks.settled();
  }

  async #load(view: ThreadView, claim: Claim, replaced: LoadedThread | undefined): Promise<LoadedThread> {
    view.state.seq += Math.max(this.#highestSeq, replaced?.view.state.seq ?? 0) + 1;
    const thread = await this.#loader.lockOrFollow(view, claim);
    if (replaced && !replaced.isWriter) await this.#release(replaced, CLOSED);
    await this.admit(thread);
    if (replaced) this.#listener.announce({ method: "thread/writer/changed", params: { threadId: thread.id } });
    return thread;
  }

  async #release(thread: LoadedThread, why: string): Promise<void> {
    this.#loaded.delete(thread.id);
    await thread.close(why).catch((error: unknown) => this.#warn(error));
    this.#highestSeq = Math.max(this.#highestSeq, thread.view.state.seq);
    if (thread.isEphemeral) await this.#loader.erase(thread.id).catch((error: unknown) => this.#warn(error));
  }

  /** The signal stays up until the other process has the lock, so that no third one takes it. */
  async #handOver(thread: LockedThread): Promise<void> {
    const { id } = thread;
    const signal = this.#directory.isRaised("take", id) ? "take" : "ask";
    if (!isWanted(this.#directory, id, signal) || (signal === "ask" && !thread.isIdle))
      return this.#directory.lower(signal, id);
    await this.#release(thread, "Another window or terminal took the thread over.");
    await this.#load(await this.#loader.read(id), "ifFree", thread);
  }

  async #follow(thread: Follower): Promise<void> {
    if (thread.isDisplaced) return this.#discard(thread);
    await thread.follow();
    if (thread.view.listing.archived) await this.#release(thread, CLOSED);
    else if (isFree(this.#directory, thread.id)) await this.#load(await this.#loader.read(thread.id), "ifFree", thread);
  }

  /** Unloads a thread whose journal was deleted or replaced. Its clients open it again, and learn why if that fails. */
  async #discard(thread: LoadedThread): Promise<void> {
    if (this.#loaded.get(thread.id) === thread) await this.#release(thread, CLOSED);
    const method = this.#directory.has(thread.id) ? "thread/writer/changed" : "thread/deleted";
    this.#listener.announce({ method, params: { threadId: thread.id } });
  }

  #warn(error: unknown): void {
    this.#log.warn(`Closing a thread failed: ${messageOf(error)}`);
  }
}

export function shuttingDown(): CodeModeError {
  return new CodeModeError("cancelled", "Code Mode is shutting down.");
}
