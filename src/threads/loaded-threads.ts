import { CodeModeError, messageOf } from "../base/errors.ts";
import { KeyedMutex } from "../base/mutex.ts";
import type { ThreadDirectory } from "../journal/directory.ts";
import type { ThreadData } from "../journal/thread-data.ts";
import type { ThreadId } from "../protocol/ids.ts";
import { busyElsewhere, type Claim, isFree, isWanted } from "./claim.ts";
import type { Loader } from "./loader.ts";
import type { Thread, ThreadPorts } from "./thread.ts";

/** Idle threads that no client has open keep their sessions up to this number; past it, the oldest go. */
const MAX_IDLE_THREADS = 16;
const CLOSED = "The window or terminal was closed.";

type Ports = Pick<ThreadPorts, "announce" | "log">;

/** The threads that this process writes or follows, and how each changes hands with other processes. */
export class LoadedThreads {
  readonly #directory: ThreadDirectory;
  readonly #loader: Loader;
  readonly #ports: Ports;
  readonly #loaded = new Map<ThreadId, Thread>();
  /** Loading, replacing and unloading one thread never overlap. */
  readonly #locks = new KeyedMutex<ThreadId>();
  /** A thread's events are numbered from above this, so a client that knew an earlier load of it sees a gap. */
  #highestSeq = 0;
  #closed = false;

  constructor(directory: ThreadDirectory, loader: Loader, ports: Ports) {
    this.#directory = directory;
    this.#loader = loader;
    this.#ports = ports;
  }

  get byId(): ReadonlyMap<ThreadId, Thread> {
    return this.#loaded;
  }

  get isClosed(): boolean {
    return this.#closed;
  }

  /** Takes in a thread that has just been made or loaded. */
  async admit(thread: Thread): Promise<Thread> {
    this.#loaded.set(thread.id, thread);
    if (!this.#closed) return thread;
    await this.#release(thread, CLOSED);
    throw shuttingDown();
  }

  /** Loads the thread, unless it is here in a way that meets the claim. `check` can refuse it before any claim is made. */
  hold(id: ThreadId, claim: Claim, check?: (data: ThreadData) => void): Promise<Thread> {
    return this.#locks.run([id], async () => {
      const stale = this.#loaded.get(id);
      if (stale?.isDisplaced) await this.#lose(stale);
      const held = this.#loaded.get(id);
      if (held && !held.isWriter) await held.follow().catch(() => {});
      const suffices = held && (held.isWriter || (claim === "ifFree" && !isFree(this.#directory, id)));
      const data = suffices ? held.data : await this.#loader.read(id);
      check?.(data);
      if (suffices) return held;
      if (claim === "ask" && data.hasOpenWork && !isFree(this.#directory, id)) throw busyElsewhere();
      return this.#load(data, claim, held);
    });
  }

  /** From the disk, once any loading or unloading of it is over. */
  read(id: ThreadId): Promise<ThreadData> {
    return this.#locks.run([id], () => this.#loader.read(id));
  }

  unload(thread: Thread, why: string): Promise<void> {
    return this.#locks.run([thread.id], async () => {
      const loaded = this.#loaded.get(thread.id);
      if (!loaded) return;
      await this.#release(loaded, why);
      const params = { threadId: thread.id, status: { type: "notLoaded" } } as const;
      this.#ports.announce({ method: "thread/status/changed", params });
    });
  }

  /** Unloads idle threads that nobody uses, which frees them for other windows and bounds memory. */
  unloadUnused(isUsed: (id: ThreadId) => boolean): void {
    const idle = [...this.#loaded.values()]
      .filter((thread) => !isUsed(thread.id) && thread.isQuiet && this.#locks.isFree(thread.id))
      .sort((a, b) => b.data.listing.updatedAt - a.data.listing.updatedAt);
    for (const [rank, thread] of idle.entries())
      if (thread.atRest || rank >= MAX_IDLE_THREADS) void this.unload(thread, CLOSED);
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

  /** Hands over the threads that other processes have asked for, and shows what they have written. */
  attendToOthers(): void {
    const asked = this.#loaded.size > 0 ? this.#directory.raised("take", "ask") : [];
    for (const thread of this.#loaded.values()) {
      if (!this.#locks.isFree(thread.id) || (thread.isWriter && !asked.includes(thread.id))) continue;
      const job = (): Promise<void> => (thread.isWriter ? this.#handOver(thread) : this.#follow(thread));
      void this.#locks.run([thread.id], () => job().catch(() => this.#lose(thread)));
    }
  }

  async close(why = CLOSED): Promise<void> {
    this.#closed = true;
    for (const thread of this.#loaded.values()) void this.unload(thread, why);
    await this.#locks.settled();
  }

  async #load(data: ThreadData, claim: Claim, replaced: Thread | undefined): Promise<Thread> {
    data.state.seq += Math.max(this.#highestSeq, replaced?.data.state.seq ?? 0) + 1;
    const thread = await this.#loader.load(data, claim);
    if (replaced && !replaced.isWriter) await this.#release(replaced, CLOSED);
    await this.admit(thread);
    if (replaced) this.#ports.announce({ method: "thread/writer/changed", params: { threadId: thread.id } });
    return thread;
  }

  async #release(thread: Thread, why: string): Promise<void> {
    this.#loaded.delete(thread.id);
    await thread.close(why).catch((error: unknown) => this.#warn(error));
    this.#highestSeq = Math.max(this.#highestSeq, thread.data.state.seq);
    if (thread.isEphemeral) await this.#loader.erase(thread.id).catch((error: unknown) => this.#warn(error));
  }

  /** The signal stays up until the other process has the lock, so that no third one takes it. */
  async #handOver(thread: Thread): Promise<void> {
    const { id } = thread;
    const signal = this.#directory.isRaised("take", id) ? "take" : "ask";
    if (!isWanted(this.#directory, id, signal) || (signal === "ask" && !thread.isQuiet))
      return this.#directory.lower(signal, id);
    await this.#release(thread, "Another window or terminal took the thread over.");
    await this.#load(await this.#loader.read(id), "ifFree", thread);
  }

  async #follow(thread: Thread): Promise<void> {
    if (thread.isDisplaced) return this.#lose(thread);
    await thread.follow();
    if (thread.data.listing.archived) await this.#release(thread, CLOSED);
    else if (isFree(this.#directory, thread.id)) await this.#load(await this.#loader.read(thread.id), "ifFree", thread);
  }

  /** It can no longer be read on. Unless it was deleted, its clients open it again, and learn why if that fails. */
  async #lose(thread: Thread): Promise<void> {
    if (this.#loaded.get(thread.id) === thread) await this.#release(thread, CLOSED);
    const method = this.#directory.has(thread.id) ? "thread/writer/changed" : "thread/deleted";
    this.#ports.announce({ method, params: { threadId: thread.id } });
  }

  #warn(error: unknown): void {
    this.#ports.log.warn(`Closing a thread failed: ${messageOf(error)}`);
  }
}

export function shuttingDown(): CodeModeError {
  return new CodeModeError("cancelled", "Code Mode is shutting down.");
}
