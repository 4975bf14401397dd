import * as z from "zod";
import { CodeModeError, messageOf } from "../base/errors.ts";
import { parseArguments } from "../gate/arguments.ts";
import type { ModelContent } from "../models/model.ts";
import { ExecInput, WaitInput } from "./catalog/code-declarations.ts";
import { describeObservation, describeRefusal } from "./results.ts";
import type { Cell, CellRequest } from "./session/cell.ts";
import type { CellSession } from "./session/session.ts";
import type { WaitRequest } from "./waiting/model-waits.ts";

const Pragma = z.strictObject({ yield_time_ms: z.int().min(0).nullish(), max_output_tokens: z.int().min(0).nullish() });

export type CodeToolName = "exec" | "wait";

export interface CodeToolContext extends Pick<WaitRequest, "ceilingMs" | "wake"> {
  session: CellSession;
  turnId: CellRequest["turnId"];
  /** The thread's own model, if it is left out. */
  author?: CellRequest["author"];
  /** Hears of the cell before the wait for it begins, and may refuse that by throwing. */
  willAwait?(cell: Cell): void;
  fit(text: string, cell: Cell, askedTokens?: number): Promise<string>;
}

export interface ToolResult {
  content: ModelContent[];
  isError: boolean;
  /** The cell or the command has not ended. */
  isStillRunning?: boolean;
  /** A command ended with an exit code other than 0, which is a result and not an error. */
  exitedBadly?: boolean;
}

interface Limits {
  yieldMs: number | null | undefined;
  maxTokens: number | null | undefined;
}

/** Carries out the model's call to `exec` or `wait`. */
export async function callCodeTool(
  name: CodeToolName,
  inputJson: string,
  context: CodeToolContext,
  signal: AbortSignal,
): Promise<ToolResult> {
  const { session, ceilingMs, wake } = context;
  const began = performance.now();
  try {
    const [cell, limits] = await (name === "exec"
      ? startCell(inputJson, context, signal)
      : findCell(inputJson, session));
    context.willAwait?.(cell);
    const observation = await cell.observe({ yieldMs: limits.yieldMs ?? undefined, ceilingMs, wake }, signal);
    if (observation.status !== "inProgress") session.forget(cell);
    const fit = (text: string): Promise<string> => context.fit(text, cell, limits.maxTokens ?? undefined);
    return {
      content: await describeObservation(observation, performance.now() - began, fit, (text) =>
        context.fit(text, cell),
      ),
      isStillRunning: observation.status === "inProgress",
      isError: observation.status === "failed" || observation.status === "lost",
    };
  } catch (error) {
    return { content: describeRefusal(messageOf(error)), isError: true };
  }
}

async function startCell(
  inputJson: string,
  { session, turnId, author = "model" }: CodeToolContext,
  signal: AbortSignal,
): Promise<[Cell, Limits]> {
  const { source } = parseArguments("exec", ExecInput, inputJson);
  const [pragmaLine = "", pragmaJson] = /^\s*\/\/\s*@exec:(.*)/.exec(source) ?? [];
  const pragma = parseArguments("the // @exec: line", Pragma, pragmaJson);
  if (source.slice(pragmaLine.length).trim() === "") {
    throw new CodeModeError("invalid_input", "The cell is empty. Send JavaScript source.");
  }
  const cell = await session.start({ source, author, turnId }, signal);
  return [cell, { yieldMs: pragma.yield_time_ms, maxTokens: pragma.max_output_tokens }];
}

async function findCell(inputJson: string, session: CellSession): Promise<[Cell, Limits]> {
  const input = parseArguments("wait", WaitInput, inputJson);
  const cell = session.find(input.cell_id.trim());
  if (input.terminate) await cell.terminate("The model terminated the cell.");
  return [cell, { yieldMs: input.yield_time_ms, maxTokens: input.max_tokens }];
}
