import * as z from "zod";
import type { Mask } from "../../base/mask.ts";
import { asOnScreen, firstControl } from "../../base/terminal.ts";
import { countTokens } from "../../base/truncate.ts";

/** What `exec_command` and `write_stdin` give, in Codex's shape. */
export const CommandResult = z.object({
  chunk_id: z.string(),
  wall_time_seconds: z.number(),
  original_token_count: z.number(),
  output: z.string().describe("stdout and stderr together."),
  stdout: z.string().optional().describe("Only if the cell names either."),
  stderr: z.string().optional(),
  exit_code: z.number().optional(),
  session_id: z.number().optional().describe("While it, or what it started, runs."),
  timed_out: z.boolean().optional(),
});
export type CommandResult = z.infer<typeof CommandResult>;

/** Whether a cell has `stdout` or `stderr` as a name or a key, and not in a path or another program's `process.stdout`. */
export function namesStream(source: string): boolean {
  return /(?<![\w/-]|\b(?:process|sys)\.)std(?:out|err)\b/.test(source);
}

export function isCommandResult(value: unknown): value is CommandResult {
  const { chunk_id, output } = (value ?? {}) as Partial<CommandResult>;
  return typeof chunk_id === "string" && typeof output === "string";
}

/** Output as a terminal would show it. It is masked twice, since drawing can overwrite part of a secret, or join one. */
export function showOutput(output: string, mask: Mask): string {
  const masked = mask.apply(output);
  return firstControl(masked) < 0 ? masked : mask.apply(asOnScreen(masked));
}

/** A tool's result as it is read, and not computed with. Only a command's changes. */
export function shownResult<Result>(result: Result, mask: Mask): Result {
  return isCommandResult(result) ? { ...result, output: showOutput(result.output, mask) } : result;
}

/** For a command that was carried out with no process. */
export function instantResult(output: string, withStreams: boolean): CommandResult {
  const original_token_count = countTokens(Buffer.byteLength(output));
  return {
    chunk_id: "0",
    wall_time_seconds: 0,
    original_token_count,
    output,
    ...(withStreams && { stdout: output, stderr: "" }),
    exit_code: 0,
  };
}

export function formatResult(result: CommandResult): string {
  const { chunk_id, wall_time_seconds, exit_code, session_id, original_token_count, output } = result;
  const ended = result.timed_out ? "timed out" : `exited with code ${exit_code}`;
  const running = `running with session ID ${session_id}`;
  const state =
    session_id === undefined ? ended : exit_code === undefined ? running : `${ended}, and left processes ${running}`;
  return (
    `Chunk ID: ${chunk_id}\nWall time: ${wall_time_seconds.toFixed(4)} seconds\nProcess ${state}\n` +
    `Original token count: ${original_token_count}\nOutput:\n${output}`
  );
}
