import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { Mutex } from "../base/mutex.ts";
import type { NumberedEvent, ThreadEvent } from "../protocol/app/events.ts";
import type { ItemId } from "../protocol/ids.ts";
import { collectBlobs } from "./blob-collection.ts";
import { writeCheckpoint } from "./checkpoint.ts";
import type { JournalFile } from "./file.ts";
import { JOURNAL_VERSION, type JournalRecord, MAX_INLINE_VALUE_LENGTH } from "./records.ts";
import { searchableText } from "./state/listing.ts";
import type { ThreadView } from "./view.ts";

/** Writes within this time share one fsync. */
const SYNC_DELAY_MS = 100;
/** A streaming reply's text is journalled this often, so that followers see it and a kill loses little. */
const TEXT_DELAY_MS = 1000;
/** About as much of the journal as is replayed after a crash. */
const BYTES_PER_CHECKPOINT = 64 * 1024;
/**
 * One cell's calls can make the state huge. Past this size it is checkpointed only at closing, since that takes long.
 */
const MAX_CHECKPOINT_ENTRIES = 2000;

type TextDelta = Extract<ThreadEvent, { method: "item/agentMessage/delta" }>;

/** Writes a locked thread's folder: the journal at once, and the checkpoint and the fsync in the background. */
export class JournalWriter {
  readonly view: ThreadView;
  /** Some blobs may no longer be needed, so closing looks for them. */
  needsBlobCollection = false;
  readonly #file: JournalFile;
  readonly #willList: () => void;
  readonly #log: Log;
  readonly #position = (): number => this.#file.end;
  readonly #warn = (error: unknown): void => this.#log.warn(`Tidying ${this.view.folder} failed: ${messageOf(error)}`);
  #concernsList = false;
  #timer: NodeJS.Timeout | undefined;
  #unsavedText: { params: TextDelta["params"]; timer: NodeJS.Timeout } | undefined;
  readonly #checkpoints = new Mutex();
  readonly #syncs = new Mutex();
  #checkpointBytes = 0;
  #isClosing = false;

  /** `willList` is called before records that the index needs are written. */
  constructor(view: ThreadView, file: JournalFile, willList: () => void, log: Log) {
    this.view = view;
    this.#file = file;
    this.#willList = willList;
    this.#log = log;
  }

  get isDisplaced(): boolean {
    return this.#file.isDisplaced;
  }

  /** Applies a record to the view and, if it `isDurable`, appends it. Returns the event that clients get for it. */
  apply(record: JournalRecord, isDurable: boolean): NumberedEvent | undefined {
    const { view } = this;
    const { listing } = view;
    if (record.type === "store") {
      const keys = [...record.removed, ...record.written.map(({ key }) => key)];
      const mayBeBlob = (key: string): boolean => (view.state.storeKeys.get(key)?.bytes ?? 0) > MAX_INLINE_VALUE_LENGTH;
      this.needsBlobCollection ||= keys.some(mayBeBlob);
    }
    if (record.type === "event" && record.event.method === "item/completed") this.#endText(record.event.params.item.id);
    const event = view.apply(record, this.#position);
    if (isDurable) this.#append(record);
    else if (record.type === "event" && record.event.method === "item/agentMessage/delta")
      this.#bufferText(record.event.params);
    this.#concernsList ||= view.listing !== listing || searchableText(record) !== undefined;
    return event;
  }

  /** Throws `journal_failed`. */
  save(): void {
    if (this.#concernsList) this.#willList();
    const wrote = this.#file.write();
    this.#concernsList = false;
    if (wrote) this.#timer ??= setTimeout(() => this.#checkpointAndSync(), SYNC_DELAY_MS).unref();
  }

  /**
   * Writes a last checkpoint, collects blobs and unlocks. The fsync comes last, so that the next writer need not wait.
   */
  async close(): Promise<void> {
    const { view } = this;
    this.#isClosing = true;
    await this.#checkpoints.settled();
    if (!view.isEmpty) await this.#checkpoint(true).catch(this.#warn);
    if (this.needsBlobCollection && !this.#file.isDisplaced) await collectBlobs(view.folder).catch(this.#warn);
    clearTimeout(this.#timer);
    this.#file.close();
    await this.#sync();
  }

  #append(record: JournalRecord): void {
    if (this.view.version < JOURNAL_VERSION) this.#file.append({ version: JOURNAL_VERSION });
    this.view.version = JOURNAL_VERSION;
    this.#file.append(record);
  }

  /** Only one reply streams at a time. */
  #bufferText(params: TextDelta["params"]): void {
    if (this.#unsavedText) this.#unsavedText.params.delta += params.delta;
    else
      this.#unsavedText = { params: { ...params }, timer: setTimeout(() => this.#saveText(), TEXT_DELAY_MS).unref() };
  }

  #saveText(): void {
    this.#appendText();
    this.#checkpointAndSync();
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
    this.#file.append({ type: "event", event: { method: "item/agentMessage/delta", params } });
  }

  #checkpointAndSync(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#isClosing) return;
    this.#checkpoints.run(() => this.#checkpoint(false)).catch(this.#warn);
    void this.#sync();
  }

  #sync(): Promise<void> {
    return this.#syncs.run(() => this.#file.sync()).catch(this.#warn);
  }

  async #checkpoint(isLast: boolean): Promise<void> {
    const { view } = this;
    this.save();
    const { end } = this.#file;
    const isDue =
      end - view.checkpointedTo > Math.max(BYTES_PER_CHECKPOINT, this.#checkpointBytes / 2) &&
      view.state.entries.size <= MAX_CHECKPOINT_ENTRIES;
    // A short journal is replayed as fast as a checkpoint is read.
    if (!isDue && !(isLast && end > Math.max(view.checkpointedTo, BYTES_PER_CHECKPOINT))) return;
    if (this.#file.isDisplaced) return;
    // The checkpoint includes the streamed text, so that text goes before it in the journal. Otherwise a replay adds it
    // twice.
    this.#appendText();
    this.save();
    const checkpoint = view.checkpoint(this.#file.end);
    this.#checkpointBytes = await writeCheckpoint(view.folder, checkpoint);
    view.checkpointedTo = checkpoint.end;
  }
}
