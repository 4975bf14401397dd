// On POSIX, a command runs under a small parent shell of ours, which reports its exit code and leads its process tree.
import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { openSync } from "node:fs";
import type { Socket } from "node:net";
import { constants } from "node:os";
import { CodeModeError } from "../../base/errors.ts";
import { ProcessTree, SYSTEM_PATH } from "../../os/processes/process-tree.ts";
import { Terminal, terminalDescriptors } from "../../os/processes/terminal.ts";
import type { Launch, RunningProcess, Stream } from "./launcher.ts";

/** bubblewrap or sandbox-exec: a program that confines the command line that follows its own arguments. */
export interface Confiner {
  program: string;
  /** Given the path of the command's terminal, if it has one. */
  args(terminal?: string): string[];
  /** What the program gets on descriptor `FIRST_INPUT` and those after it: bytes to read, or an open file of ours. */
  inputs: (Uint8Array | number)[];
  /** The program makes a PID namespace with the parent shell as PID 1, and sets its folder and environment. */
  ownNamespace: boolean;
}

export interface CommandExit {
  code: number;
  /** The command is known to have left no process behind, so the parent shell could run another. */
  clean: boolean;
}

/** If it returns a promise, no more output is read until that resolves. */
export type OnOutput = (text: string, stream: Stream) => void | Promise<void>;

export const FIRST_INPUT = 3;
const STARTED = "\x1e";
const SIGNALS = "HUP INT QUIT TERM";
/** Keeps the shell alive through Ctrl+C and a script's own `kill 0`. */
const IGNORE_SIGNALS = `trap : ${SIGNALS}`;
const ANNOUNCE = "printf '\\036' >&2";
/** The inner shell, which reads commands from our pipe. We send none until the watchdog knows of the process tree. */
const READER = "/bin/sh -s 2>/dev/null";
/** Node's pipes are sockets, which cannot be opened as /dev/stderr, hence `cat`. */
const relay = (first: string): string => `{ trap '' ${SIGNALS}; ${first}; PATH=${SYSTEM_PATH}; exec cat; }`;
const ON_PIPES = `${READER} | ${relay(ANNOUNCE)}`;
/** The inner shell has the pipe for stderr as descriptor 4. */
const ON_SPLIT_PIPES = `{ ${IGNORE_SIGNALS}; ${READER} 4>&1 >&3 3>&- | ${relay("exec >&2 3>&-")}; } 3>&1 | ${relay(ANNOUNCE)}`;
/** A session leader gets its controlling terminal by opening it. */
const ON_TERMINAL = `exec 1<>"$0"; ${ANNOUNCE}; ${READER}`;
/** A PID namespace ends with its first process, so that process waits for all the others. */
const WAIT_FOR_ALL = `PATH=${SYSTEM_PATH}; while kill -s 0 -- -1; do sleep 0.2; done 2>/dev/null`;
/** PID 1, the inner shell and `cat`. Split pipes add a subshell and another `cat`. */
const OWN_PROCESSES = { merged: 3, split: 5 };
/** The digits after the end mark: three for the exit code, and one for `clean`. */
const DIGITS = 4;

let devNull: number | undefined;
const ignore = (): void => {};
const quote = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

/** A command that prints exactly `text`. It is built into the shell, so no limit on arguments applies. */
const printing = (text: string): string =>
  `printf %b ${quote(text.replaceAll("\\", "\\\\").replaceAll("\0", "\\0000"))}`;

/** Relays output up to the end mark, and returns the exit that follows the mark, or undefined if it never comes. */
async function relayUntilMark(
  output: Socket,
  mark: string,
  stream: Stream,
  onOutput: OnOutput,
): Promise<CommandExit | undefined> {
  let held = "";
  try {
    for await (const chunk of output.iterator({ destroyOnReturn: false })) {
      const text = held + (chunk as string);
      const at = text.indexOf(mark);
      const ended = at >= 0 && text.length >= at + mark.length + DIGITS;
      // The mark may be split between two chunks.
      const start = ended ? at : text.indexOf(mark.charAt(0), text.length - mark.length - DIGITS);
      held = start < 0 ? "" : text.slice(start);
      if (start !== 0) await onOutput(start < 0 ? text : text.slice(0, start), stream);
      const digits = held.slice(mark.length, mark.length + DIGITS);
      if (ended) return { code: Number(digits.slice(0, -1)), clean: digits.endsWith("1") };
    }
  } catch {
    // The output was cut off, so the caller falls back on the parent shell's own exit code.
  }
  return undefined;
}

function spawnShell(
  { cwd, env, splitsStreams }: Launch,
  terminal: Terminal | undefined,
  confiner?: Confiner,
): ChildProcess {
  const { program = "/bin/sh", inputs = [], ownNamespace = false } = confiner ?? {};
  const pipes = splitsStreams ? ON_SPLIT_PIPES : ON_PIPES;
  const script = [IGNORE_SIGNALS, terminal ? ON_TERMINAL : pipes, ownNamespace ? WAIT_FOR_ALL : ""].join("\n");
  const name = terminal ? (ownNamespace ? "/dev/stdout" : terminal.path) : "code-mode";
  const args = [...(confiner ? [...confiner.args(terminal?.path), "/bin/sh"] : []), "-c", script, name];

  const stdio: ("pipe" | "ignore" | number)[] = ["pipe", terminal?.device ?? "pipe", "pipe"];
  const given = stdio.push(...inputs.map((input) => (typeof input === "number" ? input : "pipe")));
  for (const descriptor of terminalDescriptors) {
    while (stdio.length < descriptor) stdio.push("ignore");
    if (descriptor >= given) stdio[descriptor] = devNull ??= openSync("/dev/null", "r");
  }
  try {
    const child = spawn(program, args, {
      ...(ownNamespace ? { cwd: "/", env: {} } : { cwd, env }),
      detached: true,
      stdio,
    });
    for (const [index, input] of inputs.entries()) {
      const pipe = child.stdio[FIRST_INPUT + index] as Socket | null;
      if (typeof input !== "number") pipe?.on("error", ignore).end(input).unref();
    }
    return child;
  } finally {
    terminal?.closeDevice();
  }
}

function untilStarted(errors: Socket): Promise<void> {
  return new Promise((resolve, reject) => {
    let stderr = "";
    const onData = (text: string): void => {
      stderr += text;
      if (!text.includes(STARTED)) return;
      errors.off("data", onData).unref();
      resolve();
    };
    const onClose = (): void => reject(new CodeModeError("tool_failed", stderr.trim() || "The shell ended at once."));
    errors.setEncoding("utf8").on("data", onData).on("error", ignore).on("close", onClose);
  });
}

export class ParentShell {
  readonly tree: ProcessTree;
  readonly #child: ChildProcess;
  readonly #terminal: Terminal | undefined;
  readonly #ownNamespace: boolean;
  readonly #input: Socket;
  readonly #output: Socket;
  /** Set if stderr has a pipe of its own. */
  #errors: Socket | undefined;
  readonly #ownCode: Promise<number>;
  readonly #stopped = Promise.withResolvers<undefined>();
  #lastRun: Promise<unknown> = Promise.resolve();

  /** Uses the command's folder, environment, `tty` and `splitsStreams`. The confiner's files may be closed once the call returns. */
  static async open(command: Launch, binDir: string, confiner?: Confiner): Promise<ParentShell> {
    const terminal = command.tty ? new Terminal(binDir) : undefined;
    const child = spawnShell(command, terminal, confiner);
    if (child.pid === undefined) {
      terminal?.output.destroy();
      throw (await once(child, "error"))[0];
    }
    const shell = new ParentShell(child, new ProcessTree(child.pid), terminal, confiner?.ownNamespace ?? false);
    shell.tree.watch();
    await untilStarted(child.stderr as Socket).catch((error: unknown) => {
      terminal?.output.destroy();
      throw error;
    });
    if (command.splitsStreams && !terminal) shell.#errors = (child.stderr as Socket).on("readable", ignore);
    return shell;
  }

  private constructor(child: ChildProcess, tree: ProcessTree, terminal: Terminal | undefined, ownNamespace: boolean) {
    [this.#child, this.tree, this.#terminal, this.#ownNamespace] = [child, tree, terminal, ownNamespace];
    this.#input = (child.stdin as Socket).on("error", ignore);
    this.#output = (terminal?.output ?? (child.stdout as Socket)).setEncoding("utf8");
    // Node empties a child's pipes when it exits, unless they have this listener.
    this.#output.on("readable", ignore);
    this.#ownCode = new Promise((resolve) => {
      child.on("exit", (code, killedBy) => {
        if (ownNamespace) tree.forget();
        else tree.leaderEnded();
        resolve(killedBy ? 128 + constants.signals[killedBy] : code || 1);
      });
    });
  }

  /**
   * Runs one command at a time. An end mark follows the command's last output, so a background child that holds the
   * pipe open does not delay the result.
   */
  run({ shell, args, stdin }: Launch, onOutput: OnOutput): Promise<CommandExit> {
    const token = randomUUID();
    const errors = this.#errors;
    const started = `(exec ${[shell, ...args].map(quote).join(" ")}) ${errors ? "2>&4 4>&-" : "2>&1"}`;
    const command = stdin ? `${printing(stdin)} | ${started}` : `${started} ${this.#terminal ? "<&1" : "</dev/null"}`;
    const own = errors ? OWN_PROCESSES.split : OWN_PROCESSES.merged;
    const [processes, clean] = this.#ownNamespace ? ["/proc/[0-9]*", `$(($# == 1 + ${own}))`] : ["", 0];
    const mark = `printf '\\036%s%03d%d' ${token} $1 ${clean}`;
    this.#input.write(
      `${IGNORE_SIGNALS}; ${command}; set -- $? ${processes}; ${errors ? `${mark} >&4; ` : ""}${mark}\n`,
    );
    const marks = Promise.all([
      relayUntilMark(this.#output, `\x1e${token}`, "stdout", onOutput),
      errors && relayUntilMark(errors, `\x1e${token}`, "stderr", onOutput),
    ]);
    const relayed = Promise.race([marks.then(([exit]) => exit), this.#stopped.promise]);
    const outcome = relayed.then(async (marked) => marked ?? { code: await this.#ownCode, clean: false });
    this.#lastRun = outcome;
    return outcome;
  }

  write(text: string): void {
    this.#terminal?.write(text);
  }

  /** Tells the shell that no more commands come. Resolves when the last one, and all that it started, have ended. */
  async finish(): Promise<void> {
    this.#input.end().unref();
    await this.#lastRun;
    // What a background child prints from now on is dropped. Closing the pipe would kill it.
    for (const pipe of [this.#output, this.#errors]) pipe?.removeAllListeners("readable").resume().unref();
    this.#child.unref();
    await this.tree.gone;
  }

  async stop(): Promise<void> {
    await this.tree.end();
    this.#child.ref();
    await this.#ownCode;
    this.#stopped.resolve(undefined);
  }
}

/** Runs one command under a parent shell of its own. */
export async function startPosix(
  command: Launch,
  onOutput: OnOutput,
  binDir: string,
  confiner?: Confiner,
): Promise<RunningProcess> {
  const shell = await ParentShell.open(command, binDir, confiner);
  const exited = shell.run(command, onOutput).then(({ code }) => code);
  const gone = shell.finish();
  return { exited, gone, write: (text) => shell.write(text), stop: () => shell.stop().then(() => gone) };
}
