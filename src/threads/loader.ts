import { randomUUID } from "node:crypto";
import { mkdir, realpath } from "node:fs/promises";
import { CodeModeError, messageOf } from "../base/errors.ts";
import type { Shelf } from "../journal/directory.ts";
import { cannotSave, Journal } from "../journal/file.ts";
import { copyThread, endOfTurn } from "../journal/fork.ts";
import type { ThreadIndex } from "../journal/index/thread-index.ts";
import { tryLock } from "../journal/lock.ts";
import { NewerVersion } from "../journal/reading.ts";
import { JOURNAL_VERSION, type JournalHeader } from "../journal/records.ts";
import { newListing } from "../journal/state/listing.ts";
import { ThreadData } from "../journal/thread-data.ts";
import { Keeper } from "../journal/writer.ts";
import { codeOf } from "../os/file-errors.ts";
import type { ThreadId, TurnId } from "../protocol/ids.ts";
import { type Claim, claimLock, continueJournal } from "./claim.ts";
import { CRASH, FORK } from "./recovery.ts";
import { Thread, type ThreadPorts } from "./thread.ts";

const MAX_NAME_LENGTH = 200;
const FORK_SUFFIX = " (fork)";

/** Takes threads from the disk, puts new ones there and removes them. It keeps none in memory. */
export class Loader {
  readonly #shelf: Shelf;
  readonly #index: ThreadIndex;
  readonly #ports: ThreadPorts;

  constructor(shelf: Shelf, index: ThreadIndex, ports: ThreadPorts) {
    this.#shelf = shelf;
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
        this.#shelf.lower("delete", id);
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
    return ThreadData.open(id, this.#shelf.folderOf(id));
  }

  /** Gives a follower if the claim is `ifFree` and another process writes the thread. */
  async load(data: ThreadData, claim: Claim): Promise<Thread> {
    const [{ id }, home] = [data.listing, await this.#realHome()];
    let unlock: (() => void) | undefined;
    let keeper: Keeper | undefined;
    try {
      unlock = await claimLock(this.#shelf, id, claim);
      if (unlock) keeper = this.#keep(data, await continueJournal(data, unlock), false);
    } catch (error) {
      unlock?.();
      this.#refuseIfAbsent(id);
      throw cannotSave(data.folder, error);
    }
    const thread = new Thread({ data, keeper, home }, this.#ports);
    if (!keeper) return thread;
    keeper.hasLitter = data.hasOpenWork;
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
    const unlock = await claimLock(this.#shelf, id, "take");
    try {
      this.#shelf.raise("delete", id);
    } catch {
      // Deleting has to work on a full disk.
    }
    await this.erase(id, unlock);
  }

  /** Removes a thread that no other process writes. */
  async erase(id: ThreadId, unlock?: () => void): Promise<void> {
    await this.#shelf.remove(id, unlock).finally(unlock);
    await this.#index.forget(id);
    this.#shelf.lower("delete", id);
  }

  /** Removes the ephemeral threads of processes that died, and finishes what those were deleting. */
  async clearAway(): Promise<void> {
    for (const id of this.#shelf.raised("delete")) {
      try {
        const unlock = tryLock(this.#shelf.folderOf(id));
        if (unlock && this.#shelf.isRaised("delete", id)) await this.erase(id, unlock);
        unlock?.();
      } catch (error) {
        if (codeOf(error) !== "ENOENT") throw error;
        await this.erase(id);
      }
    }
  }

  #begin(cwd: string, isDoomed: boolean): { header: JournalHeader; journal: Journal; folder: string } {
    const header = { version: JOURNAL_VERSION, id: randomUUID() as ThreadId, cwd, createdAt: Date.now() / 1000 };
    const folder = this.#shelf.folderOf(header.id);
    const journal = Journal.begin(folder, header, isDoomed ? () => this.#shelf.raise("delete", header.id) : undefined);
    return { header, journal, folder };
  }

  #keep(data: ThreadData, journal: Journal, isEphemeral: boolean): Keeper {
    const willList = (): void => (isEphemeral ? undefined : this.#index.expect(data.listing.id));
    return new Keeper({ data, journal, willList, log: this.#ports.log });
  }

  #refuseIfAbsent(id: ThreadId): void {
    if (!this.#shelf.has(id) || this.#shelf.isRaised("delete", id))
      throw new CodeModeError("not_found", `There is no thread ${id} in ${this.#shelf.home}.`);
  }

  async #realHome(): Promise<string> {
    const { home } = this.#shelf;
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
