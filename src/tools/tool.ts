import type * as z from "zod";
import type { Action } from "../protocol/approvals.ts";

interface ToolContext {
  /** The thread's folder, with symbolic links resolved. Relative paths start here. */
  cwd: string;
}

/** What a running command adds to its record. */
export interface CommandReporter {
  output(text: string): void;
  exited(code: number): void;
}

/** A call that is understood but has had no effect yet. */
export interface PlannedCall<Output> {
  /** What the gate decides on. `run` does this and no more. */
  action: Action;
  /** What the call acts on, in a line: a path, a glob or a pattern. */
  subject: string;
  /**
   * Gives the whole result or throws an error that the model can act on. On abort it stops what it
   * started, then rejects with the signal's reason.
   */
  run(reporter: CommandReporter, signal: AbortSignal): Promise<Output>;
}

export interface Tool<Input = unknown, Output = unknown> {
  readonly name: string;
  /** Read by the model, as are the schemas' descriptions. */
  readonly description: string;
  readonly input: z.ZodType<Input>;
  /** Only declared to the model; results are not checked against it. */
  readonly output: z.ZodType<Output>;
  plan(input: Input, context: ToolContext): Promise<PlannedCall<Output>>;
  /** The result as the model reads it after a direct call. The caller truncates it. */
  format(output: Output): string;
}
