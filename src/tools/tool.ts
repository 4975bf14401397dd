import type * as z from "zod";
import type { Action } from "../protocol/approvals.ts";
import type { Settings } from "../protocol/settings.ts";
import type { CommandPorts } from "./shell/session.ts";
import type { ShellSessions } from "./shell/sessions.ts";

interface ToolContext {
  /** The thread's folder, with symbolic links resolved. Relative paths start here. */
  cwd: string;
  settings: Settings;
  sessions: ShellSessions;
}

/** A call that is understood but has had no effect yet. */
export interface PlannedCall<Output> {
  /** What the gate decides on. `run` does this and no more. */
  action: Action;
  /** What the call acts on, in a line: a path, a glob or a pattern. */
  subject: string;
  /** For a command, or input to one: the argv that rules judge, and the model's prefix for "always allow". */
  shell?: { argv: string[]; suggestedPrefix?: string[] | undefined };
  /**
   * Gives the whole result or throws an error that the model can act on. On abort it stops what it
   * started, then rejects with the signal's reason.
   */
  run(ports: CommandPorts, signal: AbortSignal): Promise<Output>;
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
