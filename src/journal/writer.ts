import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { Mutex } from "../base/mutex.ts";
import type { ThreadEvent } from "../protocol/app/events.ts";
import type { ItemId } from "../protocol/ids.ts";
import { collectBlobs } from "./blob-collection.ts";
import { writeCheckpoint } from "./checkpoint.ts";
import type { JournalFile } from "./file.ts";
import type { JournalRecord } from "./records.ts";
import { searchableText } from "./state/listing.ts";
import type { ThreadData } from "./thread-data.ts";

/** What is written within this time goes to the device together. */
const SYNC_DELAY_MS = 100;
/** The text of a reply that is streaming is written this often, for a follower and in case of a kill. */
const TEXT_DELAY_MS = 1000;
/** About as much of the journal as is replayed after a crash. */
const BYTES_PER_CHECKPOINT = 64 * 1024;
/** A state that one cell's calls have made larger than this takes too long to serialise in the middle of work. */
const MAX_CHECKPOINT_ENTRIES = 2000;

type TextDelta = Extract<ThreadEvent, { method: "item/agentMessage/delta" }>;

export interface KeeperPorts {
  data: ThreadData;
  journal: JournalFile;
  /** Called before records that the index needs are written. */
  willList(): void;
  log: Log;
}

/** Keeps a thread's folder for the process that writes it: the journal at once, and the rest in the background. */
export class JournalWriter {
  /** Some blobs may no longer be needed, so closing looks for them. */
  needsBlobCollection = false;
  readonly #ports: KeeperPorts;
  readonly #position = (): number => this.#ports.journal.end;
  readonly #warn = (error: unknown): void =>
    this.#ports.log.warn(`Looking after ${this.#ports.data.folder} failed: ${messageOf(error)}`);
  #concernsList = false;
  #timer: NodeJS.Timeout | undefined;
  #unsavedText: { params: TextDelta["params"]; timer: NodeJS.Timeout } | undefined;
  readonly #checkpoints = new Mutex();
  readonly #syncs = new Mutex();
  #checkpointBytes = 0;
  #isClosing = false;

  constructor(ports: KeeperPorts) {
    this.#ports = ports;
  }

  get isDisplaced(): boolean {
    return this.#ports.journal.isDisplaced;
  }

  /** Applies a record and, if it `lasts`, appends it. Returns the event that views get for it. */
  take(record: JournalRecord, lasts: boolean): ThreadEvent | undefined {
    const { data, journal } = this.#ports;
    const { listing } = data;
    if (record.type === "store") {
      const keys = [...record.removed, ...record.written.map(({ key }) => key)];
      this.needsBlobCollection ||= keys.some((key) => "hash" in (data.values.get(key) ?? {}));
    }
    if (record.type === "event" && record.event.method === "item/completed") this.#endText(record.event.params.item.id);
    const event = data.apply(record, this.#position);
    if (lasts) journal.append(record);
    else if (event?.method === "item/agentMessage/delta") this.#gatherText(event.params);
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
    await this.#checkpoints.settled();
    if (!data.isEmpty) await this.#checkpoint(true).catch(this.#warn);
    if (this.needsBlobCollection && !journal.isDisplaced) await collectBlobs(data.folder).catch(this.#warn);
    clearTimeout(this.#timer);
    journal.close();
    await this.#sync();
  }

  /** Only one reply streams at a time. */
  #gatherText(params: TextDelta["params"]): void {
    if (this.#unsavedText) this.#unsavedText.params.delta += params.delta;
    else
      this.#unsavedText = { params: { ...params }, timer: setTimeout(() => this.#saveText(), TEXT_DELAY_MS).unref() };
  }

  #saveText(): void {
    this.#appendText();
    this.#settle();
  }

  #endText(itemId: ItemId): void {
    if (this.#unsavedText?.params.itemId !== itemId) return;
    clearTimeout(this.#unsavedText.timer);
    this.#unsavedText = undefined;
  }

  #appendText(): void {
    if (!this.#unsavedText) return;
    const { params } = this.#unsavedText;
    this.#endText(params.itemId);
    this.#ports.journal.append({ type: "event", event: { method: "item/agentMessage/delta", params } });
  }

  #settle(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#isClosing) return;
    this.#checkpoints.run(() => this.#checkpoint(false)).catch(this.#warn);
    void this.#sync();
  }

  #sync(): Promise<void> {
    return this.#syncs.run(() => this.#ports.journal.sync()).catch(this.#warn);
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
    if (journal.isDisplaced) return;
    // The state has all of the text, so a replay must find none of it after the checkpoint.
    this.#appendText();
    this.save();
    const checkpoint = data.checkpoint(journal.end);
    this.#checkpointBytes = await writeCheckpoint(data.folder, checkpoint);
    data.checkpointedTo = checkpoint.end;
  }
}
