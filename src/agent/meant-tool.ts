import * as z from "zod";
import { parseJson } from "../base/errors.ts";
import type { ModelTool, ToolCall } from "../models/model.ts";

const Arguments = z.record(z.string(), z.unknown());

/** Small models often send one tool the arguments of another. Gives that other tool's name, if only one fits. */
export function toolMeantBy({ name, inputJson }: ToolCall, offered: readonly ModelTool[]): string | undefined {
  const given = Object.keys(parseJson(Arguments, inputJson) ?? {});
  const fitting = offered.filter(({ inputSchema }) =>
    given.every((key) => Object.hasOwn(inputSchema.properties ?? {}, key)),
  );
  return fitting.length === 1 && fitting[0]?.name !== name ? fitting[0]?.name : undefined;
}
