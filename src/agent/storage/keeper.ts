import { messageOf } from "../../protocol/errors.ts";
import type { ThreadEvent } from "../../protocol/events.ts";
import type { Log } from "../../protocol/log.ts";
import type { JournalRecord } from "../records.ts";
import type { ThreadData } from "../thread-data.ts";
import { writeCheckpoint } from "./checkpoint.ts";
import type { Journal } from "./journal.ts";
import { searchableText } from "./listing.ts";
import { sweepBlobs } from "./sweep.ts";

/** What is written within this time goes to the device together. */
const SYNC_DELAY_MS = 100;
/** About as much of the journal as is replayed after a crash. */
const BYTES_PER_CHECKPOINT = 64 * 1024;
/** A state that one cell's calls have made larger than this takes too long to serialise in the middle of work. */
const MAX_CHECKPOINT_ENTRIES = 2000;

export interface KeeperPorts {
  data: ThreadData;
  journal: Journal;
  /** Called before records that the index needs are written. */
  willList(): void;
  log: Log;
}

/** Keeps a thread's folder for the process that writes it: the journal at once, and the rest in the background. */
export class Keeper {
  /** Some blobs may no longer be needed, so closing looks for them. */
  hasLitter = false;
  readonly #ports: KeeperPorts;
  readonly #position = (): number => this.#ports.journal.end;
  readonly #warn = (error: unknown): void =>
    this.#ports.log.warn(`Looking after ${this.#ports.data.folder} failed: ${messageOf(error)}`);
  #concernsList = false;
  #timer: NodeJS.Timeout | undefined;
  #checkpointing: Promise<void> = Promise.resolve();
  #syncing: Promise<void> = Promise.resolve();
  #checkpointBytes = 0;
  #isClosing = false;

  constructor(ports: KeeperPorts) {
    this.#ports = ports;
  }

  /** Applies a record and, if it `lasts`, appends it. Returns the event that views get for it. */
  take(record: JournalRecord, lasts: boolean): ThreadEvent | undefined {
    const { data, journal } = this.#ports;
    const { listing } = data;
    if (record.type === "store") {
      const keys = [...record.removed, ...record.written.map(({ key }) => key)];
      this.hasLitter ||= keys.some((key) => "hash" in (data.values.get(key) ?? {}));
    }
    const event = data.apply(record, this.#position);
    if (lasts) journal.append(record);
    this.#concernsList ||= data.listing !== listing || searchableText(record) !== undefined;
    return event;
  }

  /** Throws `journal_failed`. */
  save(): void {
    if (this.#concernsList) this.#ports.willList();
    const wrote = this.#ports.journal.write();
    this.#concernsList = false;
    if (wrote) this.#timer ??= setTimeout(() => this.#settle(), SYNC_DELAY_MS).unref();
  }

  /** Leaves the folder in order, and frees the thread for another process, which need not wait for the device. */
  async close(): Promise<void> {
    const { data, journal } = this.#ports;
    this.#isClosing = true;
    await this.#checkpointing;
    if (!data.isEmpty) await this.#checkpoint(true).catch(this.#warn);
    if (this.hasLitter) await sweepBlobs(data.folder).catch(this.#warn);
    clearTimeout(this.#timer);
    journal.close();
    await this.#sync();
  }

  #settle(): void {
    this.#timer = undefined;
    if (this.#isClosing) return;
    this.#checkpointing = this.#checkpointing.then(() => this.#checkpoint(false)).catch(this.#warn);
    void this.#sync();
  }

  #sync(): Promise<void> {
    return (this.#syncing = this.#syncing.then(() => this.#ports.journal.sync()).catch(this.#warn));
  }

  async #checkpoint(isLast: boolean): Promise<void> {
    const { data, journal } = this.#ports;
    this.save();
    const { end } = journal;
    const isDue =
      end - data.checkpointedTo > Math.max(BYTES_PER_CHECKPOINT, this.#checkpointBytes / 2) &&
      data.state.entries.size <= MAX_CHECKPOINT_ENTRIES;
    // A short journal is replayed as fast as a checkpoint is read.
    if (!isDue && !(isLast && end > Math.max(data.checkpointedTo, BYTES_PER_CHECKPOINT))) return;
    this.#checkpointBytes = await writeCheckpoint(data.folder, data.checkpoint(end));
    data.checkpointedTo = end;
  }
}
