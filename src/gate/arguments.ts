import type * as z from "zod";
import { CodeModeError, messageOf, parseInput } from "../base/errors.ts";

/** Reads a tool call's arguments. A call with none, or with blank ones, has the empty object. */
export function parseArguments<Input>(tool: string, schema: z.ZodType<Input>, json: string | undefined): Input {
  let input: unknown;
  try {
    input = JSON.parse(json?.trim() || "{}");
  } catch (error) {
    throw new CodeModeError("invalid_input", `The arguments of ${tool} are not JSON: ${messageOf(error)}`);
  }
  return parseInput(schema, input, `arguments for ${tool}`);
}
