// What a tool is. docs/adding-a-tool.md has an example.

import type * as z from "zod";
import type { ThreadSettings } from "../protocol/app/thread-options.ts";
import type { UserContent } from "../protocol/content.ts";
import type { CellId, TurnId } from "../protocol/ids.ts";
import type { ThreadTmp } from "../sandbox/thread-tmp.ts";
import type { Buffers } from "./edits/buffers.ts";
import type { SeenFiles } from "./edits/seen.ts";
import type { PlannedCall } from "./planned-call.ts";

/** Who made a call. A direct call has no cell, and a cell that was run by hand has no turn. */
export interface CallOrigin {
  turnId: TurnId | null;
  cellId: CellId | null;
}

/** What a tool may know while it plans a call. */
export interface ToolContext {
  origin: CallOrigin;
  /** The thread's folder, with symbolic links resolved. Relative paths start here. */
  cwd: string;
  /** The workspace's other folders. */
  roots: readonly string[];
  /** Set where commands have a /tmp of their own. */
  tmp?: ThreadTmp | undefined;
  settings: ThreadSettings;
  /** Absent in a terminal. */
  buffers: Buffers | undefined;
  /** What the thread has read and written. Absent for Guardian, whose reads the model does not see. */
  seen?: SeenFiles | undefined;
  /** The text that the call was written in: its cell's source, or a direct call's JSON. */
  source?: string | undefined;
  /** Whether a result may show `path`: `read_file` would not ask about it, or allowing a read of `within` covers it. */
  mayReveal: (path: string, within?: string) => boolean;
  signal: AbortSignal;
}

/** A tool as the model knows it. */
export interface ToolDeclaration<Input = unknown, Output = unknown> {
  readonly name: string;
  /** Read by the model, as are the schemas' descriptions. */
  readonly description: string;
  readonly input: z.ZodType<Input>;
  /** Names the tool's one argument, if a cell passes it as a bare string and a model may write it as raw text. */
  readonly bareField?: string;
  /** What that text may be, in Lark, for a provider that can hold the model to it. */
  readonly grammar?: string;
  /** Only declared to the model; results are not checked against it. */
  readonly output: z.ZodType<Output>;
  /** The result when the argument `flag` is true. It is declared as an overload, so that other calls keep their type. */
  readonly outputWith?: { flag: string; output: z.ZodType<Output> };
  /** For a tool that someone else wrote. It is declared with these JSON Schemas, which may be anything. */
  readonly outside?: { server: string; serverDescription?: string; inputSchema: unknown; outputSchema?: unknown };
  /**
   * A cell can call it, and no model is told of it: an outside tool that can only fail, with the reason, or one of ours
   * that is of no use to most threads. A thread that needs the latter names it in `alsoDeclared`.
   */
  readonly isUndeclared?: boolean;
  /** What went wrong, for a result that the caller gets whole although it reports an error. */
  errorIn?(output: Output): string | undefined;
  /** The result as the model reads it after a direct call. The caller truncates text. */
  format(output: Output): string | UserContent[];
}

export interface Tool<Input = unknown, Output = unknown> extends ToolDeclaration<Input, Output> {
  /** Works out what the call would do, and has no effect. The gate then decides whether to run the plan. */
  plan(input: Input, context: ToolContext): Promise<PlannedCall<Output>>;
  /** For a tool that belongs to a thread: ends what it still has running when the thread closes. */
  dispose?(why: string): Promise<void>;
}

/** A tool that each thread has its own instance of. `Needs` names what it takes from the thread. */
export interface ThreadTool<Needs, Input = unknown, Output = unknown> extends ToolDeclaration<Input, Output> {
  open(thread: Needs): Pick<Tool<Input, Output>, "plan" | "dispose">;
}

/** The tools as one thread calls them, by name. */
export function openTools<Needs>(tools: readonly (Tool | ThreadTool<Needs>)[], thread: Needs): Map<string, Tool> {
  return new Map(tools.map((tool) => [tool.name, "open" in tool ? { ...tool, ...tool.open(thread) } : tool]));
}

/** Outside tools, which come and go. */
export interface ToolSource {
  /** Its tools run on the host, so a model with no cells is not given them. */
  readonly needsHost?: boolean;
  /**
   * Starts what a thread in `cwd` needs, and gives a server that is starting a short, one-time grace.
   * `source` is that of the cell that is about to start, which need not wait for tools that it cannot reach.
   */
  prepare(cwd: string, signal: AbortSignal, source?: string): Promise<void>;
  /** The same array until the tools change. Names are unique and valid for every provider. */
  toolsFor(cwd: string): readonly Tool[];
  /** Why the servers that a cell with this source names have no tools. */
  absences?(cwd: string, source: string): string[];
}
