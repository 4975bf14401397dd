// A call that is understood but has had no effect yet. Its `kind` decides what the gate gives to its `run`.
//
// `action` is what policy rules on, and `run` does that and no more. `run` gives the whole result, or throws an error
// that the model can act on. On abort it stops what it started, and then rejects with the signal's reason.

import type { IncomingMessage } from "node:http";
import type { Proposal, ToolPermission } from "../policy/policy.ts";
import type { Access } from "../protocol/app/access.ts";
import type { AgentRow } from "../protocol/app/agents.ts";
import type { Action } from "../protocol/app/approvals.ts";
import type { FileChange } from "../protocol/app/changes.ts";
import type { ThreadSettings } from "../protocol/app/thread-options.ts";
import type { UserQuestion } from "../protocol/app/user-question.ts";
import type { ItemId } from "../protocol/ids.ts";
import type { Launch, ProcessListener, RunningProcess } from "../sandbox/launch/launcher.ts";
import type { EditJournal } from "./edits/commit.ts";
import type { FileEdit } from "./edits/file-edit.ts";

export type ActionOf<Kind extends Action["kind"]> = Extract<Action, { kind: Kind }>;

interface Described {
  /** What the call acts on, in a line: a path, a glob or a pattern. */
  subject: string;
}

/** Touches no file, program or host. */
interface PlannedInternal<Output> extends Described {
  kind: "internal";
  action?: undefined;
  run(signal: AbortSignal): Promise<Output>;
}

interface PlannedRead<Output> extends Described {
  kind: "read";
  action: ActionOf<"read">;
  run(signal: AbortSignal): Promise<Output>;
}

export interface WriteEffects {
  journal: EditJournal;
  /** Puts the diffs on the call's card. */
  changed: (changes: FileChange[]) => void;
}

export interface PlannedWrite<Output> extends Described {
  kind: "write";
  action: ActionOf<"write">;
  /** With their paths resolved. */
  edits: readonly FileEdit[];
  /** What it would do to the files as they are now, for a question. */
  preview(): Promise<FileChange[]>;
  run(effects: WriteEffects, signal: AbortSignal): Promise<Output>;
}

export interface ReadThenWriteEffects {
  /** Takes the edit through the gate, on the same card. */
  write: <Output>(edit: PlannedWrite<Output>) => Promise<Output>;
}

/** An edit whose paths are known only after a read, such as a rename. */
interface PlannedReadThenWrite<Output> extends Described {
  kind: "readThenWrite";
  action: ActionOf<"read">;
  run(effects: ReadThenWriteEffects, signal: AbortSignal): Promise<Output>;
}

export interface WaitEffects {
  /** Aborts once the model has stopped waiting for a direct call. A command then gives its output so far, and runs on. */
  readonly waitEnded: AbortSignal | undefined;
}

export interface CommandEffects extends WaitEffects {
  /** The item that records the command and its output. */
  readonly itemId: ItemId;
  readonly unconfined: boolean;
  /** Aborts when the caller has ended. A command that has started then runs on, and one that is queued must not start. */
  readonly callerGone: AbortSignal;
  /** The only way to start a process. It is sandboxed unless the call was allowed to run `unconfined`. */
  launch(command: Launch, output: ProcessListener["output"], signal: AbortSignal): Promise<RunningProcess>;
  /** `isAwaited`: the call that started the command is waiting for it with no time limit. */
  output(text: string, isAwaited: boolean): void;
  /** Tells `listener` whether the call waits for an answer, now and at each change. Gives a function that ends that. */
  whenAsking(listener: (isAsking: boolean) => void): () => void;
  /** We have begun to end it, so `exited` follows shortly. */
  stopping(): void;
  /** `stoppedBecause` is set if we ended it. */
  exited(code: number, stoppedBecause: string | undefined): void;
}

export interface PlannedCommand<Output> extends Described {
  kind: "command";
  action: ActionOf<"command">;
  shell: Proposal["shell"];
  run(effects: CommandEffects, signal: AbortSignal): Promise<Output>;
}

/** Text for the terminal of a running command. */
interface PlannedInput<Output> extends Described {
  kind: "input";
  action: ActionOf<"input">;
  shell: Proposal["shell"];
  run(effects: WaitEffects, signal: AbortSignal): Promise<Output>;
}

export interface FetchEffects {
  /** A GET request, once policy allows its host. It follows no redirect. */
  get(url: URL, headers: Record<string, string>, signal: AbortSignal): Promise<IncomingMessage>;
}

/** It has no action of its own, since policy rules on each host as it is reached. */
interface PlannedFetch<Output> extends Described {
  kind: "fetch";
  action?: undefined;
  run(effects: FetchEffects, signal: AbortSignal): Promise<Output>;
}

export interface QuestionEffects {
  /** Gives the person's answer, or undefined if they skip the question. Throws `denied` where nobody can answer. */
  ask: (question: UserQuestion, withdrawn: AbortSignal) => Promise<string | undefined>;
}

/** Only asks the person something. */
export interface PlannedQuestion<Output> extends Described {
  kind: "question";
  action?: undefined;
  run(effects: QuestionEffects, signal: AbortSignal): Promise<Output>;
}

export interface OutsideEffects extends WaitEffects, QuestionEffects {
  /** What the calling thread's commands may do. A confined server gets no more. */
  readonly mode: ThreadSettings["sandbox"];
  showProgress: (text: string) => void;
  /** Throws `denied` unless a confined server may connect there. "Always Allow" calls `remember`. */
  reach(access: Access, remember: () => Promise<void>, withdrawn: AbortSignal): Promise<void>;
}

/** A call to a tool of an MCP server or of another extension. */
export interface PlannedOutside<Output> extends Described {
  kind: "tool";
  action: ActionOf<"tool">;
  permission: ToolPermission;
  /** Values that the tool was given, by name, and might give back. Those that look secret are masked. */
  secrets?: Readonly<Record<string, string>>;
  /** Set if its server is a program that works in the workspace, so that undo has to look at what it changes. */
  program?: { isConfined: boolean } | undefined;
  run(effects: OutsideEffects, signal: AbortSignal): Promise<Output>;
}

export interface AgentEffects {
  /** Aborts when the caller has ended. */
  readonly callerGone: AbortSignal;
  show(row: AgentRow): void;
  /** Pauses the model's wait for this call while `job` waits for the person. */
  whileAsking<Result>(job: () => Promise<Result>): Promise<Result>;
}

/** A child agent. It has no action of its own, since each of its calls passes a gate. */
interface PlannedAgent<Output> extends Described {
  kind: "agent";
  action?: undefined;
  row: AgentRow;
  run(effects: AgentEffects, signal: AbortSignal): Promise<Output>;
}

export type PlannedCall<Output = unknown> =
  | PlannedInternal<Output>
  | PlannedRead<Output>
  | PlannedWrite<Output>
  | PlannedReadThenWrite<Output>
  | PlannedCommand<Output>
  | PlannedInput<Output>
  | PlannedFetch<Output>
  | PlannedQuestion<Output>
  | PlannedOutside<Output>
  | PlannedAgent<Output>;
