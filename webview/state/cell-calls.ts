import { computed, signal } from "@preact/signals";
import type { ItemId } from "../../src/protocol/ids.ts";
import type { CallItem } from "../../src/protocol/items.ts";

export interface CallSummary {
  total: number;
  /** Failed, denied or cancelled. */
  unsuccessful: CallItem[];
  running: CallItem[];
  completed: CallItem[];
  countByTool: Map<string, number>;
}

export function toolOf(call: CallItem): string {
  return call.type === "commandExecution" ? "exec_command" : call.tool;
}

/** The calls of one cell. They are sorted only while a card shows them, and once for a batch of events. */
export class CellCalls {
  readonly #calls = new Map<ItemId, CallItem>();
  readonly #changed = signal({ calls: this.#calls });

  readonly summary = computed<CallSummary>(() => {
    const { calls } = this.#changed.value;
    const summary: CallSummary = {
      total: calls.size,
      unsuccessful: [],
      running: [],
      completed: [],
      countByTool: new Map(),
    };
    for (const call of calls.values()) {
      if (call.status === "inProgress") summary.running.push(call);
      else if (call.status === "completed") summary.completed.push(call);
      else summary.unsuccessful.push(call);
      summary.countByTool.set(toolOf(call), (summary.countByTool.get(toolOf(call)) ?? 0) + 1);
    }
    return summary;
  });

  put(call: CallItem): void {
    this.#calls.set(call.id, call);
    this.#changed.value = { calls: this.#calls };
  }
}
