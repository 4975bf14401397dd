import type { NumberedEvent, ThreadEvent } from "../protocol/app/events.ts";
import { activeTurn, EMPTY_SNAPSHOT, fromSnapshot, type ThreadState, toSnapshot } from "../protocol/app/reducer.ts";
import type { Entry, Page } from "../protocol/app/thread.ts";
import type { ItemId, ThreadId } from "../protocol/ids.ts";
import { type Checkpoint, readCheckpoint, type RecoveryState } from "./checkpoint.ts";
import { ThreadContents } from "./contents.ts";
import { readHeader, readRecords } from "./reading.ts";
import type { JournalHeader, JournalRecord } from "./records.ts";
import { afterRecord, type Listing, newListing } from "./state/listing.ts";
import { Pages } from "./state/pages.ts";

/** The contents are either up to date, or still to be read from the journal up to `to` and then given `since`. */
type Contents = ThreadContents | { from: number; to: number; since: JournalRecord[] };

/**
 * What a thread's records add up to, as far as showing it goes. It opens from the checkpoint, so in the same time
 * however long the thread is. It never writes: see `Recorder`.
 */
export class ThreadView {
  readonly folder: string;
  readonly state: ThreadState;
  readonly recovery: RecoveryState;
  listing: Listing;
  /** The highest version that the journal names. */
  version: number;
  /** How much of the journal has been read. */
  readTo = 0;
  /** Where the checkpoint on disk ends, if there is one. */
  checkpointedTo = 0;
  readonly #rewinds: number | undefined;
  readonly #pages: Pages;
  #contents: Contents;
  #loading: Promise<ThreadContents> | undefined;

  constructor(id: ThreadId, folder: string, header: JournalHeader, checkpoint?: Checkpoint) {
    this.folder = folder;
    this.#rewinds = header.rewinds;
    this.listing = { ...newListing(id, header), ...checkpoint?.listing, id };
    this.version = checkpoint?.version ?? header.version;
    this.state = fromSnapshot(checkpoint?.snapshot ?? EMPTY_SNAPSHOT);
    this.recovery = checkpoint?.recovery ?? { usedGeneration: 0, openEdits: [], damagedLines: 0, damagedLinesTold: 0 };
    this.#pages = new Pages(this.state, checkpoint?.pages ?? { starts: [0] });
    this.#contents = new ThreadContents(folder);
  }

  static async open(id: ThreadId, folder: string): Promise<ThreadView> {
    const { header, end } = readHeader(folder);
    const checkpoint = readCheckpoint(folder);
    const view = new ThreadView(id, folder, header, checkpoint);
    view.readTo = checkpoint?.end ?? end;
    view.checkpointedTo = checkpoint?.end ?? 0;
    if (checkpoint) view.#contents = { from: end, to: checkpoint.end, since: [] };
    await view.readOn();
    return view;
  }

  /** The thread as it was when its journal ended at byte `to`. */
  static async upTo(id: ThreadId, folder: string, to: number): Promise<ThreadView> {
    const { header, end } = readHeader(folder);
    const view = new ThreadView(id, folder, header);
    await readRecords(folder, { from: end, to }, (record, start) => view.apply(record, () => start));
    return view;
  }

  /** A rewind has replaced the journal since this view began to read it. */
  get isOutdated(): boolean {
    return readHeader(this.folder).header.rewinds !== this.#rewinds;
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
    const { end, damagedLines, version } = await readRecords(this.folder, { from: this.readTo }, apply);
    this.readTo = end;
    this.version = Math.max(this.version, version);
    this.recovery.damagedLines += damagedLines;
  }

  /** Reads the part of the journal that the checkpoint let `open` skip. The result follows every later record. */
  contents(): Promise<ThreadContents> {
    return (this.#loading ??= this.#loadContents().finally(() => (this.#loading = undefined)));
  }

  /**
   * `position` is where the record begins in the journal. Returns the event that clients get for it, if they get one.
   */
  apply(record: JournalRecord, position: () => number): NumberedEvent | undefined {
    if (this.#contents instanceof ThreadContents) this.#contents.apply(record);
    else this.#contents.since.push(record);
    this.listing = afterRecord(this.listing, record);
    this.#trackRecovery(record);
    const event = eventOf(record);
    if (!event) return undefined;
    this.#pages.apply(event, position);
    const params = { ...event.params, threadId: this.listing.id, seq: this.state.seq };
    return { method: event.method, params } as NumberedEvent;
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
    const snapshot = { ...toSnapshot(this.state), seq: 0, draft: null, silentSinceMs: null };
    snapshot.approvals = snapshot.approvals.filter(({ unmasked }) => !unmasked);
    return {
      end,
      version: this.version,
      snapshot,
      pages: this.#pages.save(),
      listing: this.listing,
      recovery: this.recovery,
    };
  }

  async #loadContents(): Promise<ThreadContents> {
    if (this.#contents instanceof ThreadContents) return this.#contents;
    const { from, to, since } = this.#contents;
    const contents = new ThreadContents(this.folder);
    const selection = { from, to, wanted: (line: string) => ThreadContents.concerns(line) };
    const { damagedLines } = await readRecords(this.folder, selection, (record) => contents.apply(record));
    for (const record of since) contents.apply(record);
    this.recovery.damagedLines = Math.max(this.recovery.damagedLines, damagedLines);
    return (this.#contents = contents);
  }

  #trackRecovery(record: JournalRecord): void {
    const { recovery } = this;
    if (record.type === "editBegun") recovery.openEdits.push(record.id);
    else if (record.type === "editEnded") recovery.openEdits = recovery.openEdits.filter((id) => id !== record.id);
    else if (record.type === "rewound") recovery.usedGeneration = record.usedGeneration;
    else if (record.type === "damageTold") recovery.damagedLinesTold = record.lines;
    else if (record.type === "event" && record.event.method === "item/started") {
      const { item } = record.event.params;
      if (item.type === "cell") recovery.usedGeneration = item.generation;
    }
  }
}

function eventOf(record: JournalRecord): ThreadEvent | undefined {
  if (record.type === "event") return record.event;
  if (record.type !== "store") return undefined;
  const written = record.written.map(({ key, bytes, cellId }) => ({ key, bytes, cellId }));
  return { method: "store/changed", params: { written, removed: record.removed } };
}
