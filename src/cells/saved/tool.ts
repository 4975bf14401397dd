import * as z from "zod";
import { CodeModeError, invalid } from "../../base/errors.ts";
import type { SavedCell } from "../../protocol/app/saved-cells.ts";
import type { Tool } from "../../tools/tool.ts";
import { oneLine } from "../catalog/declarations/text.ts";
import type { Described } from "./describe.ts";
import type { FoundFile } from "./files.ts";
import type { ParsedModule } from "./syntax.ts";

const MAX_LISTED_CHARS = 300;

const Fields = z.object({
  type: z.unknown().optional(),
  properties: z.record(z.string(), z.object({ type: z.unknown().optional() }).catch({})).catch({}),
  required: z.array(z.string()).catch([]),
});

/** What it takes to run a saved cell. */
export interface SavedCode {
  /** The file, as messages give it. */
  label: string;
  module: ParsedModule;
}

/** Runs a saved cell as a child of the calling cell, and gives its result. */
export type RunChild = (code: SavedCode, input: unknown, signal: AbortSignal) => Promise<unknown>;

interface SavedTool extends Tool {
  /** The tool as one cell calls it. */
  calledBy(runChild: RunChild): Tool;
}

export const isSaved = (tool: Tool): tool is SavedTool => "calledBy" in tool;

function failingTool(name: string, description: string, error: string): Tool {
  return {
    name,
    description,
    input: z.unknown(),
    output: z.unknown(),
    outside: { server: "Saved cells", inputSchema: {} },
    format: String,
    plan: () => Promise.reject(new CodeModeError("tool_failed", error)),
  };
}

/** Takes the place of a broken file, so that a cell that calls it is told what is wrong. */
export function brokenTool(name: string, problem: string): Tool {
  return { ...failingTool(name, `Cannot be used. ${problem}`, problem), isUndeclared: true };
}

export function savedTool({ name, label }: FoundFile, { module, description, schema }: Described): SavedTool {
  const tool: Tool = {
    ...failingTool(name, description, `${name} is a saved cell, so only a cell can call it.`),
    outside: { server: "Saved cells", inputSchema: schema?.json ?? {} },
  };
  const calledBy = (runChild: RunChild): Tool => ({
    ...tool,
    async plan(input) {
      const problems = schema?.problemsIn(input) ?? [];
      if (problems.length > 0) throw invalid(`Invalid input for ${name}. ${problems.join(" ")}`);
      const json = JSON.stringify(input);
      const subject = json === "{}" ? "" : json;
      // It has no action of its own: each call that it makes meets the gate.
      return { kind: "internal", subject, run: (signal) => runChild({ label, module }, input, signal) };
    },
  });
  return { ...tool, calledBy };
}

/** A saved cell as a person picks it from a list. */
export function listingOf({ name, file }: FoundFile, { description, schema }: Described): SavedCell {
  const listed = { name, file, description: oneLine(description, MAX_LISTED_CHARS) };
  const { type, properties, required } = Fields.parse(schema?.json ?? {});
  if (type === "string") return { ...listed, hint: "text", bareField: "" };
  const names = Object.keys(properties);
  const fields = names.map((each) => (required.includes(each) ? each : `${each}?`)).join(", ");
  const hint = fields ? `{ ${fields} }` : typeof type === "string" && type !== "object" ? type : "";
  const [only, ...others] = required.length > 0 ? required : names;
  const isBare = only !== undefined && others.length === 0 && properties[only]?.type === "string";
  return { ...listed, hint: oneLine(hint, MAX_LISTED_CHARS), ...(isBare && { bareField: only }) };
}
