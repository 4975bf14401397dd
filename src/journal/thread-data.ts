import { keyOf, type ThreadGrant } from "../policy/grants.ts";
import type { ThreadEvent } from "../protocol/app/events.ts";
import { activeTurn, EMPTY_SNAPSHOT, fromSnapshot, type ThreadState, toSnapshot } from "../protocol/app/reducer.ts";
import type { Entry, Page } from "../protocol/app/thread.ts";
import type { ItemId, ThreadId } from "../protocol/ids.ts";
import { type Checkpoint, readCheckpoint, type RecoveryState } from "./checkpoint.ts";
import { type Range, readHeader, readRecords } from "./reading.ts";
import { isChangeRecord, isHistoryRecord, type JournalRecord, type SavedOutput, type SavedValue } from "./records.ts";
import { EditOrder } from "./state/edit-order.ts";
import { History } from "./state/history.ts";
import { Ledger } from "./state/ledger.ts";
import { afterRecord, type Listing, newListing } from "./state/listing.ts";
import { Pages } from "./state/pages.ts";

/**
 * All that a thread's records add up to. A live thread and one read from disk are built the same way.
 * What a view needs comes from the checkpoint. The past, which only working in the thread needs, is empty until `recall`.
 */
export class ThreadData {
  readonly folder: string;
  readonly state: ThreadState;
  readonly recovery: RecoveryState;
  listing: Listing;
  /** How much of the journal has been read. */
  readTo = 0;
  /** Where the checkpoint on disk ends, if there is one. */
  checkpointedTo = 0;

  readonly history = new History();
  readonly ledger = new Ledger();
  readonly editOrder = new EditOrder();
  readonly values = new Map<string, SavedValue>();
  readonly outputs = new Map<number, SavedOutput>();
  readonly grants = new Map<string, ThreadGrant>();

  readonly #pages: Pages;
  /** The part of the journal that the past still lacks, and the records that have come since. */
  #unrecalled: { range: Range; since: JournalRecord[] } | undefined;
  #recalling: Promise<void> | undefined;

  constructor(folder: string, listing: Listing, checkpoint?: Checkpoint) {
    this.folder = folder;
    this.listing = listing;
    this.state = fromSnapshot(checkpoint?.snapshot ?? EMPTY_SNAPSHOT);
    this.recovery = checkpoint?.recovery ?? { usedGeneration: 0, openEdits: [], damagedLines: 0, damagedLinesTold: 0 };
    this.#pages = new Pages(this.state, checkpoint?.pages ?? { starts: [0] });
  }

  /** Reads a thread, and changes nothing on disk. */
  static async open(id: ThreadId, folder: string): Promise<ThreadData> {
    const { header, end } = readHeader(folder);
    const checkpoint = readCheckpoint(folder);
    const data = new ThreadData(folder, { ...newListing(id, header), ...checkpoint?.listing, id }, checkpoint);
    data.readTo = checkpoint?.end ?? end;
    data.checkpointedTo = checkpoint?.end ?? 0;
    if (checkpoint) data.#unrecalled = { range: { from: end, to: checkpoint.end }, since: [] };
    await data.readOn();
    return data;
  }

  get isEmpty(): boolean {
    return this.state.entries.size === 0;
  }

  /** By its records, a turn, an item or a process is still going. */
  get hasOpenWork(): boolean {
    const { state } = this;
    return (
      activeTurn(state) !== undefined || state.processes.size > 0 || state.entries.values().some(({ done }) => !done)
    );
  }

  /** Takes in the whole lines that the journal has gained. */
  async readOn(
    apply = (record: JournalRecord, start: number): unknown => this.apply(record, () => start),
  ): Promise<void> {
    const { end, damagedLines } = await readRecords(this.folder, { from: this.readTo }, apply);
    this.readTo = end;
    this.recovery.damagedLines += damagedLines;
  }

  /** Fills the past. */
  recall(): Promise<void> {
    return (this.#recalling ??= this.#recall());
  }

  /** `position` is where the record begins in the journal. Returns the event that views get for it, if they get one. */
  apply(record: JournalRecord, position: () => number): ThreadEvent | undefined {
    if (this.#unrecalled) this.#unrecalled.since.push(record);
    else this.#remember(record);
    this.listing = afterRecord(this.listing, record);
    this.#trace(record);
    const event = eventOf(record);
    if (event) this.#pages.apply(event, position);
    return event;
  }

  page(before: string): Promise<Page> {
    return this.#pages.read(this.folder, before);
  }

  /** An entry of any page. */
  async find(id: ItemId): Promise<Entry | undefined> {
    let found = this.state.entries.get(id);
    for (let { earlier } = this.state; !found && earlier !== null;) {
      const page = await this.page(earlier);
      found = page.entries.find(({ item }) => item.id === id);
      ({ earlier } = page);
    }
    return found;
  }

  /** For a journal that ends at `end`. It shares objects with the thread, so it must be serialised at once. */
  checkpoint(end: number): Checkpoint {
    const snapshot = { ...toSnapshot(this.state), seq: 0, draft: null };
    return { end, snapshot, pages: this.#pages.save(), listing: this.listing, recovery: this.recovery };
  }

  async #recall(): Promise<void> {
    if (!this.#unrecalled) return;
    const { range, since } = this.#unrecalled;
    const wanted = (line: string): boolean => !line.startsWith('{"type":"event"') || EditOrder.concerns(line);
    const { damagedLines } = await readRecords(this.folder, { ...range, wanted }, (record) => this.#remember(record));
    for (const record of since) this.#remember(record);
    this.#unrecalled = undefined;
    this.recovery.damagedLines = Math.max(this.recovery.damagedLines, damagedLines);
  }

  #remember(record: JournalRecord): void {
    this.editOrder.apply(record);
    if (record.type === "event") return;
    if (isHistoryRecord(record)) this.history.apply(record);
    else if (isChangeRecord(record)) this.ledger.apply(record);
    else if (record.type === "output") this.outputs.set(record.outputId, record);
    else if (record.type === "grant") this.grants.set(keyOf(record.grant), record.grant);
    else if (record.type === "store") {
      for (const key of record.removed) this.values.delete(key);
      for (const value of record.written) this.values.set(value.key, value);
    }
  }

  #trace(record: JournalRecord): void {
    const { recovery: traces } = this;
    if (record.type === "editBegun") traces.openEdits.push(record.id);
    else if (record.type === "editEnded") traces.openEdits = traces.openEdits.filter((id) => id !== record.id);
    else if (record.type === "damageTold") traces.damagedLinesTold = record.lines;
    else if (record.type === "event" && record.event.method === "item/started") {
      const { item } = record.event.params;
      if (item.type === "cell") traces.usedGeneration = item.generation;
    }
  }
}

function eventOf(record: JournalRecord): ThreadEvent | undefined {
  if (record.type === "event") return record.event;
  if (record.type !== "store") return undefined;
  const written = record.written.map(({ key, bytes, cellId }) => ({ key, bytes, cellId }));
  return { method: "store/changed", params: { written, removed: record.removed } };
}
