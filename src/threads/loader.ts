import { randomUUID } from "node:crypto";
import { mkdir, realpath } from "node:fs/promises";
import { CodeModeError, codeOf, messageOf } from "../base/errors.ts";
import type { ThreadDirectory } from "../journal/directory.ts";
import { cannotSave, JournalFile } from "../journal/file.ts";
import { copyThread, endOfTurn } from "../journal/fork.ts";
import type { ThreadIndex } from "../journal/index/thread-index.ts";
import { tryLock } from "../journal/lock.ts";
import { NewerVersion } from "../journal/reading.ts";
import { JOURNAL_VERSION, type JournalHeader } from "../journal/records.ts";
import { newListing } from "../journal/state/listing.ts";
import { ThreadData } from "../journal/thread-data.ts";
import { JournalWriter } from "../journal/writer.ts";
import type { ThreadId, TurnId } from "../protocol/ids.ts";
import { type Claim, claimLock, continueJournal } from "./claim.ts";
import { CRASH, FORK } from "./recovery.ts";
import { Thread, type ThreadPorts } from "./thread.ts";

const MAX_NAME_LENGTH = 200;
const FORK_SUFFIX = " (fork)";

/** Takes threads from the disk, puts new ones there and removes them. It keeps none in memory. */
export class Loader {
  readonly #directory: ThreadDirectory;
  readonly #index: ThreadIndex;
  readonly #ports: ThreadPorts;

  constructor(directory: ThreadDirectory, index: ThreadIndex, ports: ThreadPorts) {
    this.#directory = directory;
    this.#index = index;
    this.#ports = ports;
  }

  async start(cwd: string, isEphemeral: boolean): Promise<Thread> {
    const home = await this.#realHome();
    const { header, journal, folder } = this.#begin(cwd, isEphemeral);
    const data = new ThreadData(folder, newListing(header.id, header));
    return new Thread({ data, keeper: this.#keep(data, journal, isEphemeral), home, isEphemeral }, this.#ports);
  }

  /** The copy is marked for deletion until it is whole, so that a crash leaves no half of one. */
  async fork(source: ThreadData, lastTurnId: TurnId | undefined, isEphemeral: boolean): Promise<Thread> {
    const [home, to] = await Promise.all([this.#realHome(), lastTurnId && endOfTurn(source.folder, lastTurnId)]);
    const { header, journal, folder } = this.#begin(source.listing.cwd, true);
    const { id } = header;
    try {
      await copyThread(source.folder, to, folder, journal);
      const title = (source.listing.name ?? source.listing.preview).slice(0, MAX_NAME_LENGTH - FORK_SUFFIX.length);
      if (title) journal.append({ type: "named", name: title.toWellFormed() + FORK_SUFFIX });
      journal.append({ type: "note", text: "This thread is a fork of another. Files may have changed since then." });
      journal.write();
      const data = await ThreadData.open(id, folder);
      const keeper = this.#keep(data, journal, isEphemeral);
      const thread = new Thread({ data, keeper, home, isEphemeral }, this.#ports);
      await thread.recover(FORK);
      keeper.save();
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

  /** Changes nothing on disk. */
  async read(id: ThreadId): Promise<ThreadData> {
    this.#refuseIfAbsent(id);
    return ThreadData.open(id, this.#directory.folderOf(id));
  }

  /** Gives a follower if the claim is `ifFree` and another process writes the thread. */
  async load(data: ThreadData, claim: Claim): Promise<Thread> {
    const [{ id }, home] = [data.listing, await this.#realHome()];
    let unlock: (() => void) | undefined;
    let keeper: JournalWriter | undefined;
    try {
      unlock = await claimLock(this.#directory, id, claim);
      if (unlock) keeper = this.#keep(data, await continueJournal(data, unlock), false);
    } catch (error) {
      unlock?.();
      this.#refuseIfAbsent(id);
      throw cannotSave(data.folder, error);
    }
    const thread = new Thread({ data, keeper, home }, this.#ports);
    if (!keeper) return thread;
    keeper.needsBlobCollection = data.hasOpenWork;
    await thread.recover(CRASH).catch(async (error: unknown) => {
      await thread.close(messageOf(error));
      throw error;
    });
    return thread;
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
    await this.#directory.remove(id, unlock).finally(unlock);
    await this.#index.forget(id);
    this.#directory.lower("delete", id);
  }

  /** Removes the ephemeral threads of processes that died, and finishes what those were deleting. */
  async clearAway(): Promise<void> {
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

  #begin(cwd: string, isDoomed: boolean): { header: JournalHeader; journal: JournalFile; folder: string } {
    const header = { version: JOURNAL_VERSION, id: randomUUID() as ThreadId, cwd, createdAt: Date.now() / 1000 };
    const folder = this.#directory.folderOf(header.id);
    const journal = JournalFile.begin(
      folder,
      header,
      isDoomed ? () => this.#directory.raise("delete", header.id) : undefined,
    );
    return { header, journal, folder };
  }

  #keep(data: ThreadData, journal: JournalFile, isEphemeral: boolean): JournalWriter {
    const willList = (): void => (isEphemeral ? undefined : this.#index.expect(data.listing.id));
    return new JournalWriter({ data, journal, willList, log: this.#ports.log });
  }

  #refuseIfAbsent(id: ThreadId): void {
    if (!this.#directory.has(id) || this.#directory.isRaised("delete", id))
      throw new CodeModeError("not_found", `There is no thread ${id} in ${this.#directory.home}.`);
  }

  async #realHome(): Promise<string> {
    const { home } = this.#directory;
    try {
      await mkdir(home, { recursive: true, mode: 0o700 });
      return await realpath(home);
    } catch (error) {
      throw new CodeModeError(
        "journal_failed",
        `Threads cannot be kept in ${home} (${messageOf(error)}). Set CODE_MODE_HOME to a folder that you can write.`,
      );
    }
  }
}
