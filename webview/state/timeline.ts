import { type Signal, signal } from "@preact/signals";
import { type AgentCall, isAgentCall } from "../../src/protocol/app/agent-calls.ts";
import type { Approval } from "../../src/protocol/app/approvals.ts";
import type { NumberedEvent } from "../../src/protocol/app/events.ts";
import { type CellItem, isCall } from "../../src/protocol/app/items.ts";
import type { ThreadState } from "../../src/protocol/app/reducer.ts";
import type { Entry, Turn } from "../../src/protocol/app/thread.ts";
import type { UserContent } from "../../src/protocol/content.ts";
import type { CellId, ItemId, TurnId } from "../../src/protocol/ids.ts";
import { CellCalls } from "./cell-calls.ts";

/** `position` increases from each row to the next. */
export type ItemRow = { key: ItemId; position: number; entry: Signal<Entry> };
export type Row = ItemRow | { key: `end of ${TurnId}`; endedTurn: Turn };

const isRunningAgent = ({ item, done }: Entry): boolean => !done && isAgentCall(item);
const endRow = (turn: Turn): Row => ({ key: `end of ${turn.id}`, endedTurn: turn });

/** A thread's rows in order. A cell's calls are not rows: they belong to its card. */
export class Timeline {
  readonly rows = signal<Row[]>([]);
  /** The position of the last message that began a turn. */
  readonly lastMessageAt = signal(0);
  readonly lastTurnId = signal<TurnId | undefined>(undefined);
  readonly runningCells = signal<{ turnId: TurnId | null; cell: CellItem }[]>([]);
  /** Why a turn is waiting, such as for a retry. It is cleared once the turn makes progress, and has no row. */
  readonly wait = signal<{ turnId: TurnId | null; why: string; retryAtMs?: number | undefined } | null>(null);
  readonly #rows = new Map<ItemId, ItemRow>();
  readonly #cells = new Map<CellId, ItemId>();
  readonly #answers = new Map<TurnId | null, string>();
  readonly #calls = new Map<CellId, CellCalls>();
  #nextPosition = 0;

  static of(state: ThreadState): Timeline {
    const timeline = new Timeline();
    const rows = [...state.entries.values()].flatMap((entry) => timeline.#put(entry) ?? []);
    const lastRows = new Map(rows.map((row) => [row.entry.peek().turnId, row]));
    timeline.rows.value = rows.flatMap((row) => {
      const { turnId } = row.entry.peek();
      const turn = turnId && lastRows.get(turnId) === row ? state.turns.get(turnId) : undefined;
      return turn && turn.status !== "inProgress" ? [row, endRow(turn)] : [row];
    });
    timeline.lastTurnId.value = [...state.turns.keys()].at(-1);
    return timeline;
  }

  callsOf(cellId: CellId): CellCalls {
    const calls = this.#calls.get(cellId) ?? new CellCalls();
    this.#calls.set(cellId, calls);
    return calls;
  }

  agentCall(cellId: CellId | null, id: ItemId): AgentCall | undefined {
    const item = cellId ? this.callsOf(cellId).get(id) : this.#rows.get(id)?.entry.value.item;
    return item && isAgentCall(item) ? item : undefined;
  }

  /** How many items, calls too, lie before the last few rows. */
  itemsBefore(lastRows: number): number {
    const older = [...this.#rows.values()].slice(0, -lastRows).map(({ entry }) => entry.peek().item);
    const calls = older.map((item) => (item.type === "cell" ? (this.#calls.get(item.cellId)?.size ?? 0) : 0));
    return calls.reduce((sum, size) => sum + size, older.length);
  }

  /** The last thing that the model said in a turn. */
  answerOf(turnId: TurnId): string | undefined {
    return this.#answers.get(turnId);
  }

  /** A message that the model never got, and the later ones that it also missed, since they may correct the first. */
  unsentFrom(id: ItemId): UserContent[] {
    const items = [...this.#rows.values()].map(({ entry }) => entry.peek().item);
    return items
      .slice(items.findIndex((item) => item.id === id))
      .flatMap((item) => (item.type === "userMessage" && item.steering === "returned" ? item.content : []));
  }

  /** The key of the row that shows a question, if its cell is known. */
  rowOf({ cellId, calls: [first] }: Approval): ItemId | undefined {
    if (cellId) return this.#cells.get(cellId);
    if (!first?.agent) return first?.itemId;
    // The model's own calls run one at a time, so an agent that has no cell is the running call, or is below it.
    return this.rows.value.findLast((row): row is ItemRow => "entry" in row && isRunningAgent(row.entry.peek()))?.key;
  }

  /** `state` already holds the events. */
  apply(state: ThreadState, events: NumberedEvent[]): void {
    const moved = new Set<Row>();
    const added = events.flatMap(({ method, params }): Row | [] => {
      if (method === "turn/started") this.lastTurnId.value = params.turn.id;
      if (method === "turn/completed") return endRow(state.turns.get(params.turn.id) ?? params.turn);
      const id = "item" in params ? params.item.id : "itemId" in params && params.itemId;
      const old = method === "item/started" && params.item.type === "userMessage" && this.#rows.get(params.item.id);
      if (old && this.#rows.delete(old.key)) moved.add(old);
      const entry = id && state.entries.get(id);
      return (entry && this.#put(entry)) || [];
    });
    if (added.length === 0) return;
    const rows = this.rows.peek().concat(added);
    this.rows.value = moved.size > 0 ? rows.filter((row) => !moved.has(row)) : rows;
  }

  /** Gives the entry's row if that is new. */
  #put(entry: Entry): ItemRow | undefined {
    const { item, turnId } = entry;
    if (isCall(item) && item.cellId !== null) {
      this.callsOf(item.cellId).put(item);
      return undefined;
    }
    if (item.type === "cell") this.#track(item, turnId);
    // An entry that was sent ahead of its page gets its row once that page is loaded.
    if (entry.ahead) return undefined;
    if (item.type === "notice" && item.wait) {
      this.wait.value = { ...item.wait, turnId };
      return undefined;
    }
    if (item.type === "agentMessage" && item.text) this.#answers.set(turnId, item.text);
    const known = this.#rows.get(item.id);
    const isProgress = item.type === "contextCompaction" || (!known && item.type !== "userMessage");
    if (isProgress && turnId === this.wait.peek()?.turnId) this.wait.value = null;
    if (known) {
      known.entry.value = entry;
      return undefined;
    }
    const row = { key: item.id, position: this.#nextPosition++, entry: signal(entry) };
    this.#rows.set(item.id, row);
    if (item.type === "userMessage" && !item.steering) this.lastMessageAt.value = row.position;
    return row;
  }

  #track(cell: CellItem, turnId: TurnId | null): void {
    this.#cells.set(cell.cellId, cell.id);
    const running = this.runningCells.peek();
    const others = running.filter((each) => each.cell.id !== cell.id);
    const listed = others.length < running.length;
    if (listed !== (cell.status === "inProgress"))
      this.runningCells.value = listed ? others : [...others, { turnId, cell }];
  }
}
