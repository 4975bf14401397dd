// On POSIX, a command runs under a small parent shell of ours, which reports its exit code and leads its session.
import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { openSync } from "node:fs";
import type { Socket } from "node:net";
import { constants } from "node:os";
import { CodeModeError, ignore } from "../../base/errors.ts";
import { SYSTEM_PATH } from "../../os/processes/process-tree.ts";
import { Terminal, terminalDescriptors } from "../../os/processes/terminal.ts";
import type { Launch, Stream } from "./launcher.ts";

/** bubblewrap or sandbox-exec: a program that confines the command line that follows its own arguments. */
export interface Confiner {
  program: string;
  /** Given the path of the command's terminal, if it has one. */
  args(terminal?: string): string[];
  /** What the program gets on descriptor `FIRST_INPUT` and those after it: bytes to read, or an open file of ours. */
  inputs: (Uint8Array | number)[];
  /** The program sets the command's folder and environment, and hides the path of its terminal. */
  setsUp: boolean;
}

/** If it returns a promise, no more output is read until that resolves. */
export type OnOutput = (text: string, stream: Stream) => void | Promise<void>;

export const FIRST_INPUT = 3;
const STARTED = /(\d+)\x1e/; // oxlint-disable-line no-control-regex -- the mark
const SIGNALS = "HUP INT QUIT TERM";
/** Keeps the shell alive through Ctrl+C and a script's own `kill 0`. */
const IGNORE_SIGNALS = `trap : ${SIGNALS}`;
const ANNOUNCE = "printf ' %d\\036' $$ >&2";
/** The inner shell, which reads commands from our pipe. We send none until the watchdog knows of the process tree. */
const READER = "/bin/sh -s 2>/dev/null";
/** Node's pipes are sockets, which cannot be opened as /dev/stderr, hence `cat`. */
const relay = (first: string): string => `{ trap '' ${SIGNALS}; ${first}; PATH=${SYSTEM_PATH}; exec cat; }`;
const ON_PIPES = `${READER} | ${relay(ANNOUNCE)}`;
/** The inner shell has the pipe for stderr as descriptor 4. */
const ON_SPLIT_PIPES = `{ ${IGNORE_SIGNALS}; ${READER} 4>&1 >&3 3>&- | ${relay("exec >&2 3>&-")}; } 3>&1 | ${relay(ANNOUNCE)}`;
/** A session leader gets its controlling terminal by opening it. */
const ON_TERMINAL = `exec 1<>"$0"; ${ANNOUNCE}; ${READER}`;
/** The exit code follows a mark. */
const DIGITS = 3;

let devNull: number | undefined;
const quote = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

/** A command that prints exactly `text`. It is built into the shell, so no limit on arguments applies. */
const printing = (text: string): string =>
  `printf %b ${quote(text.replaceAll("\\", "\\\\").replaceAll("\0", "\\0000"))}`;

/** Replaces the shell with a program. Values are exported where a shell can, since `ps` shows the arguments of `env`. */
function becoming(argv: readonly string[], variables: Readonly<Record<string, string>>): string {
  const { plain = [], odd = [] } = Object.groupBy(
    Object.entries(variables).map(([name, value]) => `${name}=${value}`),
    (pair) => (/^[A-Za-z_]\w*=/.test(pair) ? "plain" : "odd"),
  );
  const words = odd.length > 0 ? ["/usr/bin/env", "--", ...odd, ...argv] : argv;
  return `${plain.map((pair) => `export ${quote(pair)}; `).join("")}exec ${words.map(quote).join(" ")}`;
}

/** Relays output up to the mark, and returns the exit code that follows the mark, or undefined if it never comes. */
async function relayUntilMark(
  output: Socket,
  mark: string,
  stream: Stream,
  onOutput: OnOutput,
): Promise<number | undefined> {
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
      if (!ended) continue;
      const rest = held.slice(mark.length + DIGITS);
      if (rest) output.unshift(rest, "utf8");
      return Number(held.slice(mark.length, mark.length + DIGITS));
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
  const { program = "/bin/sh", inputs = [], setsUp = false } = confiner ?? {};
  const pipes = splitsStreams ? ON_SPLIT_PIPES : ON_PIPES;
  const script = [IGNORE_SIGNALS, terminal ? ON_TERMINAL : pipes].join("\n");
  const name = terminal ? (setsUp ? "/dev/stdout" : terminal.path) : "code-mode";
  const args = [...(confiner ? [...confiner.args(terminal?.path), "/bin/sh"] : []), "-c", script, name];

  const stdio: ("pipe" | "ignore" | number)[] = ["pipe", terminal?.device ?? "pipe", "pipe"];
  const given = stdio.push(...inputs.map((input) => (typeof input === "number" ? input : "pipe")));
  for (const descriptor of terminalDescriptors) {
    while (stdio.length < descriptor) stdio.push("ignore");
    if (descriptor >= given) stdio[descriptor] = devNull ??= openSync("/dev/null", "r");
  }
  try {
    const child = spawn(program, args, {
      ...(setsUp ? { cwd: "/", env: {} } : { cwd, env }),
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

/** Gives the id that the parent shell knows itself by. */
function untilStarted(errors: Socket): Promise<number> {
  return new Promise((resolve, reject) => {
    let stderr = "";
    const onData = (text: string): void => {
      stderr += text;
      const pid = STARTED.exec(stderr)?.[1];
      if (!pid) return;
      errors.off("data", onData).unref();
      resolve(Number(pid));
    };
    const onClose = (): void => reject(new CodeModeError("tool_failed", stderr.trim() || "The shell ended at once."));
    errors.setEncoding("utf8").on("data", onData).on("error", ignore).on("close", onClose);
  });
}

export class ParentShell {
  /** Inside its PID namespace. */
  readonly pid: number;
  /** The exit code of the shell itself, once it has ended. */
  readonly ended: Promise<number>;
  readonly #child: ChildProcess;
  readonly #terminal: Terminal | undefined;
  readonly #input: Socket;
  /** It has stderr only if that has a pipe of its own. */
  readonly #outputs = new Map<Stream, Socket>();
  #hasRun = false;
  /** Set for a command that takes input. It resolves once the shell has read its own line from the same pipe. */
  #isReading: Promise<unknown> | undefined;

  /** Uses the command's folder, environment, `tty` and `splitsStreams`. The confiner's files may be closed once the call returns. */
  static async open(command: Launch, binDir: string, confiner?: Confiner): Promise<ParentShell> {
    const terminal = command.tty ? new Terminal(binDir) : undefined;
    try {
      const child = spawnShell(command, terminal, confiner);
      if (child.pid === undefined) throw (await once(child, "error"))[0];
      const ended = new Promise<number>((resolve) => {
        child.on("exit", (code, killedBy) => resolve(killedBy ? 128 + constants.signals[killedBy] : code || 1));
      });
      const pid = await untilStarted(child.stderr as Socket);
      return new ParentShell(child, pid, ended, terminal, command.splitsStreams === true && !terminal);
    } catch (error) {
      terminal?.output.destroy();
      throw error;
    }
  }

  private constructor(
    child: ChildProcess,
    pid: number,
    ended: Promise<number>,
    terminal: Terminal | undefined,
    splitsStreams: boolean,
  ) {
    [this.#child, this.pid, this.ended, this.#terminal] = [child, pid, ended, terminal];
    this.#input = (child.stdin as Socket).on("error", ignore);
    this.#outputs.set("stdout", terminal?.output ?? (child.stdout as Socket));
    if (splitsStreams) this.#outputs.set("stderr", child.stderr as Socket);
    // Node empties a child's pipes when it exits, unless they have this listener.
    for (const output of this.#outputs.values()) output.setEncoding("utf8").on("readable", ignore);
  }

  /** Resolves once all of the parent shell's own processes run. */
  async ready(): Promise<void> {
    const { script, reached } = this.#mark();
    this.#input.write(`${IGNORE_SIGNALS}; ${script}\n`);
    if ((await reached(ignore)) === undefined) throw new CodeModeError("tool_failed", "The shell ended at once.");
  }

  /**
   * Runs one command at a time, and gives its exit code. A mark follows the command's last output, so a background child
   * that holds the pipe open does not delay the result.
   */
  async run({ shell, args, stdin, takesInput, variables = {} }: Launch, onOutput: OnOutput): Promise<number> {
    const redirection = this.#outputs.has("stderr") ? "2>&4 4>&-" : "2>&1";
    const started = `(${becoming([shell, ...args], variables)}) ${redirection}`;
    const input = this.#terminal ? "<&1" : takesInput ? "" : "</dev/null";
    const command = stdin ? `${printing(stdin)} | ${started}` : `${started} ${input}`;
    // A child of the last command may have printed after its mark.
    const [start, end] = [this.#hasRun || takesInput ? this.#mark() : undefined, this.#mark()];
    this.#hasRun = true;
    // The shell must not take what the command left unread for commands of its own.
    const last = takesInput ? "; exit" : "";
    this.#input.write(`${IGNORE_SIGNALS}; ${start?.script ?? ":"}; ${command}; ${end.script}${last}\n`);
    const isStarted = start?.reached(ignore);
    if (takesInput) this.#isReading = isStarted;
    await isStarted;
    return (await end.reached(onOutput)) ?? this.ended;
  }

  /** After the last command's exit: passes on what its children print, until none is left that could. */
  async relayRest(onOutput: OnOutput): Promise<void> {
    for (const output of this.#outputs.values()) output.unref();
    this.#child.unref();
    await this.#mark().reached(onOutput);
  }

  write(text: string): void {
    this.#terminal?.write(text);
    void this.#isReading?.then(() => this.#input.write(text));
  }

  /** Tells the shell that no more commands come. */
  finish(): void {
    this.#input.end().unref();
  }

  /** Stops reading from a shell that has been killed, whose pipes another process may still hold. */
  async abandon(): Promise<void> {
    for (const pipe of [this.#input, ...this.#outputs.values()]) pipe.destroy();
    this.#child.ref();
    await this.ended;
  }

  /** A script that prints a new mark and the last exit code to each output, and a way to read up to there. */
  #mark(): { script: string; reached: (onOutput: OnOutput) => Promise<number | undefined> } {
    const token = randomUUID();
    const print = `printf '\\036%s%03d' ${token} $1`;
    return {
      script: `set -- $?; ${this.#outputs.has("stderr") ? `${print} >&4; ` : ""}${print}`,
      reached: async (onOutput) => {
        const relays = [...this.#outputs].map(([stream, output]) =>
          relayUntilMark(output, `\x1e${token}`, stream, onOutput),
        );
        return (await Promise.all(relays))[0];
      },
    };
  }
}
