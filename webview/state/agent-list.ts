import { type AgentCall, groupByState } from "../../src/protocol/app/agent-calls.ts";
import type { AgentState } from "../../src/protocol/app/agents.ts";
import { addUsage, NO_USAGE, type Usage } from "../../src/protocol/app/usage.ts";

/** The agents of one cell. */
export interface AgentList {
  /** By state, and within a state in the order that they were called. */
  calls: AgentCall[];
  /** In the same order, with only the states that some agent is in. */
  counts: [state: AgentState, agents: number][];
  usage: Usage;
}

export function listAgents(calls: readonly AgentCall[]): AgentList {
  const groups = groupByState(calls);
  return {
    calls: groups.flatMap(([, members]) => members),
    counts: groups.map(([state, members]) => [state, members.length]),
    usage: calls.reduce((sum, { agent }) => addUsage(sum, agent.usage), NO_USAGE),
  };
}
