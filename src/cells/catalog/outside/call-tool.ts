import * as z from "zod";
import { CodeModeError } from "../../../base/errors.ts";
import { parseArguments } from "../../../gate/arguments.ts";
import type { ModelTool } from "../../../models/model.ts";
import { toolArguments } from "../../../tools/arguments.ts";
import type { Tool } from "../../../tools/tool.ts";

export const CALL_TOOL = "call_tool";

const Input = toolArguments({ name: z.string().max(200), arguments: z.unknown().optional() });

/** The tool and the argument that a model's direct call resolves to. */
export interface ResolvedCall {
  tool: Tool;
  inputJson: string;
}

/** How a model with no cells reaches a tool that has no declaration of its own. */
export function declareCallTool(about: string): ModelTool {
  // Some providers refuse an object with no named properties, or let the model send only an empty one.
  const properties = { name: { type: "string" }, arguments: { type: "string", description: "A JSON object." } };
  return {
    name: CALL_TOOL,
    description: `Calls an outside tool by its full name. ${about}`.trim(),
    inputSchema: { type: "object", properties, required: ["name"] },
  };
}

/** Takes the place of a tool that cannot be called, so that the failure is recorded like any other. */
export function failingCall(name: string, error: unknown): ResolvedCall {
  const plan = (): Promise<never> => Promise.reject(error);
  return {
    tool: { name, description: "", input: z.unknown(), output: z.never(), plan, format: String },
    inputJson: "",
  };
}

/** The call that a use of `call_tool` stands for. The gate sees only that one. */
export function unwrapCall(
  inputJson: string,
  find: (name: string) => Tool | undefined,
  whyAbsent: (name: string) => string | undefined,
): ResolvedCall {
  try {
    const { name, arguments: given = {} } = parseArguments(CALL_TOOL, Input, inputJson);
    const tool = find(name);
    if (!tool)
      throw new CodeModeError(
        "not_found",
        whyAbsent(name) ?? `There is no outside tool named ${name}. Use search_tools.`,
      );
    return { tool, inputJson: typeof given === "string" ? given : JSON.stringify(given) };
  } catch (error) {
    return failingCall(CALL_TOOL, error);
  }
}
