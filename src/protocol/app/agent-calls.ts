// Calls to `agent`, and how every client counts them.
import { type AgentRow, type AgentState, agentState } from "./agents.ts";
import type { Item, ToolCallItem } from "./items.ts";

export type AgentCall = ToolCallItem & { agent: AgentRow };

export const isAgentCall = (item: Item): item is AgentCall => item.type === "toolCall" && item.agent !== undefined;

/** What needs the person comes first. */
const ORDER: readonly AgentState[] = ["failed", "asking", "running", "queued", "stopped", "completed", "reused"];

export const describeState = (state: AgentState): string => (state === "completed" ? "done" : state);

/** The states that some agent is in, failures first, each with its agents in the order given. */
export function groupByState(calls: Iterable<AgentCall>): [AgentState, AgentCall[]][] {
  const byState = Map.groupBy(calls, (call) => agentState(call, call.agent));
  return [...byState].sort(([a], [b]) => ORDER.indexOf(a) - ORDER.indexOf(b));
}
