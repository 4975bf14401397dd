import * as z from "zod";
import type { ModelTool } from "../../models/model.ts";
import type { ToolDeclaration } from "../../tools/tool.ts";
import { asModelTools, FULL, ToolWriter } from "./declarations/tools.ts";

export const ExecInput = z.object({ source: z.string() });

export const WaitInput = z.object({
  cell_id: z.coerce.string(),
  yield_time_ms: z.int().min(0).nullish().describe("Leave it out to wait for the end."),
  max_tokens: z.int().min(0).nullish(),
  terminate: z.boolean().nullish().describe("Stop the cell instead."),
});

const EXEC = `Runs a cell: JavaScript that computes, calls the tools below and prints what you need to see. Send raw source, such as:
const hits = await tools.search({ pattern: "TODO" });
text("files:", new Set(hits.map((hit) => hit.path)));
Each cell has fresh globals: those below, console, timers, URL, TextEncoder/Decoder, atob/btoa and structuredClone. No Node.js, imports or fetch. Await every call; one that fails or is denied throws.
Waiting is free: you get the result when the cell ends, so never poll. yield_control() returns to you sooner; the cell runs on, and \`wait\` reads the rest.`;

const globals = (
  outputTokens: number,
): string => `/** Prints, objects as JSON. You get up to ${outputTokens} tokens a cell. */
declare function text(...values: unknown[]): void;
declare function image(dataUrl: string | { image_url: string }): void;
/** Keeps JSON for later cells, even if this one throws. */
declare const store: { (key: string, value: unknown): void; keys(): string[]; delete(key: string): boolean };
declare function load(key: string): any;
declare function exit(): never;
declare const tools: Tools, ALL_TOOLS: { name: string; description: string }[];`;

const WAIT = "Waits for a running cell, and gives its new output.";

interface ToolsToDeclare {
  /** For another product's agent: what it needs to know first. */
  preface?: string;
  /** The request also declares these for direct calls, so their declaration for cells adds only the result type. */
  alsoDirect: readonly ToolDeclaration[];
  inFull: readonly ToolDeclaration[];
  /** The text that describes the outside tools. */
  outside: string;
  /** The most of a result that the model is given. */
  outputTokens: number;
}

/** `exec` and `wait`, as the model is told of them. */
export function declareCodeTools(tools: ToolsToDeclare): ModelTool[] {
  const { preface = "", alsoDirect, inFull, outside, outputTokens } = tools;
  const writer = new ToolWriter(FULL);
  const methods = [
    ...(alsoDirect.length > 0 ? ["// These take the arguments of your tools of the same name."] : []),
    ...alsoDirect.map((tool) => writer.method(tool, "result")),
    ...inFull.map((tool) => writer.method(tool)),
  ];
  const description = [preface, EXEC, "```ts", globals(outputTokens), writer.block(methods), "```", outside]
    .join("\n")
    .trim();
  return asModelTools([
    { name: "exec", description, input: ExecInput, bareField: "source" },
    { name: "wait", description: WAIT, input: WaitInput },
  ]);
}
