import * as z from "zod";
import { nonBlankText, toolArguments } from "./arguments.ts";
import type { PlannedCall } from "./planned-call.ts";
import type { ThreadTool, ToolContext } from "./tool.ts";

export const AGENT_TOOL = "agent";

const Input = toolArguments({
  prompt: nonBlankText(1_000_000),
  // Some providers cannot declare an object with any fields, so a direct call gives it as JSON text.
  schema: z.union([z.string(), z.record(z.string(), z.unknown())]).optional(),
  label: z.string().optional(),
  model: z.string().optional(),
  agent: z.string().optional(),
  read_only: z.boolean().optional(),
});
export type AgentInput = z.infer<typeof Input>;

/** A thread's child agents. `threads/agents/` does the work, since a child is a thread. */
export interface AgentStarter {
  plan(input: AgentInput, context: ToolContext): Promise<PlannedCall>;
}

export const agent: ThreadTool<{ agents: AgentStarter }, AgentInput> = {
  name: AGENT_TOOL,
  description:
    "A child agent that sees only prompt. Gives its last message, or a value that fits a JSON Schema. " +
    "Costly: only for independent work of many steps that plain code cannot do.",
  input: Input,
  output: z.any(),
  open: ({ agents }) => ({ plan: (input, context) => agents.plan(input, context) }),
  format: (output) => (typeof output === "string" ? output : JSON.stringify(output)),
};
