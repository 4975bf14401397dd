import { type Signal, signal } from "@preact/signals";
import { textOf } from "../../src/protocol/content.ts";
import type { NumberedEvent } from "../../src/protocol/events.ts";
import type { CellId, ItemId, TurnId } from "../../src/protocol/ids.ts";
import { isCall } from "../../src/protocol/items.ts";
import type { ThreadState } from "../../src/protocol/reducer.ts";
import type { Entry, Turn } from "../../src/protocol/thread.ts";
import { CellCalls } from "./cell-calls.ts";

export type Row = { key: ItemId; entry: Signal<Entry> } | { key: `end of ${TurnId}`; unfinishedTurn: Turn };

const endedBadly = (turn: Turn): boolean => turn.status === "failed" || turn.status === "interrupted";
const endRow = (turn: Turn): Row => ({ key: `end of ${turn.id}`, unfinishedTurn: turn });

/** A thread's rows in order. A cell's calls are not rows: they belong to its card. */
export class Timeline {
  readonly rows = signal<Row[]>([]);
  /** What the person last asked for. */
  readonly lastMessage = signal<{ turnId: TurnId | null; text: string } | null>(null);
  readonly #entries = new Map<ItemId, Signal<Entry>>();
  readonly #calls = new Map<CellId, CellCalls>();

  static of(state: ThreadState): Timeline {
    const timeline = new Timeline();
    const rows = [...state.entries.values()].flatMap((entry) => timeline.#put(entry) ?? []);
    const lastRows = new Map(rows.map((row) => [row.entry.peek().turnId, row]));
    timeline.rows.value = rows.flatMap((row) => {
      const { turnId } = row.entry.peek();
      const turn = turnId && lastRows.get(turnId) === row ? state.turns.get(turnId) : undefined;
      return turn && endedBadly(turn) ? [row, endRow(turn)] : [row];
    });
    return timeline;
  }

  callsOf(cellId: CellId): CellCalls {
    const calls = this.#calls.get(cellId) ?? new CellCalls();
    this.#calls.set(cellId, calls);
    return calls;
  }

  /** `state` already holds the events. */
  apply(state: ThreadState, events: NumberedEvent[]): void {
    const added = events.flatMap(({ method, params }): Row | [] => {
      if (method === "turn/completed") return endedBadly(params.turn) ? endRow(params.turn) : [];
      const id = "item" in params ? params.item.id : "itemId" in params && params.itemId;
      const entry = id && state.entries.get(id);
      return (entry && this.#put(entry)) || [];
    });
    if (added.length > 0) this.rows.value = this.rows.peek().concat(added);
  }

  /** Gives the entry's row if that is new. */
  #put(entry: Entry): Extract<Row, { entry: unknown }> | undefined {
    const { item } = entry;
    const known = this.#entries.get(item.id);
    if (known) {
      known.value = entry;
    } else if (isCall(item) && item.cellId !== null) {
      this.callsOf(item.cellId).put(item);
    } else {
      if (item.type === "userMessage") this.lastMessage.value = { turnId: entry.turnId, text: textOf(item.content) };
      const row = { key: item.id, entry: signal(entry) };
      this.#entries.set(item.id, row.entry);
      return row;
    }
    return undefined;
  }
}
