import { realpath, stat } from "node:fs/promises";
import { CodeModeError, messageOf } from "../base/errors.ts";
import { mayHaveInterruptedEdit } from "../changes/marker.ts";
import { ThreadDirectory } from "../journal/directory.ts";
import { ThreadIndex } from "../journal/index/thread-index.ts";
import { readHeader } from "../journal/reading.ts";
import { summaryOf } from "../journal/state/listing.ts";
import type { ThreadData } from "../journal/thread-data.ts";
import type { ListEvent } from "../protocol/app/events.ts";
import type { AppParams, AppResult } from "../protocol/app/methods.ts";
import { toSnapshot } from "../protocol/app/reducer.ts";
import type { ThreadSummary } from "../protocol/app/thread.ts";
import type { ThreadId, TurnId } from "../protocol/ids.ts";
import type { Claim } from "./claim.ts";
import { ListWatcher } from "./list-watcher.ts";
import { LoadedThreads, shuttingDown } from "./loaded-threads.ts";
import { Loader } from "./loader.ts";
import type { Thread, ThreadPorts } from "./thread.ts";

const MAX_LOADED_THREADS = 10_000;
const DEFAULT_LIST_LENGTH = 100;
/** How often the disk is looked at for what other processes have written or asked. */
const WATCH_MS = 200;

/** Every thread in `CODE_MODE_HOME`: starting, finding, opening and managing them. */
export class ThreadRegistry {
  readonly #ports: ThreadPorts;
  readonly #directory: ThreadDirectory;
  readonly #index: ThreadIndex;
  readonly #loader: Loader;
  readonly #loaded: LoadedThreads;
  /** Made by the first list: until then, nobody wants news of other processes' threads. */
  #news: ListWatcher | undefined;
  #begun: Promise<void> | undefined;
  #watch: NodeJS.Timeout | undefined;

  constructor(home: string, ports: ThreadPorts) {
    const announce = (event: ListEvent): void => {
      this.#news?.told(event);
      ports.announce(event);
    };
    this.#ports = { ...ports, announce };
    this.#directory = new ThreadDirectory(home);
    this.#index = new ThreadIndex(this.#directory, ports.log);
    this.#loader = new Loader(this.#directory, this.#index, this.#ports);
    this.#loaded = new LoadedThreads(this.#directory, this.#loader, this.#ports);
  }

  /** Those that this process writes or follows. */
  get loaded(): ReadonlyMap<ThreadId, Thread> {
    return this.#loaded.byId;
  }

  async start(folder: string, isEphemeral = false): Promise<Thread> {
    if (this.loaded.size >= MAX_LOADED_THREADS)
      throw new CodeModeError("overloaded", "10,000 threads are open already. Unsubscribe from some of them.");
    const [cwd] = await Promise.all([realFolder(folder), this.#begin()]);
    return this.#loaded.admit(await this.#loader.start(cwd, isEphemeral));
  }

  async fork(id: ThreadId, lastTurnId: TurnId | undefined, wantsEphemeral = false): Promise<Thread> {
    const source = await this.dataOf(id);
    const isEphemeral = wantsEphemeral || (this.loaded.get(id)?.isEphemeral ?? false);
    if (source.isEmpty) throw new CodeModeError("invalid_input", "The thread is empty, so there is nothing to fork.");
    const thread = await this.#loaded.admit(await this.#loader.fork(source, lastTurnId, isEphemeral));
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
    return this.loaded.get(id) === thread ? thread : this.get(id);
  }

  /** As it is now. It is loaded only if it may have been left open by a crash, which its writer has to put right. */
  async dataOf(id: ThreadId): Promise<ThreadData> {
    await this.#begin();
    const saved = this.loaded.has(id) ? undefined : await this.#loaded.read(id);
    if (saved && !saved.hasOpenWork) return saved;
    const thread = await this.#hold(id, "ifFree");
    thread.flush();
    return thread.data;
  }

  async read(id: ThreadId): Promise<AppResult<"thread/read">> {
    const data = await this.dataOf(id);
    const thread = this.loaded.get(id);
    if (thread) return { snapshot: thread.snapshot(), thread: thread.summary };
    const snapshot = toSnapshot(data.state);
    const session = { ...snapshot.session, host: this.#ports.link.status };
    return { thread: summaryOf(data.listing), snapshot: { ...snapshot, session } };
  }

  async list(params: AppParams<"thread/list">): Promise<AppResult<"thread/list">> {
    const [cwd] = await Promise.all([params.cwd ? resolved(params.cwd) : undefined, this.#begin()]);
    const news = (this.#news ??= new ListWatcher(this.#index, this.#directory));
    const { listings, nextCursor } = await this.#index.list({
      cwd,
      archived: params.archived ?? false,
      searchTerm: params.searchTerm ?? "",
      cursor: params.cursor ?? undefined,
      limit: params.limit ?? DEFAULT_LIST_LENGTH,
    });
    const data = listings.map((listing) => summaryOf(listing, this.loaded.get(listing.id)?.status));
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
    if (archived && !(thread.data.isEmpty && thread.isQuiet))
      await this.#loaded.unload(thread, "The thread was archived.");
    return archived ? summaryOf(thread.data.listing) : thread.summary;
  }

  async delete(id: ThreadId): Promise<void> {
    await this.#begin();
    await this.#loaded.delete(id);
    this.#ports.announce({ method: "thread/deleted", params: { threadId: id } });
  }

  /** The edits in a folder that were cut short. A thread that another process holds is that one's to offer. */
  async interruptedEdits(folder: string): Promise<AppResult<"changes/interrupted">["data"]> {
    const [cwd] = await Promise.all([resolved(folder), this.#begin()]);
    const found = this.#directory.ids().map(async (threadId) => {
      const own = this.#directory.folderOf(threadId);
      if (!mayHaveInterruptedEdit(own) || readHeader(own).header.cwd !== cwd) return [];
      const thread = await this.view(threadId);
      const isOffered = thread.isWriter && !thread.data.listing.archived;
      return isOffered ? thread.changes.interrupted.map((edit) => ({ ...edit, threadId })) : [];
    });
    return (await Promise.allSettled(found)).flatMap((each) => (each.status === "fulfilled" ? each.value : []));
  }

  unloadUnused(isUsed: (id: ThreadId) => boolean): void {
    this.#loaded.unloadUnused(isUsed);
  }

  async close(why?: string): Promise<void> {
    clearTimeout(this.#watch);
    await this.#loaded.close(why);
    await this.#begun;
    await this.#index.close();
  }

  /** The work of a start, done at first use, since making an owner touches no file. */
  #begin(): Promise<void> {
    if (this.#loaded.isClosed) throw shuttingDown();
    this.#watch ??= setTimeout(() => void this.#look(), WATCH_MS).unref();
    return (this.#begun ??= this.#loader.clearAway().catch((error: unknown) => this.#warn(error)));
  }

  async #hold(id: ThreadId, claim: Claim, check?: (data: ThreadData) => void): Promise<Thread> {
    await this.#begin();
    return this.#loaded.hold(id, claim, check);
  }

  /** Sees to what other processes have asked for and written. */
  async #look(): Promise<void> {
    try {
      this.#loaded.attendToOthers();
      for (const event of (await this.#news?.gather((id) => this.loaded.has(id))) ?? []) this.#ports.announce(event);
    } catch (error) {
      this.#warn(error);
    }
    if (!this.#loaded.isClosed) this.#watch?.refresh();
  }

  #warn(error: unknown): void {
    this.#ports.log.warn(`Looking after threads failed: ${messageOf(error)}`);
  }
}

function refuseIfArchived({ listing }: ThreadData): void {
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
