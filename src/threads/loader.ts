import { randomUUID } from "node:crypto";
import { mkdir } from "node:fs/promises";
import type { AppScope } from "../agent/app-scope.ts";
import { attempt, CodeModeError, codeOf, messageOf } from "../base/errors.ts";
import { pruneAgents } from "../journal/agent-folders.ts";
import type { ThreadDirectory } from "../journal/directory.ts";
import { cannotSave, JournalFile } from "../journal/file.ts";
import { copyThread, endOfTurn } from "../journal/fork.ts";
import type { ThreadIndex } from "../journal/index/thread-index.ts";
import { tryLock } from "../journal/lock.ts";
import { NewerVersion, readHeader } from "../journal/reading.ts";
import { JOURNAL_VERSION, type JournalHeader } from "../journal/records.ts";
import { rewindJournal } from "../journal/rewind.ts";
import type { Listing } from "../journal/state/listing.ts";
import { ThreadView } from "../journal/view.ts";
import { JournalWriter } from "../journal/writer.ts";
import { entryAt } from "../os/files.ts";
import type { ThreadId, TurnId } from "../protocol/ids.ts";
import { removeScratch, scratchFolderOf } from "../sandbox/scratch.ts";
import { busyElsewhere, type Claim, claimLock, continueJournal } from "./claim.ts";
import { type CopyLabel, nameOfCopy } from "./copy-names.ts";
import { Follower } from "./follower.ts";
import { LockedThread } from "./locked-thread.ts";
import type { ThreadListener } from "./open-thread.ts";
import { CRASH, FORK, type RecoveryCause, REWIND } from "./recovery.ts";
import { recordsAfterRewind, type Rewind } from "./rewinding.ts";

/** A copy gets a name that none of this many of its folder's newest threads has. */
const NAMES_CHECKED = 200;

/** Creates, forks, loads and deletes threads on disk. It keeps none in memory. */
export class Loader {
  readonly #directory: ThreadDirectory;
  readonly #index: ThreadIndex;
  readonly #app: AppScope;
  readonly #listener: ThreadListener;

  constructor(app: AppScope, directory: ThreadDirectory, index: ThreadIndex, listener: ThreadListener) {
    this.#directory = directory;
    this.#index = index;
    this.#app = app;
    this.#listener = listener;
  }

  async start(cwd: string, isEphemeral: boolean): Promise<LockedThread> {
    await this.#createHome();
    const { header, journal, folder } = this.#begin(cwd, isEphemeral);
    const writer = this.#writerFor(new ThreadView(header.id, folder, header), journal, isEphemeral);
    return new LockedThread(this.#app, writer, this.#listener, isEphemeral);
  }

  async fork(source: ThreadView, lastTurnId: TurnId | undefined, isEphemeral: boolean): Promise<LockedThread> {
    const to = lastTurnId && (await endOfTurn(source.folder, lastTurnId));
    return this.#copy(source, to, isEphemeral, "Fork");
  }

  /**
   * Saves the thread whole as a fork, and only then cuts its conversation at byte `cut`. `closed` is the view of the
   * thread that this process has just closed. The new one numbers its events from above `firstSeq`.
   */
  async rewind(
    closed: ThreadView,
    cut: number,
    wording: Pick<Rewind, "stopped" | "nameOf">,
    firstSeq: number,
  ): Promise<{ branch: Listing; rewound: LockedThread }> {
    const [{ id }, { folder }] = [closed.listing, closed];
    const unlock = (await claimLock(this.#directory, id, "ask")) as () => void;
    try {
      if (closed.isOutdated) throw busyElsewhere();
      const [before, now] = [await ThreadView.upTo(id, folder, cut), await this.read(id)];
      const branch = await this.#copy(now, undefined, false, "Before rewind");
      // Closing syncs the fork, so that no power cut takes both copies.
      await branch.close("The fork was saved.");
      try {
        this.#index.expect(id);
        await rewindJournal(folder, cut, await recordsAfterRewind({ before, now, branch: branch.id, ...wording }));
      } catch (error) {
        await this.erase(branch.id);
        throw error;
      }
      this.#index.expect(id);
      await pruneAgents(folder);
      const view = await this.read(id);
      view.state.seq += firstSeq;
      return { branch: branch.view.listing, rewound: await this.#resume(view, unlock, REWIND) };
    } catch (error) {
      unlock();
      throw cannotSave(folder, error);
    }
  }

  /** Changes nothing on disk. */
  async read(id: ThreadId): Promise<ThreadView> {
    this.#refuseIfAbsent(id);
    return ThreadView.open(id, this.#directory.folderOf(id));
  }

  /** Gives a follower if the claim is `ifFree` and another process writes the thread. */
  async lockOrFollow(view: ThreadView, claim: Claim): Promise<LockedThread | Follower> {
    const { id } = view.listing;
    let unlock: (() => void) | undefined;
    try {
      unlock = await claimLock(this.#directory, id, claim);
      if (!unlock) return new Follower(view, this.#listener);
      // The last writer may have rewound the thread while this process waited for the lock.
      const current = view.isOutdated ? await this.read(id) : view;
      if (current !== view) current.state.seq += view.state.seq;
      return await this.#resume(current, unlock, CRASH);
    } catch (error) {
      unlock?.();
      this.#refuseIfAbsent(id);
      throw cannotSave(view.folder, error);
    }
  }

  /** Takes the thread from any process that writes it. A damaged one can be deleted, and a newer one cannot. */
  async delete(id: ThreadId): Promise<void> {
    this.#refuseIfAbsent(id);
    await this.read(id).catch((error: unknown) => {
      if (error instanceof NewerVersion) throw error;
    });
    const unlock = await claimLock(this.#directory, id, "take");
    try {
      this.#directory.raise("delete", id);
    } catch {
      // Deleting has to work on a full disk.
    }
    await this.erase(id, unlock);
  }

  /** Removes a thread that no other process writes. */
  async erase(id: ThreadId, unlock?: () => void): Promise<void> {
    const cwd = attempt(() => readHeader(this.#directory.folderOf(id)).header.cwd);
    await this.#directory.remove(id, unlock).finally(unlock);
    const scratch = scratchFolderOf(this.#directory.home, id);
    if (entryAt(scratch)) await removeScratch(scratch);
    await this.#index.forget(id);
    this.#directory.lower("delete", id);
    if (cwd === undefined) return;
    const { undoStores, workspaceAt, log } = this.#app;
    await undoStores
      .of(workspaceAt(cwd))
      .threadDeleted(id)
      .catch((error: unknown) => log.warn(`The copies of thread ${id} could not be freed: ${messageOf(error)}`));
  }

  /** Removes the ephemeral threads of processes that died, and finishes what those were deleting. */
  async deleteAbandoned(): Promise<void> {
    for (const id of this.#directory.raised("delete")) {
      try {
        const unlock = tryLock(this.#directory.folderOf(id));
        if (unlock && this.#directory.isRaised("delete", id)) await this.erase(id, unlock);
        unlock?.();
      } catch (error) {
        if (codeOf(error) !== "ENOENT") throw error;
        await this.erase(id);
      }
    }
  }

  /** The copy is marked for deletion until it is whole, so that a crash leaves no half of one. */
  async #copy(
    source: ThreadView,
    to: number | undefined,
    isEphemeral: boolean,
    label: CopyLabel,
  ): Promise<LockedThread> {
    const { cwd } = source.listing;
    const { listings } = await this.#index.list({
      cwd,
      archived: false,
      searchTerm: "",
      cursor: undefined,
      limit: NAMES_CHECKED,
    });
    const taken = new Set(listings.map(({ name }) => name));
    const { header, journal, folder } = this.#begin(cwd, true);
    const { id } = header;
    try {
      await copyThread(source.folder, to, folder, journal);
      if (source.isOutdated) throw new CodeModeError("conflict", "The thread was rewound meanwhile. Fork it again.");
      const title = source.listing.name ?? source.listing.preview;
      if (title) journal.append({ type: "named", name: nameOfCopy(label, title, taken) });
      journal.append({ type: "note", text: "This thread is a fork of another. Files may have changed since then." });
      journal.write();
      const view = await ThreadView.open(id, folder);
      const writer = this.#writerFor(view, journal, isEphemeral);
      const thread = new LockedThread(this.#app, writer, this.#listener, isEphemeral);
      await thread.recover(FORK);
      writer.save();
      if (!isEphemeral) {
        this.#index.expect(id);
        this.#directory.lower("delete", id);
      }
      return thread;
    } catch (error) {
      journal.close();
      await this.erase(id);
      throw cannotSave(folder, error);
    }
  }

  /** Goes on with a thread whose lock the caller hands over. */
  async #resume(view: ThreadView, unlock: () => void, cause: RecoveryCause): Promise<LockedThread> {
    const writer = this.#writerFor(view, await continueJournal(view, unlock), false);
    const thread = new LockedThread(this.#app, writer, this.#listener, false);
    writer.needsBlobCollection = view.hasOpenWork || cause === REWIND;
    await thread.recover(cause).catch(async (error: unknown) => {
      await thread.close(messageOf(error));
      throw error;
    });
    return thread;
  }

  #begin(cwd: string, deleteOnClose: boolean): { header: JournalHeader; journal: JournalFile; folder: string } {
    const header = { version: JOURNAL_VERSION, id: randomUUID() as ThreadId, cwd, createdAt: Date.now() / 1000 };
    const folder = this.#directory.folderOf(header.id);
    const journal = JournalFile.begin(
      folder,
      header,
      deleteOnClose ? () => this.#directory.raise("delete", header.id) : undefined,
    );
    return { header, journal, folder };
  }

  #writerFor(view: ThreadView, journal: JournalFile, isEphemeral: boolean): JournalWriter {
    const willList = (): void => (isEphemeral ? undefined : this.#index.expect(view.listing.id));
    return new JournalWriter(view, journal, willList, this.#app.log);
  }

  #refuseIfAbsent(id: ThreadId): void {
    if (!this.#directory.has(id) || this.#directory.isRaised("delete", id))
      throw new CodeModeError("not_found", `There is no thread ${id} in ${this.#directory.home}.`);
  }

  async #createHome(): Promise<void> {
    const { home } = this.#directory;
    await mkdir(home, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
      throw new CodeModeError(
        "journal_failed",
        `Threads cannot be kept in ${home} (${messageOf(error)}). Set CODE_MODE_HOME to a folder that you can write.`,
      );
    });
  }
}
