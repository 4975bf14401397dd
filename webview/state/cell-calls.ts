import { computed, signal } from "@preact/signals";
import { isAgentCall } from "../../src/protocol/app/agent-calls.ts";
import { type CallItem, changesSomething } from "../../src/protocol/app/items.ts";
import type { ItemId } from "../../src/protocol/ids.ts";
import { type AgentList, listAgents } from "./agent-list.ts";

export interface CallSummary {
  agents: AgentList;
  /** Those that are not agents, in the order they were made. */
  all: CallItem[];
  /** Failed, denied or cancelled. */
  unsuccessful: CallItem[];
  running: CallItem[];
  /** The most used tool first. */
  byTool: [tool: string, calls: CallItem[]][];
}

/** The tool as a person would name it: an MCP tool by its server and its own name. */
export function toolOf(call: CallItem): string {
  if (call.type === "commandExecution") return "exec_command";
  if (call.type === "fileChange" || !call.server) return call.tool;
  return `${call.server}: ${call.tool.replace(/^mcp__.+?__/, "")}`;
}

export const isUnsuccessful = ({ status }: CallItem): boolean => status === "failed" || status === "declined";

/** Whether the call is waiting at the gate. A read gets `allowedBecause` only when it ends, so reads are left out. */
export const isHeld = (call: CallItem): boolean =>
  call.status === "inProgress" && call.allowedBecause === undefined && changesSomething(call);

/** The calls of one cell. Their summary is computed only while a card shows it, and once for a batch of events. */
export class CellCalls {
  readonly #calls = new Map<ItemId, CallItem>();
  readonly #changed = signal({ calls: this.#calls });

  readonly summary = computed<CallSummary>(() => {
    const calls = [...this.#changed.value.calls.values()];
    const all = calls.filter((call) => !isAgentCall(call));
    return {
      agents: listAgents(calls.filter(isAgentCall)),
      all,
      unsuccessful: all.filter(isUnsuccessful),
      running: all.filter(({ status }) => status === "inProgress"),
      byTool: [...Map.groupBy(all, toolOf)].sort(([, one], [, other]) => other.length - one.length),
    };
  });

  get size(): number {
    return this.#calls.size;
  }

  get(id: ItemId): CallItem | undefined {
    return this.#changed.value.calls.get(id);
  }

  put(call: CallItem): void {
    this.#calls.set(call.id, call);
    this.#changed.value = { calls: this.#calls };
  }
}
