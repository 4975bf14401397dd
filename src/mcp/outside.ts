// What MCP servers' tools and other extensions' tools have in common.

import * as z from "zod";
import { CodeModeError } from "../base/errors.ts";
import type { PlannedOutside } from "../tools/planned-call.ts";
import type { Tool, ToolDeclaration } from "../tools/tool.ts";
import { errorIn, formatResult, McpResult } from "./results.ts";

const HUNG_AFTER_MS = 30_000;
const HUNG =
  "It gave no sign of life for 30 s and the wait for it had ended, so it was cancelled. " +
  "The outcome is unknown: check its effect before you call again.";

/** Any object passes, since an outside tool checks its own arguments. */
const OutsideInput = z.preprocess(
  (input) => input ?? {},
  z.record(z.string(), z.unknown(), { error: "Pass one object, with the arguments by name." }),
);

export interface OutsideTool extends Tool<z.infer<typeof OutsideInput>, McpResult> {
  /** Differs from `name` where that was too long or taken, and so has a hash in it. */
  readonly fullName: string;
}

export function fullNameOf(tool: ToolDeclaration | OutsideTool): string {
  return "fullName" in tool ? tool.fullName : tool.name;
}

export const OUTSIDE_TOOL = { input: OutsideInput, output: McpResult, format: formatResult, errorIn };

export function outsideAction(
  server: string,
  tool: string,
  input: unknown,
): Pick<PlannedOutside<never>, "kind" | "action" | "subject"> {
  const json = JSON.stringify(input);
  return { kind: "tool", action: { kind: "tool", server, tool, input: json }, subject: json };
}

/**
 * Cancels a direct call that hangs, since it cannot go on in the background as a command does. After `waitEnded`
 * aborts, the call is cancelled once it has been silent for 30 s, which spares one that is only slow. `work` calls
 * `alive` for each sign of life.
 */
export async function unlessHung<Result>(
  work: (alive: () => void, signal: AbortSignal) => Promise<Result>,
  waitEnded: AbortSignal | undefined,
  signal: AbortSignal,
): Promise<Result> {
  if (!waitEnded) return work(() => {}, signal);
  const hung = new AbortController();
  let aliveAt = performance.now();
  let timer: NodeJS.Timeout | undefined;
  const check = (): void => {
    const left = aliveAt + HUNG_AFTER_MS - performance.now();
    if (left > 0) timer = setTimeout(check, left);
    else hung.abort(new CodeModeError("outcome_unknown", HUNG));
  };
  if (waitEnded.aborted) check();
  waitEnded.addEventListener("abort", check);
  try {
    return await work(() => void (aliveAt = performance.now()), AbortSignal.any([signal, hung.signal]));
  } finally {
    waitEnded.removeEventListener("abort", check);
    clearTimeout(timer);
  }
}
