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
  args: string[];
  /** What it reads from `FIRST_INPUT` and the descriptors after that. */
  inputs: Uint8Array[];
  /** It makes a process namespace with our wrapper as its first process, and sets the folder and environment there. */
  ownNamespace: boolean;
}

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

/** Gives a function that passes text on up to the end mark, and returns the exit code that follows the mark. */
function untilMark(mark: string, onOutput: (text: string) => void): (text: string) => number | undefined {
  let held = "";
  return (chunk) => {
    const text = held + chunk;
    const at = text.indexOf(mark);
    const ended = at >= 0 && text.length >= at + mark.length + CODE_DIGITS;
    // The mark may be split between two chunks.
    const start = ended ? at : text.indexOf(mark.charAt(0), text.length - mark.length - CODE_DIGITS);
    held = start < 0 ? "" : text.slice(start);
    if (start !== 0) onOutput(start < 0 ? text : text.slice(0, start));
    return ended ? Number(held.slice(mark.length, mark.length + CODE_DIGITS)) : undefined;
  };
}

function spawnWrapper(command: Launch, terminal: Terminal | undefined, confinement?: Confinement): ChildProcess {
  const { program = "/bin/sh", inputs = [], ownNamespace = false } = confinement ?? {};
  const script = [GREET, SURVIVE, terminal ? ON_TERMINAL : ON_PIPES, ownNamespace ? LINGER : ""].join("\n");
  const name = terminal ? (ownNamespace ? "/dev/stdin" : terminal.path) : "code-mode";
  const args = [...(confinement ? [...confinement.args, "/bin/sh"] : []), "-c", script, name, command.shell];

  const stdio: ("pipe" | "ignore" | number)[] = terminal ? [terminal.device, terminal.device] : ["ignore", "pipe"];
  stdio.push("pipe", "pipe", ...inputs.map(() => "pipe" as const));
  for (const descriptor of terminalDescriptors) {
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
async function greet(child: ChildProcess, inputs: Uint8Array[]): Promise<string> {
  const [, , errors, control, ...readers] = child.stdio as unknown as [unknown, unknown, Socket, Socket, ...Socket[]];
  const token = randomUUID();
  inputs.forEach((input, index) =>
    readers[index]
      ?.on("error", () => {})
      .end(input)
      .unref(),
  );
  control.on("error", () => {}).write(`${token}\n`);
  const complaint = readText(errors);
  const started = await new Promise((resolve) =>
    control.on("data", () => resolve(true)).on("close", () => resolve(false)),
  );
  if (!started) throw new CodeModeError("tool_failed", `The command did not start. ${await complaint}`.trim());
  control.destroy();
  errors.unref();
  return `\x1e${token}`;
}

export async function startPosix(
  command: Launch,
  onOutput: (text: string) => void,
  binDir: string,
  confinement?: Confinement,
): Promise<RunningProcess> {
  const terminal = command.tty ? new Terminal(binDir) : undefined;
  const child = spawnWrapper(command, terminal, confinement);
  if (child.pid === undefined) throw (await once(child, "error"))[0];
  const tree = new ProcessTree(child.pid);
  tree.watch();
  // Node drains a pipe that nobody listens to when the child exits, so this listens from the start.
  const output = (terminal?.output ?? (child.stdout as Socket)).setEncoding("utf8").on("readable", hold);
  const drained = new Promise((resolve) => output.on("close", resolve));
  const wrapperCode = new Promise<number>((resolve) =>
    child.on("exit", (code, killedBy) => resolve(killedBy ? 128 + constants.signals[killedBy] : code || 1)),
  );
  void wrapperCode.then(() => (confinement?.ownNamespace ? tree.forget() : tree.leaderEnded()));
  const read = untilMark(await greet(child, confinement?.inputs ?? []), onOutput);

  const { promise: exited, resolve } = Promise.withResolvers<number>();
  const onData = (text: string): void => {
    const code = read(text);
    if (code !== undefined) finish(code);
  };
  const finish = (code: number): void => {
    // What a background child prints from now on is dropped. Closing the pipe would kill it.
    output.off("data", onData).resume().unref();
    child.unref();
    resolve(code);
  };
  output.on("data", onData).off("readable", hold);
  void drained.then(() => wrapperCode).then(finish);
  const stop = async (): Promise<void> => {
    child.ref();
    await tree.end();
    finish(await wrapperCode);
  };
  return { exited, gone: exited.then(() => tree.gone), write: (text) => terminal?.write(text), stop };
}

function hold(): void {}
