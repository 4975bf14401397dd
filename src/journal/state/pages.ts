import { CodeModeError } from "../../base/errors.ts";
import type { ThreadEvent } from "../../protocol/app/events.ts";
import type { Item } from "../../protocol/app/items.ts";
import { hasStartEvent, EMPTY_SNAPSHOT, fromSnapshot, reduce, type ThreadState } from "../../protocol/app/reducer.ts";
import type { Entry, Page, Turn } from "../../protocol/app/thread.ts";
import type { Content } from "../../protocol/content.ts";
import type { CellId, ItemId, TurnId } from "../../protocol/ids.ts";
import { readRecords } from "../reading.ts";

/** A page ends at the first chance after its items weigh this much. An item weighs 1, or more if it is large. */
const PAGE_WEIGHT = 200;
const CHARACTERS_PER_WEIGHT = 8192;
/** A finished page stays in memory while the next one fills, unless one cell's calls have made it heavier than this. */
const MAX_KEPT_WEIGHT = 2000;

export interface SavedPages {
  starts: number[];
  weight: number;
  items: ItemId[];
  cells: CellId[];
  carried: [ItemId, Carried][];
  turns: Turn[];
}

/** An item of an earlier page that changed after that page ended, or a later call by one of that page's cells. */
interface Carried {
  entry: Entry;
  /** From this page on, the item's records are only updates, and do not place it in a page. */
  since: number;
}

const cellOf = (item: Item): CellId | null => ("cellId" in item ? item.cellId : null);

function weightOf(item: Item): number {
  const lengthOf = (pieces: readonly Content[]): number =>
    pieces.reduce((sum, piece) => sum + (piece.type === "text" ? piece.text : piece.url).length, 0);
  let length = 0;
  if (item.type === "cell") length = item.source.length + lengthOf(item.output);
  else if (item.type === "userMessage") length = lengthOf(item.content);
  else if (item.type === "agentMessage") length = item.text.length;
  else if (item.type === "commandExecution") length = item.aggregatedOutput.length;
  else if (item.type === "fileChange") length = item.changes.reduce((sum, { diff }) => sum + diff.length, 0);
  return 1 + Math.floor(length / CHARACTERS_PER_WEIGHT);
}

/**
 * Bounds a thread's state in memory to its two newest pages and whatever is still open. A page is a byte range of the
 * journal, so an earlier page is remembered by its offset and read by replaying that range. The few items and turns
 * that span pages stay in memory.
 */
export class Pages {
  readonly #state: ThreadState;
  /** Where each page begins in the journal. */
  readonly #starts: number[];
  readonly #carried: Map<ItemId, Carried>;
  readonly #carriedTurns: Map<TurnId, Turn>;
  /** What the newest page has. */
  readonly #items: Set<ItemId>;
  readonly #cells: Set<CellId>;
  #weight: number;

  constructor(state: ThreadState, saved: Pick<SavedPages, "starts"> & Partial<SavedPages>) {
    this.#state = state;
    this.#starts = saved.starts;
    this.#carried = new Map(saved.carried);
    this.#carriedTurns = new Map(saved.turns?.map((turn) => [turn.id, turn]));
    this.#items = new Set(saved.items);
    this.#cells = new Set(saved.cells);
    this.#weight = saved.weight ?? 0;
  }

  save(): SavedPages {
    return {
      starts: this.#starts,
      weight: this.#weight,
      items: [...this.#items],
      cells: [...this.#cells],
      carried: [...this.#carried],
      turns: [...this.#carriedTurns.values()],
    };
  }

  /** Reduces the event, whose record begins at `position()` in the journal. */
  apply(event: ThreadEvent, position: () => number): void {
    const { method, params } = event;
    if (method === "item/started" || method === "item/updated" || method === "item/completed") {
      const { turnId, item } = params;
      const mayBeginPage = method === "item/started" && (item.type === "cell" || cellOf(item) === null);
      if (mayBeginPage && this.#weight >= PAGE_WEIGHT) this.#beginPage(position());
      this.#place({ turnId, item, done: method === "item/completed" }, method === "item/started");
    } else if (method === "turn/completed" && this.#carriedTurns.has(params.turn.id)) {
      this.#carriedTurns.set(params.turn.id, params.turn);
    }
    reduce(this.#state, event);
  }

  /** The page before the one that `cursor` names. */
  async read(folder: string, cursor: string): Promise<Page> {
    const index = /^\d+$/.test(cursor) ? Number(cursor) - 1 : -1;
    const [from, to] = [this.#starts[index], this.#starts[index + 1]];
    if (from === undefined || to === undefined)
      throw new CodeModeError("invalid_input", "This thread has no such page. Open the thread again.");
    const page = fromSnapshot(EMPTY_SNAPSHOT);
    await readRecords(folder, { from, to, wanted: (line) => line.includes('"event"') }, (record) => {
      if (record.type === "event") reduce(page, record.event);
    });
    for (const [id, { since }] of this.#carried) if (since <= index) page.entries.delete(id);
    const cells = new Set(page.entries.values().flatMap(({ item }) => (item.type === "cell" ? [item.cellId] : [])));
    for (const [id, { entry }] of this.#carried)
      if (page.entries.has(id) || cells.has(cellOf(entry.item) as CellId)) page.entries.set(id, entry);

    const entries = [...page.entries.values()];
    const turnIds = new Set([...entries.flatMap(({ turnId }) => turnId ?? []), ...page.turns.keys()]);
    const turns = [...turnIds].flatMap((id) => this.#carriedTurns.get(id) ?? page.turns.get(id) ?? []);
    return { turns, entries, earlier: index > 0 ? String(index) : null };
  }

  #place(entry: Entry, starts: boolean): void {
    const { item } = entry;
    if (entry.done) this.#weight += weightOf(item);
    if (this.#items.has(item.id)) return;
    const cellId = cellOf(item);
    const isNew = starts || !(this.#state.entries.has(item.id) || hasStartEvent(item));
    if (isNew && item.type === "cell") this.#cells.add(item.cellId);
    if (this.#starts.length === 1 || (isNew && (cellId === null || this.#cells.has(cellId)))) this.#items.add(item.id);
    else this.#carried.set(item.id, { entry, since: this.#carried.get(item.id)?.since ?? this.#starts.length - 1 });
  }

  #beginPage(position: number): void {
    const { entries, turns } = this.#state;
    const keepsEnded = this.#weight <= MAX_KEPT_WEIGHT;
    const open = [...entries.values()].filter(({ done }) => !done);
    const openCells = new Set(open.flatMap(({ item }) => cellOf(item) ?? []));
    for (const [id, entry] of entries) {
      const cellId = cellOf(entry.item) as CellId;
      if (keepsEnded && (this.#items.has(id) || this.#cells.has(cellId))) continue;
      if (entry.done && !openCells.has(cellId)) entries.delete(id);
      else entries.set(id, { ...entry, ahead: true });
    }
    const shown = new Set(entries.values().map(({ turnId }) => turnId));
    for (const [id, turn] of turns) {
      if (turn.status === "inProgress") this.#carriedTurns.set(id, turn);
      else if (!shown.has(id)) turns.delete(id);
    }

    const first = this.#starts.push(position) - (keepsEnded ? 2 : 1);
    this.#state.earlier = first > 0 ? String(first) : null;
    this.#items.clear();
    this.#cells.clear();
    this.#weight = 0;
  }
}
