import { realpath, stat } from "node:fs/promises";
import type { AppParams, AppResult } from "../protocol/app.ts";
import { CodeModeError, messageOf } from "../protocol/errors.ts";
import type { ListEvent } from "../protocol/events.ts";
import type { ThreadId, TurnId } from "../protocol/ids.ts";
import { toSnapshot } from "../protocol/reducer.ts";
import type { ThreadSummary } from "../protocol/thread.ts";
import { inSlice } from "../tools/slices.ts";
import { mayHaveInterruptedEdit } from "./changes/edit-log.ts";
import { ListNews } from "./list-news.ts";
import { Loader } from "./loader.ts";
import { busyElsewhere, type Claim, isFree, isWanted } from "./storage/claim.ts";
import { summaryOf } from "./storage/listing.ts";
import { readHeader } from "./storage/reading.ts";
import { Shelf } from "./storage/shelf.ts";
import { ThreadIndex } from "./storage/thread-index.ts";
import type { ThreadData } from "./thread-data.ts";
import type { Thread, ThreadPorts } from "./thread.ts";

/** Idle threads that no client has open keep their sessions up to this number; past it, the oldest go. */
const MAX_IDLE_THREADS = 16;
const MAX_LOADED_THREADS = 10_000;
const DEFAULT_LIST_LENGTH = 100;
/** How often the disk is looked at for what other processes have written or asked. */
const WATCH_MS = 200;
const CLOSED = "The window or terminal was closed.";

/** Every thread in `CODE_MODE_HOME`, and which of them this process writes or follows. */
export class Threads {
  readonly #ports: ThreadPorts;
  readonly #shelf: Shelf;
  readonly #index: ThreadIndex;
  readonly #loader: Loader;
  readonly #loaded = new Map<ThreadId, Thread>();
  /** The last of the jobs that load, replace or unload each thread. They run one at a time. */
  readonly #jobs = new Map<ThreadId, Promise<unknown>>();
  /** Made by the first list: until then, nobody wants news of other processes' threads. */
  #news: ListNews | undefined;
  #begun: Promise<void> | undefined;
  #watch: NodeJS.Timeout | undefined;
  /** A thread's events are numbered from above this, so a client that knew an earlier load of it sees a gap. */
  #highestSeq = 0;
  #closed = false;

  constructor(home: string, ports: ThreadPorts) {
    const announce = (event: ListEvent): void => {
      this.#news?.told(event);
      ports.announce(event);
    };
    this.#ports = { ...ports, announce };
    this.#shelf = new Shelf(home);
    this.#index = new ThreadIndex(this.#shelf, ports.log);
    this.#loader = new Loader(this.#shelf, this.#index, this.#ports);
  }

  loaded(): Thread[] {
    return [...this.#loaded.values()];
  }

  async start(folder: string, isEphemeral = false): Promise<Thread> {
    if (this.#loaded.size >= MAX_LOADED_THREADS)
      throw new CodeModeError("overloaded", "10,000 threads are open already. Unsubscribe from some of them.");
    const [cwd] = await Promise.all([realFolder(folder), this.#begin()]);
    return this.#admit(await this.#loader.start(cwd, isEphemeral));
  }

  async fork(id: ThreadId, lastTurnId: TurnId | undefined, wantsEphemeral = false): Promise<Thread> {
    const source = await this.dataOf(id);
    const isEphemeral = wantsEphemeral || (this.#loaded.get(id)?.isEphemeral ?? false);
    if (source.isEmpty) throw new CodeModeError("invalid_input", "The thread is empty, so there is nothing to fork.");
    const thread = await this.#admit(await this.#loader.fork(source, lastTurnId, isEphemeral));
    // Later, so that the caller has its answer before the news.
    if (!isEphemeral)
      setImmediate(() => this.#ports.announce({ method: "thread/started", params: { thread: thread.summary } }));
    return thread;
  }

  /** To show. This process writes it unless another one does. */
  open(id: ThreadId, claim: Claim = "ifFree"): Promise<Thread> {
    return this.#hold(id, claim, refuseIfArchived);
  }

  /** To read from, whoever writes it. */
  async view(id: ThreadId): Promise<Thread> {
    const thread = await this.#hold(id, "ifFree");
    await thread.ready();
    return thread;
  }

  /** To work in. It is taken from another process that is idle. Rejects with `thread_locked` while that one works. */
  async get(id: ThreadId): Promise<Thread> {
    const thread = await this.open(id, "ask");
    await thread.ready();
    return this.#loaded.get(id) === thread ? thread : this.get(id);
  }

  /** As it is now. It is loaded only if it may have been left open by a crash, which its writer has to put right. */
  async dataOf(id: ThreadId): Promise<ThreadData> {
    await this.#begin();
    const saved = this.#loaded.has(id) ? undefined : await this.#inTurn(id, () => this.#loader.read(id));
    if (saved && !saved.hasOpenWork) return saved;
    const thread = await this.#hold(id, "ifFree");
    thread.snapshot();
    return thread.data;
  }

  async read(id: ThreadId): Promise<AppResult<"thread/read">> {
    const data = await this.dataOf(id);
    const thread = this.#loaded.get(id);
    if (thread) return { snapshot: thread.snapshot(), thread: thread.summary };
    const snapshot = toSnapshot(data.state);
    const session = { ...snapshot.session, host: this.#ports.link.status };
    return { thread: summaryOf(data.listing), snapshot: { ...snapshot, session } };
  }

  async list(params: AppParams<"thread/list">): Promise<AppResult<"thread/list">> {
    const [cwd] = await Promise.all([params.cwd ? resolved(params.cwd) : undefined, this.#begin()]);
    const news = (this.#news ??= new ListNews(this.#index, this.#shelf));
    const { listings, nextCursor } = await this.#index.list({
      cwd,
      archived: params.archived ?? false,
      searchTerm: params.searchTerm ?? "",
      cursor: params.cursor ?? undefined,
      limit: params.limit ?? DEFAULT_LIST_LENGTH,
    });
    const data = listings.map((listing) => summaryOf(listing, this.#loaded.get(listing.id)?.status));
    for (const thread of data) news.listed(thread);
    return { data, nextCursor };
  }

  async rename(id: ThreadId, name: string): Promise<void> {
    (await this.#hold(id, "ask")).relabel({ type: "named", name: name.replaceAll(/\s+/g, " ").trim() });
  }

  /** Archiving stops what this process runs in the thread. */
  async setArchived(id: ThreadId, archived: boolean): Promise<ThreadSummary> {
    const thread = await this.#hold(id, "ask");
    thread.relabel({ type: "archived", archived });
    // An empty thread is not on disk, so it could not be brought back.
    if (archived && !(thread.data.isEmpty && thread.isQuiet)) await this.#unload(thread, "The thread was archived.");
    return archived ? summaryOf(thread.data.listing) : thread.summary;
  }

  async delete(id: ThreadId): Promise<void> {
    await this.#begin();
    await this.#inTurn(id, async () => {
      const thread = this.#loaded.get(id);
      const why = "The thread was deleted.";
      if (thread?.isWriter) await this.#release(thread, why);
      await (thread && !this.#shelf.has(id) ? this.#loader.erase(id) : this.#loader.delete(id));
      if (thread && !thread.isWriter) await this.#release(thread, why);
    });
    this.#ports.announce({ method: "thread/deleted", params: { threadId: id } });
  }

  /** The edits in a folder that were cut short. A thread that another process holds is that one's to offer. */
  async interruptedEdits(folder: string): Promise<AppResult<"changes/interrupted">["data"]> {
    const [cwd] = await Promise.all([resolved(folder), this.#begin()]);
    const found = this.#shelf.ids().map(async (threadId) => {
      const own = this.#shelf.folderOf(threadId);
      if (!(await inSlice(() => mayHaveInterruptedEdit(own) && readHeader(own).header.cwd === cwd))) return [];
      const thread = await this.view(threadId);
      const isOffered = thread.isWriter && !thread.data.listing.archived;
      return isOffered ? thread.changes.interrupted.map((edit) => ({ ...edit, threadId })) : [];
    });
    return (await Promise.allSettled(found)).flatMap((each) => (each.status === "fulfilled" ? each.value : []));
  }

  /** Unloads idle threads that nobody uses, which frees them for other windows and bounds memory. */
  unloadUnused(isUsed: (id: ThreadId) => boolean): void {
    const idle = this.loaded()
      .filter((thread) => !isUsed(thread.id) && thread.isQuiet && !this.#jobs.has(thread.id))
      .sort((a, b) => b.data.listing.updatedAt - a.data.listing.updatedAt);
    for (const [rank, thread] of idle.entries())
      if (thread.atRest || rank >= MAX_IDLE_THREADS) void this.#unload(thread, CLOSED);
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#watch);
    for (const thread of this.loaded()) void this.#unload(thread, CLOSED);
    while (this.#jobs.size > 0) await Promise.all(this.#jobs.values());
    await this.#begun;
    await this.#index.close();
  }

  /** The work of a start, done at first use, since making an owner touches no file. */
  #begin(): Promise<void> {
    if (this.#closed) throw shuttingDown();
    this.#watch ??= setTimeout(() => void this.#look(), WATCH_MS).unref();
    return (this.#begun ??= this.#loader.clearAway().catch((error: unknown) => this.#warn(error)));
  }

  #inTurn<Result>(id: ThreadId, job: () => Promise<Result>): Promise<Result> {
    const before = this.#jobs.get(id);
    const result = (before ? before.then(job) : job()).finally(() => {
      if (this.#jobs.get(id) === settled) this.#jobs.delete(id);
    });
    const settled = result.catch(() => {});
    this.#jobs.set(id, settled);
    return result;
  }

  /** Loads the thread, unless it is here in a way that meets the claim. `check` can refuse it before any claim is made. */
  async #hold(id: ThreadId, claim: Claim, check?: (data: ThreadData) => void): Promise<Thread> {
    await this.#begin();
    return this.#inTurn(id, async () => {
      const stale = this.#loaded.get(id);
      if (stale?.isDisplaced) await this.#lose(stale);
      const held = this.#loaded.get(id);
      if (held && !held.isWriter) await held.follow().catch(() => {});
      const suffices = held && (held.isWriter || (claim === "ifFree" && !isFree(this.#shelf, id)));
      const data = suffices ? held.data : await this.#loader.read(id);
      check?.(data);
      if (suffices) return held;
      if (claim === "ask" && data.hasOpenWork && !isFree(this.#shelf, id)) throw busyElsewhere();
      return this.#load(data, claim, held);
    });
  }

  async #load(data: ThreadData, claim: Claim, replaced: Thread | undefined): Promise<Thread> {
    data.state.seq += Math.max(this.#highestSeq, replaced?.data.state.seq ?? 0) + 1;
    const thread = await this.#loader.load(data, claim);
    if (replaced && !replaced.isWriter) await this.#release(replaced, CLOSED);
    await this.#admit(thread);
    if (replaced) this.#ports.announce({ method: "thread/writer/changed", params: { threadId: thread.id } });
    return thread;
  }

  async #admit(thread: Thread): Promise<Thread> {
    this.#loaded.set(thread.id, thread);
    if (!this.#closed) return thread;
    await this.#release(thread, CLOSED);
    throw shuttingDown();
  }

  #unload(thread: Thread, why: string): Promise<void> {
    return this.#inTurn(thread.id, async () => {
      const loaded = this.#loaded.get(thread.id);
      if (!loaded) return;
      await this.#release(loaded, why);
      const params = { threadId: thread.id, status: { type: "notLoaded" } } as const;
      this.#ports.announce({ method: "thread/status/changed", params });
    });
  }

  async #release(thread: Thread, why: string): Promise<void> {
    this.#loaded.delete(thread.id);
    await thread.close(why).catch((error: unknown) => this.#warn(error));
    this.#highestSeq = Math.max(this.#highestSeq, thread.data.state.seq);
    if (thread.isEphemeral) await this.#loader.erase(thread.id).catch((error: unknown) => this.#warn(error));
  }

  /** Sees to what other processes have asked for and written. */
  async #look(): Promise<void> {
    try {
      const asked = this.#loaded.size > 0 ? this.#shelf.raised("take", "ask") : [];
      for (const thread of this.loaded()) {
        if (this.#jobs.has(thread.id) || (thread.isWriter && !asked.includes(thread.id))) continue;
        const job = (): Promise<void> => (thread.isWriter ? this.#handOver(thread) : this.#follow(thread));
        void this.#inTurn(thread.id, () => job().catch(() => this.#lose(thread)));
      }
      for (const event of (await this.#news?.gather((id) => this.#loaded.has(id))) ?? []) this.#ports.announce(event);
    } catch (error) {
      this.#warn(error);
    }
    if (!this.#closed) this.#watch?.refresh();
  }

  /** The signal stays up until the other process has the lock, so that no third one takes it. */
  async #handOver(thread: Thread): Promise<void> {
    const { id } = thread;
    const signal = this.#shelf.isRaised("take", id) ? "take" : "ask";
    if (!isWanted(this.#shelf, id, signal) || (signal === "ask" && !thread.isQuiet))
      return this.#shelf.lower(signal, id);
    await this.#release(thread, "Another window or terminal took the thread over.");
    await this.#load(await this.#loader.read(id), "ifFree", thread);
  }

  async #follow(thread: Thread): Promise<void> {
    if (thread.isDisplaced) return this.#lose(thread);
    await thread.follow();
    if (thread.data.listing.archived) await this.#release(thread, CLOSED);
    else if (isFree(this.#shelf, thread.id)) await this.#load(await this.#loader.read(thread.id), "ifFree", thread);
  }

  /** It can no longer be read on. Unless it was deleted, its clients open it again, and learn why if that fails. */
  async #lose(thread: Thread): Promise<void> {
    if (this.#loaded.get(thread.id) === thread) await this.#release(thread, CLOSED);
    const method = this.#shelf.has(thread.id) ? "thread/writer/changed" : "thread/deleted";
    this.#ports.announce({ method, params: { threadId: thread.id } });
  }

  #warn(error: unknown): void {
    this.#ports.log.warn(`Looking after threads failed: ${messageOf(error)}`);
  }
}

function refuseIfArchived({ listing }: ThreadData): void {
  if (listing.archived) throw new CodeModeError("conflict", "This thread is archived. Unarchive it to go on with it.");
}

function shuttingDown(): CodeModeError {
  return new CodeModeError("cancelled", "Code Mode is shutting down.");
}

function resolved(folder: string): Promise<string> {
  return realpath(folder).catch(() => folder);
}

async function realFolder(folder: string): Promise<string> {
  const found = await stat(folder).catch(() => undefined);
  if (!found?.isDirectory())
    throw new CodeModeError("invalid_input", `${folder} is not a folder. Open one that exists.`);
  return realpath(folder);
}
