import { type AgentRow, type AgentState, agentState } from "../../src/protocol/app/agents.ts";
import type { CallItem, ToolCallItem } from "../../src/protocol/app/items.ts";
import { addUsage, NO_USAGE, type Usage } from "../../src/protocol/app/usage.ts";

export type AgentCall = ToolCallItem & { agent: AgentRow };

export const isAgentCall = (call: CallItem): call is AgentCall => call.type === "toolCall" && call.agent !== undefined;

/** What needs the person comes first. */
const ORDER: readonly AgentState[] = ["failed", "asking", "running", "queued", "stopped", "completed", "reused"];

/** The agents of one cell. */
export interface AgentList {
  /** By state, and within a state in the order that they were called. */
  calls: AgentCall[];
  /** In the same order, with only the states that some agent is in. */
  counts: [state: AgentState, agents: number][];
  usage: Usage;
}

export function listAgents(calls: readonly AgentCall[]): AgentList {
  const byState = Map.groupBy(calls, (call) => agentState(call, call.agent));
  const groups = ORDER.map((state) => ({ state, members: byState.get(state) ?? [] }));
  return {
    calls: groups.flatMap(({ members }) => members),
    counts: groups.filter(({ members }) => members.length > 0).map(({ state, members }) => [state, members.length]),
    usage: calls.reduce((sum, { agent }) => addUsage(sum, agent.usage), NO_USAGE),
  };
}
