import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readdir, realpath, stat } from "node:fs/promises";
import path from "node:path";
import type { AppResult } from "../protocol/app.ts";
import { CodeModeError, messageOf } from "../protocol/errors.ts";
import type { ThreadId } from "../protocol/ids.ts";
import { toSnapshot } from "../protocol/reducer.ts";
import type { OpenedThread } from "../protocol/thread-methods.ts";
import type { ThreadSummary } from "../protocol/thread.ts";
import { mayHaveInterruptedEdit } from "./changes/edit-log.ts";
import { JOURNAL_FILE, type JournalContents, JournalWriter, readJournal } from "./journal.ts";
import { JOURNAL_VERSION } from "./records.ts";
import { previewOf, readSummaries, readSummary, type SavedSummary } from "./summaries.ts";
import { ThreadData } from "./thread-data.ts";
import { Thread, type ThreadPorts } from "./thread.ts";

/** Idle threads that no client has open keep their sessions up to this number; past it, the oldest go. */
const MAX_IDLE_THREADS = 16;

/** Every thread in `CODE_MODE_HOME`, and which of them this process has loaded. */
export class Threads {
  readonly #home: string;
  readonly #ports: ThreadPorts;
  readonly #loaded = new Map<ThreadId, Thread>();
  readonly #loading = new Map<ThreadId, Promise<Thread>>();
  readonly #unloading = new Map<ThreadId, Promise<void>>();
  #closed = false;

  constructor(home: string, ports: ThreadPorts) {
    this.#home = home;
    this.#ports = ports;
  }

  loaded(): Thread[] {
    return [...this.#loaded.values()];
  }

  async start(folder: string): Promise<Thread> {
    const [cwd, home] = await Promise.all([realFolder(folder), this.#realHome()]);
    const [id, now] = [randomUUID() as ThreadId, Date.now() / 1000];
    const journal = new JournalWriter(this.#folderOf(id));
    journal.append({ version: JOURNAL_VERSION, id, cwd, createdAt: now });
    const summary = { id, cwd, createdAt: now, updatedAt: now, preview: "" };
    this.#refuseIfClosed();
    const thread = new Thread({ summary, data: new ThreadData(), journal, home }, this.#ports);
    this.#loaded.set(id, thread);
    return thread;
  }

  /** Rejects with `thread_locked` while another process has the thread. */
  async get(id: ThreadId): Promise<Thread> {
    const thread = this.#loaded.get(id);
    if (thread) return thread;
    if (!this.#loading.has(id))
      this.#loading.set(
        id,
        this.#load(id).finally(() => this.#loading.delete(id)),
      );
    return this.#loading.get(id) as Promise<Thread>;
  }

  /** A thread as it is on disk now, for one that another process writes. */
  async read(id: ThreadId): Promise<Omit<OpenedThread, "readOnly">> {
    const { data, summary } = await this.#replay(id);
    const snapshot = toSnapshot(data.state);
    const session = { ...snapshot.session, host: this.#ports.link.status };
    return { thread: { ...summary, status: { type: "notLoaded" } }, snapshot: { ...snapshot, session, approvals: [] } };
  }

  /** Newest first. */
  async list(folder: string | undefined): Promise<ThreadSummary[]> {
    const cwd = folder && (await realpath(folder).catch(() => folder));
    const saved = await readSummaries(path.join(this.#home, "threads"));
    return saved
      .filter((summary) => !cwd || summary.cwd === cwd)
      .map(
        (summary): ThreadSummary =>
          this.#loaded.get(summary.id)?.summary ?? { ...summary, status: { type: "notLoaded" } },
      )
      .sort((a, b) => b.updatedAt - a.updatedAt);
  }

  /** The edits in a folder that were cut short. A thread that another process holds is that one's to offer. */
  async interruptedEdits(folder: string): Promise<AppResult<"changes/interrupted">["data"]> {
    const cwd = await realpath(folder).catch(() => folder);
    const ids = (await readdir(path.join(this.#home, "threads")).catch(() => [])) as ThreadId[];
    const marked = ids.filter((id) => mayHaveInterruptedEdit(this.#folderOf(id)));
    const found = marked.map(async (threadId) => {
      if ((await readSummary(this.#folderOf(threadId)))?.cwd !== cwd) return [];
      const thread = await this.get(threadId).catch(() => undefined);
      return thread?.changes.interrupted.map((edit) => ({ ...edit, threadId })) ?? [];
    });
    return (await Promise.all(found)).flat();
  }

  /** Unloads idle threads that nobody uses, which frees them for other windows and bounds memory. */
  unloadUnused(isUsed: (id: ThreadId) => boolean): void {
    const idle = this.loaded()
      .filter((thread) => thread.isQuiet && !isUsed(thread.summary.id))
      .sort((a, b) => b.summary.updatedAt - a.summary.updatedAt);
    for (const [rank, thread] of idle.entries()) if (thread.atRest || rank >= MAX_IDLE_THREADS) this.#unload(thread);
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const thread of this.loaded()) this.#unload(thread);
    await Promise.allSettled([...this.#unloading.values(), ...this.#loading.values()]);
  }

  #unload(thread: Thread): void {
    const { id } = thread.summary;
    const closed = thread
      .close()
      .catch((error: unknown) => this.#ports.log.error(`Closing a thread failed: ${messageOf(error)}`));
    this.#loaded.delete(id);
    this.#unloading.set(
      id,
      closed.finally(() => this.#unloading.delete(id)),
    );
  }

  async #load(id: ThreadId): Promise<Thread> {
    await this.#unloading.get(id);
    const journal = new JournalWriter(this.#folderOf(id));
    if (!existsSync(path.join(journal.folder, JOURNAL_FILE))) {
      throw new CodeModeError("not_found", `There is no thread ${id} in ${this.#home}.`);
    }
    journal.lock();
    try {
      const [{ data, summary, contents }, home] = await Promise.all([this.#replay(id), this.#realHome()]);
      this.#refuseIfClosed();
      if (contents.endsInMidLine) journal.endLine();
      const thread = new Thread({ summary, data, journal, home }, this.#ports);
      await thread.recover(contents.damagedLines);
      this.#loaded.set(id, thread);
      return thread;
    } catch (error) {
      journal.close();
      throw error;
    }
  }

  async #replay(id: ThreadId): Promise<{ data: ThreadData; summary: SavedSummary; contents: JournalContents }> {
    const folder = this.#folderOf(id);
    const data = new ThreadData();
    const contents = await readJournal(folder, (record) => data.apply(record));
    const { cwd, createdAt } = contents.header;
    const updatedAt = (await readSummary(folder))?.updatedAt ?? createdAt;
    return { data, contents, summary: { id, cwd, createdAt, updatedAt, preview: previewOf(data.state) } };
  }

  #folderOf(id: ThreadId): string {
    return path.join(this.#home, "threads", id);
  }

  async #realHome(): Promise<string> {
    try {
      await mkdir(this.#home, { recursive: true, mode: 0o700 });
      return await realpath(this.#home);
    } catch (error) {
      throw new CodeModeError(
        "journal_failed",
        `Threads cannot be kept in ${this.#home} (${messageOf(error)}). Set CODE_MODE_HOME to a folder that you can write.`,
      );
    }
  }

  #refuseIfClosed(): void {
    if (this.#closed) throw new CodeModeError("cancelled", "Code Mode is shutting down.");
  }
}

async function realFolder(folder: string): Promise<string> {
  const found = await stat(folder).catch(() => undefined);
  if (!found?.isDirectory())
    throw new CodeModeError("invalid_input", `${folder} is not a folder. Open one that exists.`);
  return realpath(folder);
}
