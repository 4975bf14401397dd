import type { IncomingMessage } from "node:http";
import type * as z from "zod";
import type { ToolPermission } from "../policy/policy.ts";
import type { Action } from "../protocol/app/approvals.ts";
import type { FileChange } from "../protocol/app/changes.ts";
import type { Plan } from "../protocol/app/plan.ts";
import type { Settings } from "../protocol/app/settings.ts";
import type { UserContent } from "../protocol/content.ts";
import type { Buffers } from "./edits/buffers.ts";
import type { EditJournal } from "./edits/commit.ts";
import type { SeenFiles } from "./edits/seen.ts";
import type { CommandPorts } from "./shell/session.ts";
import type { ShellSessions } from "./shell/sessions.ts";

export interface ToolContext {
  /** The thread's folder, with symbolic links resolved. Relative paths start here. */
  cwd: string;
  /** The workspace's other folders. */
  roots: readonly string[];
  settings: Settings;
  sessions: ShellSessions;
  /** Absent in a terminal. */
  buffers: Buffers | undefined;
  seen: SeenFiles;
  /** False for a file that `read_file` would ask about, unless allowing the call to read `within` answers that too. */
  mayReveal: (path: string, within?: string) => boolean;
  signal: AbortSignal;
}

/** What the gate gives a call that it lets run. */
export interface CallPorts extends CommandPorts {
  journal: () => EditJournal;
  changed: (changes: FileChange[]) => void;
  /** Takes an edit that the call has worked out through the gate, on the same card. */
  proceed<Output>(edit: PlannedCall<Output>, signal: AbortSignal): Promise<Output>;
  showImage(path: string): void;
  showPlan(plan: Omit<Plan, "turnId">): void;
  showProgress(text: string): void;
  /** A GET request, once the host is allowed. It follows no redirect. */
  get(url: URL, headers: Record<string, string>, signal: AbortSignal): Promise<IncomingMessage>;
  readOutput(id: number): Promise<string>;
}

/** A call that is understood but has had no effect yet. */
export interface PlannedCall<Output> {
  /** What the gate decides on. `run` does this and no more. Absent for a call that touches no file or program. */
  action?: Action;
  /** What the call acts on, in a line: a path, a glob or a pattern. */
  subject: string;
  /** For a command, or input to one: the argv that rules judge, and the model's prefix for "always allow". */
  shell?: { argv: string[]; suggestedPrefix?: string[] | undefined } | undefined;
  /** For the action `tool`: what the user's configuration says of it. */
  permission?: ToolPermission | undefined;
  /** Values that the tool was given, by name, and might give back. Those that look secret are masked as `.env` values are. */
  secrets?: Readonly<Record<string, string>>;
  /** For a read that works out an edit, and will `proceed` with it. */
  leadsToEdit?: boolean;
  /** For an edit: what it would do to the files as they are now. */
  preview?: () => Promise<FileChange[]>;
  /**
   * Gives the whole result or throws an error that the model can act on. On abort it stops what it
   * started, then rejects with the signal's reason.
   */
  run(ports: CallPorts, signal: AbortSignal): Promise<Output>;
}

export interface Tool<Input = unknown, Output = unknown> {
  readonly name: string;
  /** Read by the model, as are the schemas' descriptions. */
  readonly description: string;
  readonly input: z.ZodType<Input>;
  /** The tool's one argument, which a cell passes as a bare string, and a model that can writes as raw text. */
  readonly bareField?: string;
  /** Only declared to the model; results are not checked against it. */
  readonly output: z.ZodType<Output>;
  /** For a tool that someone else wrote. It is declared with these JSON Schemas, which may be anything. */
  readonly outside?: { server: string; serverDescription?: string; inputSchema: unknown; outputSchema?: unknown };
  plan(input: Input, context: ToolContext): Promise<PlannedCall<Output>>;
  /** What went wrong, for a result that the caller gets whole although it reports an error. */
  errorIn?(output: Output): string | undefined;
  /** The result as the model reads it after a direct call. The caller truncates text. */
  format(output: Output): string | UserContent[];
}

/** Outside tools, which come and go. */
export interface ToolSource {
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
