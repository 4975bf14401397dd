import * as z from "zod";
import { nonBlankText, toolArguments } from "./arguments.ts";
import type { PlannedCall } from "./planned-call.ts";
import type { ThreadTool, ToolContext } from "./tool.ts";

const Input = toolArguments({
  prompt: nonBlankText(4_000_000),
  schema: z.record(z.string(), z.unknown()).optional(),
  model: z.string().optional(),
});
export type AskModelInput = z.infer<typeof Input>;

/** A thread's single requests. `threads/model-calls.ts` does the work, since it needs the thread's budget and journal. */
export interface ModelCaller {
  plan(input: AskModelInput, context: ToolContext): Promise<PlannedCall>;
}

export const askModel: ThreadTool<{ modelCalls: ModelCaller }, AskModelInput> = {
  name: "ask_model",
  description: "One request with no tools or history, to judge what code cannot. Gives text, or fits a JSON Schema.",
  input: Input,
  output: z.any(),
  open: ({ modelCalls }) => ({ plan: (input, context) => modelCalls.plan(input, context) }),
  format: (output) => (typeof output === "string" ? output : JSON.stringify(output)),
};
