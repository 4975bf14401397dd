import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { openSync } from "node:fs";
import type { Socket } from "node:net";
import { constants } from "node:os";
import { text as readText } from "node:stream/consumers";
import { CodeModeError } from "../../protocol/errors.ts";
import type { Launch, RunningProcess } from "./launcher.ts";
import { ProcessTree } from "./process-tree.ts";
import { Terminal, terminalDescriptors } from "./terminal.ts";

/** A program that confines the command line that follows its own. */
export interface Confinement {
  program: string;
  /** Given the path of the command's terminal, if it has one. */
  args(terminal?: string): string[];
  /** What it finds at `FIRST_INPUT` and the descriptors after that: bytes to read, or an open file of ours. */
  inputs: (Uint8Array | number)[];
  /** The command waits for this, while its confinement is set up. */
  ready?: Promise<void>;
  /** It makes a process namespace with our wrapper as its first process, and sets the folder and environment there. */
  ownNamespace: boolean;
}

export interface PosixProcess extends RunningProcess {
  /** The process from which the whole tree descends. */
  leader: number;
}

/** No more is read until a promise that it returns has resolved. */
type OnOutput = (text: string) => void | Promise<void>;

const CONTROL = 3;
export const FIRST_INPUT = CONTROL + 1;
const CODE_DIGITS = 3;

/** Waits for a token, which is sent once the watchdog knows of the command, and answers that it has started. */
const GREET = `read -r token <&${CONTROL} || exit; echo >&${CONTROL}; exec ${CONTROL}<&- 2>/dev/null`;
/** Carries the wrapper through Ctrl+C and a script's own `kill 0`. */
const SURVIVE = "trap : HUP INT QUIT TERM";
/** Follows the command's last output, so a background child that holds the pipe delays nothing. */
const MARK = `printf '\\036%s%0${CODE_DIGITS}d' "$token" $?`;
/** Node's pipes are sockets, which cannot be opened as /dev/stderr, hence `cat`. */
const ON_PIPES = `{ ${SURVIVE}; (exec "$@") </dev/null 2>&1; ${MARK}; } | { trap '' HUP INT QUIT TERM; command -p cat; }`;
/** A session's leader makes a terminal its own by opening it. */
const ON_TERMINAL = `exec <>"$0" >&0; (exec "$@") 2>&1; ${MARK}`;
/** A namespace ends with its first process, so that waits for all the others. */
const LINGER = "while kill -s 0 -- -1; do command -p sleep 0.2; done";

let nothing: number | undefined;

const ignore = (): void => {};

/** Passes text on up to the end mark, and gives the exit code that follows it, or nothing if the mark never comes. */
async function relayUntilMark(output: Socket, mark: string, onOutput: OnOutput): Promise<number | undefined> {
  let held = "";
  try {
    for await (const chunk of output.iterator({ destroyOnReturn: false })) {
      const text = held + (chunk as string);
      const at = text.indexOf(mark);
      const ended = at >= 0 && text.length >= at + mark.length + CODE_DIGITS;
      // The mark may be split between two chunks.
      const start = ended ? at : text.indexOf(mark.charAt(0), text.length - mark.length - CODE_DIGITS);
      held = start < 0 ? "" : text.slice(start);
      if (start !== 0) await onOutput(start < 0 ? text : text.slice(0, start));
      if (ended) return Number(held.slice(mark.length, mark.length + CODE_DIGITS));
    }
  } catch {
    // The output was cut off, so the wrapper's own exit code has to do.
  }
  return undefined;
}

function spawnWrapper(command: Launch, terminal: Terminal | undefined, confinement?: Confinement): ChildProcess {
  const { program = "/bin/sh", inputs = [], ownNamespace = false } = confinement ?? {};
  const script = [GREET, SURVIVE, terminal ? ON_TERMINAL : ON_PIPES, ownNamespace ? LINGER : ""].join("\n");
  const name = terminal ? (ownNamespace ? "/dev/stdin" : terminal.path) : "code-mode";
  const args = [
    ...(confinement ? [...confinement.args(terminal?.path), "/bin/sh"] : []),
    "-c",
    script,
    name,
    command.shell,
  ];

  const stdio: ("pipe" | "ignore" | number)[] = terminal ? [terminal.device, terminal.device] : ["ignore", "pipe"];
  stdio.push("pipe", "pipe", ...inputs.map((input) => (typeof input === "number" ? input : "pipe")));
  const given = stdio.length;
  for (const descriptor of terminalDescriptors) {
    if (descriptor < given) continue;
    while (stdio.length < descriptor) stdio.push("ignore");
    stdio[descriptor] = nothing ??= openSync("/dev/null", "r");
  }
  const place = ownNamespace ? { cwd: "/", env: {} } : { cwd: command.cwd, env: command.env };
  try {
    return spawn(program, [...args, ...command.args], { ...place, detached: true, stdio });
  } finally {
    terminal?.handedOver();
  }
}

/** Lets the wrapper go on, and gives the mark that it will print. */
async function greet(child: ChildProcess, confinement?: Confinement): Promise<string> {
  const [, , errors, control, ...readers] = child.stdio as unknown as [unknown, unknown, Socket, Socket, ...Socket[]];
  for (const [index, input] of confinement?.inputs.entries() ?? []) {
    if (typeof input !== "number") readers[index]?.on("error", ignore).end(input).unref();
  }
  const complaint = readText(errors);
  const answered = new Promise((resolve) => control.on("data", () => resolve(true)).on("close", () => resolve(false)));
  const token = randomUUID();
  control.on("error", ignore);
  await confinement?.ready;
  control.write(`${token}\n`);
  if (!(await answered)) throw new CodeModeError("tool_failed", `The command did not start. ${await complaint}`.trim());
  control.destroy();
  errors.unref();
  return `\x1e${token}`;
}

export async function startPosix(
  command: Launch,
  onOutput: OnOutput,
  binDir: string,
  confinement?: Confinement,
): Promise<PosixProcess> {
  const terminal = command.tty ? new Terminal(binDir) : undefined;
  const child = spawnWrapper(command, terminal, confinement);
  if (child.pid === undefined) throw (await once(child, "error"))[0];
  const tree = new ProcessTree(child.pid);
  tree.watch();
  // Node empties a child's pipes when it exits, unless they have this listener.
  const output = (terminal?.output ?? (child.stdout as Socket)).setEncoding("utf8").on("readable", ignore);
  const wrapperCode = new Promise<number>((resolve) =>
    child.on("exit", (code, killedBy) => resolve(killedBy ? 128 + constants.signals[killedBy] : code || 1)),
  );
  void wrapperCode.then(() => (confinement?.ownNamespace ? tree.forget() : tree.leaderEnded()));
  const mark = await greet(child, confinement);

  const stopped = Promise.withResolvers<undefined>();
  const exited = Promise.race([relayUntilMark(output, mark, onOutput), stopped.promise]).then(
    (code) => code ?? wrapperCode,
  );
  void exited.then(() => {
    // What a background child prints from now on is dropped. Closing the pipe would kill it.
    output.removeAllListeners("readable").resume().unref();
    child.unref();
  });
  const gone = exited.then(() => tree.gone);
  const stop = async (): Promise<void> => {
    const ended = tree.end();
    child.ref();
    await Promise.all([ended, wrapperCode]);
    stopped.resolve(undefined);
    await gone;
  };
  return { leader: tree.leader, exited, gone, write: (text) => terminal?.write(text), stop };
}
