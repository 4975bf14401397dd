import type { Access } from "../../protocol/app/access.ts";

export interface Launch {
  shell: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** A real terminal, which takes input. Otherwise pipes. */
  tty: boolean;
  /** On pipes: all that the command can read. */
  stdin?: string | undefined;
  /** On pipes, in place of `stdin`: the command reads what `write` is given, for as long as it runs. */
  takesInput?: boolean | undefined;
  /** On POSIX: more variables. Unlike those of `env`, they have no say in what the sandbox shows. */
  variables?: Readonly<Record<string, string>> | undefined;
  /** On pipes: stderr has its own, so its order with stdout is that of arrival. Otherwise it counts as stdout. */
  splitsStreams?: boolean | undefined;
}

export type Stream = "stdout" | "stderr";

/** A protected name that appeared while a command ran. */
export interface KeepQuestion {
  path: string;
  /** What it holds, as a diff. */
  preview: string;
  why: string;
}

export interface ProcessListener {
  /** stdout and stderr, decoded, in order. A notice of ours has no stream. */
  output: (text: string, stream?: Stream) => void;
  /**
   * The process is connecting to a host or a port, and its connection is held until the answer. A refusal says why,
   * in the output too unless it is `quiet`.
   * Called for each connection: remembering answers, and merging equal questions, is the listener's job.
   */
  reached(access: Access): Promise<{ allowed: true } | { allowed: false; why: string; quiet?: boolean }>;
  /** Asks the person whether a protected name may stay. Without it, none does. */
  keeps?: (question: KeepQuestion, signal: AbortSignal) => Promise<boolean>;
  /** False once its call has returned, and it runs in the background. */
  isAwaited?: () => boolean;
}

export interface RunningProcess {
  /** The shell's exit code, after its last output. It resolves also when `stop` ended the process. */
  readonly exited: Promise<number>;
  /** Resolves once the shell and everything that it started have ended: later than `exited` for `server &`. */
  readonly gone: Promise<void>;
  /** After `exited`: whether processes that it started run on. The listener gets what they print. */
  lingers: () => boolean;
  /** Types into its terminal, or writes to its input. */
  write(text: string): void;
  /** Ends the whole process tree, and resolves when it is gone. */
  stop(): Promise<void>;
}

/** Starts commands, confined or not. None outlives the owner, however the owner ends. */
export interface Launcher {
  /** If it rejects, nothing has run. The signal covers the start alone: after that, use `stop`. */
  launch(command: Launch, listener: ProcessListener, signal: AbortSignal): Promise<RunningProcess>;
}
