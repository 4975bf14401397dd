import { realpath, stat } from "node:fs/promises";
import type { AppScope } from "../agent/app-scope.ts";
import { CodeModeError, messageOf } from "../base/errors.ts";
import { mayHaveInterruptedEdit } from "../changes/marker.ts";
import { Review } from "../changes/review.ts";
import { Versions } from "../changes/versions.ts";
import type { ThreadContents } from "../journal/contents.ts";
import { ThreadDirectory } from "../journal/directory.ts";
import { ThreadIndex } from "../journal/index/thread-index.ts";
import { readHeader } from "../journal/reading.ts";
import { summaryOf } from "../journal/state/listing.ts";
import type { ThreadView } from "../journal/view.ts";
import type { AppParams, AppResult } from "../protocol/app/methods.ts";
import { toSnapshot } from "../protocol/app/reducer.ts";
import type { ThreadSummary } from "../protocol/app/thread.ts";
import type { ThreadId, TurnId } from "../protocol/ids.ts";
import { Transcripts } from "./agents/transcripts.ts";
import { busyElsewhere, type Claim } from "./claim.ts";
import { ListWatcher } from "./list-watcher.ts";
import { type LoadedThread, LoadedThreads, shuttingDown } from "./loaded-threads.ts";
import { Loader } from "./loader.ts";
import type { LockedThread } from "./locked-thread.ts";
import type { ThreadListener } from "./open-thread.ts";
import { ProcessList } from "./process-list.ts";
import type { WritableThread } from "./writable-thread.ts";

const MAX_LOADED_THREADS = 10_000;
const DEFAULT_LIST_LENGTH = 100;
/** How often the disk is looked at for what other processes have written or asked. */
const WATCH_MS = 200;

/** Every thread in `CODE_MODE_HOME`: starting, finding, opening and managing them. */
export class ThreadRegistry {
  readonly transcripts: Transcripts;
  readonly processes: ProcessList;
  readonly #app: AppScope;
  readonly #listener: ThreadListener;
  readonly #directory: ThreadDirectory;
  readonly #index: ThreadIndex;
  readonly #loader: Loader;
  readonly #loaded: LoadedThreads;
  /** Created by the first `list`, since until then no client shows other processes' threads. */
  #listWatcher: ListWatcher | undefined;
  #startedUp: Promise<void> | undefined;
  #watch: NodeJS.Timeout | undefined;

  constructor(app: AppScope, clients: ThreadListener) {
    this.#app = app;
    this.processes = new ProcessList(() => this.loaded.values(), clients);
    this.#listener = {
      publish: (events, isOfAgent) => {
        clients.publish(events, isOfAgent);
        this.processes.update(events);
      },
      announce: (event) => {
        this.#listWatcher?.told(event);
        clients.announce(event);
        this.processes.update([event]);
      },
    };
    this.#directory = new ThreadDirectory(app.home);
    this.#index = new ThreadIndex(this.#directory, app.log);
    this.#loader = new Loader(app, this.#directory, this.#index, this.#listener);
    this.#loaded = new LoadedThreads(this.#directory, this.#loader, this.#listener, app.log);
    this.transcripts = new Transcripts(this.#directory, this.#loaded, this.#listener, app.log);
  }

  /** Those that this process writes or follows. */
  get loaded(): ReadonlyMap<ThreadId, LoadedThread> {
    return this.#loaded.byId;
  }

  async start(folder: string, isEphemeral = false): Promise<LockedThread> {
    if (this.loaded.size >= MAX_LOADED_THREADS)
      throw new CodeModeError("overloaded", "10,000 threads are open already. Unsubscribe from some of them.");
    const [cwd] = await Promise.all([realFolder(folder), this.#startUp()]);
    return this.#loaded.admit(await this.#loader.start(cwd, isEphemeral));
  }

  async fork(id: ThreadId, lastTurnId: TurnId | undefined, wantsEphemeral = false): Promise<LockedThread> {
    this.transcripts.refuse(id);
    const source = await this.viewOf(id);
    const isEphemeral = wantsEphemeral || (this.loaded.get(id)?.isEphemeral ?? false);
    if (source.isEmpty) throw new CodeModeError("invalid_input", "The thread is empty, so there is nothing to fork.");
    const thread = await this.#loaded.admit(await this.#loader.fork(source, lastTurnId, isEphemeral));
    // Announced later, so that the caller has its answer first.
    if (!isEphemeral)
      setImmediate(() => this.#listener.announce({ method: "thread/started", params: { thread: thread.summary } }));
    return thread;
  }

  /** Gives the fork that keeps the conversation as it was. */
  async rewind(id: ThreadId, turnId: TurnId): Promise<ThreadSummary> {
    await this.open(id, "ask");
    const branch = summaryOf(await this.#loaded.rewind(id, turnId));
    this.#listener.announce({ method: "thread/started", params: { thread: branch } });
    return branch;
  }

  /** Opens a thread to show it. This process locks it, or follows the process that has. */
  open(id: ThreadId, claim: Claim = "ifFree"): Promise<LoadedThread> {
    return this.#get(id, claim, refuseIfArchived);
  }

  /** As `open`, for a client that only reads. */
  openEvenIfArchived(id: ThreadId): Promise<LoadedThread> {
    return this.#get(id, "ifFree");
  }

  /** The thread's history, store and edits, for reading, whichever process writes it. */
  async contentsOf(id: ThreadId): Promise<ThreadContents> {
    if (this.transcripts.has(id)) return (await this.transcripts.open(id)).view.contents();
    const thread = await this.#get(id, "ifFree");
    // Loading settles an edit that a crash cut short, which a review should show.
    await this.#load(thread);
    return thread.view.contents();
  }

  /** A child agent's changes are in its root thread's review. */
  async reviewOf(asked: ThreadId): Promise<Review> {
    const id = this.transcripts.rootOf(asked) ?? asked;
    const { ledger, blobs } = await this.contentsOf(id);
    const { undoStores, workspaceAt, buffers } = this.#app;
    const undoStore = undoStores.of(workspaceAt((await this.#get(id, "ifFree")).view.listing.cwd));
    return new Review(ledger, new Versions(id, undoStore, blobs, buffers));
  }

  /**
   * The thread, to work in. It is taken from another process that is idle, and `thread_locked` while that one works.
   */
  async writable(id: ThreadId): Promise<WritableThread> {
    return (await this.#load(await this.open(id, "ask"))) ?? this.writable(id);
  }

  /** The thread as it is now. It is not loaded, unless a crash may have left work open that has to be recovered. */
  async viewOf(id: ThreadId): Promise<ThreadView> {
    await this.#startUp();
    if (this.transcripts.has(id)) return (await this.transcripts.open(id)).view;
    const saved = this.loaded.has(id) ? undefined : await this.#loaded.read(id);
    if (saved && !saved.hasOpenWork) return saved;
    const thread = await this.#get(id, "ifFree");
    thread.flush();
    return thread.view;
  }

  async read(id: ThreadId): Promise<AppResult<"thread/read">> {
    const view = await this.viewOf(id);
    const thread = this.loaded.get(id);
    if (thread) return { snapshot: thread.snapshot(), thread: thread.summary };
    const snapshot = toSnapshot(view.state);
    const session = { ...snapshot.session, host: this.#app.link.status };
    return { thread: summaryOf(view.listing), snapshot: { ...snapshot, session } };
  }

  async list(params: AppParams<"thread/list">): Promise<AppResult<"thread/list">> {
    const [cwd] = await Promise.all([params.cwd ? resolved(params.cwd) : undefined, this.#startUp()]);
    const watcher = (this.#listWatcher ??= new ListWatcher(this.#index, this.#directory));
    const { listings, nextCursor } = await this.#index.list({
      cwd,
      archived: params.archived ?? false,
      searchTerm: params.searchTerm ?? "",
      cursor: params.cursor ?? undefined,
      limit: params.limit ?? DEFAULT_LIST_LENGTH,
    });
    const data = listings.map((listing) => summaryOf(listing, this.loaded.get(listing.id)?.status));
    for (const thread of data) watcher.listed(thread);
    return { data, nextCursor };
  }

  async rename(id: ThreadId, name: string): Promise<void> {
    (await this.#lock(id)).relabel({ type: "named", name: name.replaceAll(/\s+/g, " ").trim() });
  }

  /** Archiving stops what this process runs in the thread. */
  async setArchived(id: ThreadId, archived: boolean): Promise<ThreadSummary> {
    const thread = await this.#lock(id);
    thread.relabel({ type: "archived", archived });
    // An empty thread is not on disk, so it could not be brought back.
    if (archived && !(thread.view.isEmpty && thread.isIdle))
      await this.#loaded.unload(thread, "The thread was archived.");
    return archived ? summaryOf(thread.view.listing) : thread.summary;
  }

  async delete(id: ThreadId): Promise<void> {
    await this.#startUp();
    this.transcripts.refuse(id);
    await this.#loaded.delete(id);
    this.#listener.announce({ method: "thread/deleted", params: { threadId: id } });
  }

  /** The edits in a folder that were cut short, except in threads that another process has locked. */
  async interruptedEdits(folder: string): Promise<AppResult<"changes/interrupted">["data"]> {
    const [cwd] = await Promise.all([resolved(folder), this.#startUp()]);
    const found = this.#directory.ids().map(async (threadId) => {
      const own = this.#directory.folderOf(threadId);
      if (!mayHaveInterruptedEdit(own) || readHeader(own).header.cwd !== cwd) return [];
      const thread = await this.#get(threadId, "ifFree");
      if (!(await this.#load(thread)) || thread.view.listing.archived) return [];
      return thread.view.state.changes.interrupted.map((edit) => ({ ...edit, threadId }));
    });
    return (await Promise.allSettled(found)).flatMap((each) => (each.status === "fulfilled" ? each.value : []));
  }

  unloadUnused(isUsed: (id: ThreadId) => boolean): void {
    this.#loaded.unloadUnused(isUsed);
  }

  async close(why?: string): Promise<void> {
    clearTimeout(this.#watch);
    await this.#loaded.close(why);
    await this.#startedUp;
    await this.#index.close();
  }

  /** Start-up work, done at first use so that creating an owner touches no file. */
  #startUp(): Promise<void> {
    if (this.#loaded.isClosed) throw shuttingDown();
    this.#watch ??= setTimeout(() => void this.#poll(), WATCH_MS).unref();
    return (this.#startedUp ??= this.#loader.deleteAbandoned().catch((error: unknown) => this.#warn(error)));
  }

  async #get(id: ThreadId, claim: Claim, check?: (view: ThreadView) => void): Promise<LoadedThread> {
    await this.#startUp();
    this.transcripts.refuse(id);
    return this.#loaded.get(id, claim, check);
  }

  async #lock(id: ThreadId): Promise<LockedThread> {
    const thread = await this.#get(id, "ask");
    if (!thread.isWriter) throw busyElsewhere();
    return thread;
  }

  /** Undefined for a follower, and for a thread that has been unloaded meanwhile. */
  async #load(thread: LoadedThread): Promise<WritableThread | undefined> {
    if (!thread.isWriter || this.loaded.get(thread.id) !== thread) return undefined;
    const writable = await thread.load();
    return this.loaded.get(thread.id) === thread ? writable : undefined;
  }

  /** Polls the disk for what other processes have written or asked for. */
  async #poll(): Promise<void> {
    try {
      this.#loaded.syncWithOtherProcesses();
      for (const event of (await this.#listWatcher?.poll((id) => this.loaded.has(id))) ?? [])
        this.#listener.announce(event);
    } catch (error) {
      this.#warn(error);
    }
    if (!this.#loaded.isClosed) this.#watch?.refresh();
  }

  #warn(error: unknown): void {
    this.#app.log.warn(`Checking the threads on disk failed: ${messageOf(error)}`);
  }
}

function refuseIfArchived({ listing }: ThreadView): void {
  if (listing.archived) throw new CodeModeError("conflict", "This thread is archived. Unarchive it to go on with it.");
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
