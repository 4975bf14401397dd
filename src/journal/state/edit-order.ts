import type { CellId, ItemId, TurnId } from "../../protocol/ids.ts";
import type { JournalRecord } from "../records.ts";

interface Origin {
  id: ItemId;
  turnId: TurnId | null;
  cellId: CellId | null;
}

/** Which edits came after each turn began, and in which turns and cells commands ran. */
export class EditOrder {
  readonly #edits: ItemId[] = [];
  /** How many edits had begun when each turn did. */
  readonly #turns = new Map<TurnId, number>();
  readonly #commands = new Map<string, Origin>();

  /** True of each line with an event that `apply` has a use for. */
  static concerns(line: string): boolean {
    return line.includes('"turn/started"') || (line.includes('"item/updated"') && line.includes('"commandExecution"'));
  }

  /** One command for each cell, or turn, in which any ran. */
  get commands(): Origin[] {
    return [...this.#commands.values()];
  }

  /** Undefined for a turn that the thread does not have. */
  editsSince(turnId: TurnId): Set<ItemId> | undefined {
    return this.#turns.has(turnId) ? new Set(this.#edits.slice(this.#turns.get(turnId))) : undefined;
  }

  apply(record: JournalRecord): void {
    if (record.type === "editBegun") this.#edits.push(record.id);
    if (record.type !== "event") return;
    const { method, params } = record.event;
    if (method === "turn/started") this.#turns.set(params.turn.id, this.#edits.length);
    if (method !== "item/updated" || params.item.type !== "commandExecution") return;
    const { id, cellId, allowedBecause } = params.item;
    if (allowedBecause !== undefined)
      this.#commands.set(`${params.turnId} ${cellId}`, { id, turnId: params.turnId, cellId });
  }
}
