import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { IPty } from "@lydell/node-pty";
import { loadPty, TERMINAL_SIZE } from "../../os/processes/terminal.ts";
import { endWindowsTree } from "../../os/windows.ts";
import type { Launch, RunningProcess, Stream } from "./launcher.ts";

/** How long output may trail the exit, when a background child keeps the pipes open. */
const DRAIN_MS = 250;

type OnOutput = (text: string, stream: Stream) => void;

/** Windows finds a process tree only through its living root, so processes that outlast the shell are not tracked. */
function running(
  shell: { pid?: number; kill(): void },
  exited: Promise<number>,
  write: RunningProcess["write"],
): RunningProcess {
  let ended = false;
  const gone = exited.then(() => void (ended = true));
  const stop = (): Promise<void> => {
    const kill = (): void => (ended ? undefined : shell.kill());
    // A terminal's shell has the id 0 until it has started.
    if (ended || !shell.pid) kill();
    else void endWindowsTree(shell.pid).then(kill);
    return gone;
  };
  return { exited, gone, lingers: () => false, write, stop };
}

/**
 * node-pty keeps a console and a thread until `kill`. The shell's id is cleared first, since `kill` would also end any
 * process that has reused it.
 */
function closeConsole(terminal: IPty & { _agent?: object }): void {
  Object.assign(terminal["_agent"] ?? {}, { _innerPid: 0 });
  terminal.kill();
}

/** The console closes with the owner, and ends what is attached to it. */
function onTerminal({ shell, args, cwd, env }: Launch, onOutput: OnOutput, binDir: string): RunningProcess {
  const terminal = loadPty(binDir).spawn(shell, args, { cwd, env, ...TERMINAL_SIZE });
  terminal.onData((text) => onOutput(text, "stdout"));
  const exited = new Promise<number>((resolve) => terminal.onExit(({ exitCode }) => resolve(exitCode ?? 1)));
  void exited.then(() => closeConsole(terminal));
  return running(terminal, exited, (text) => terminal.write(text));
}

/** Node puts the shell in a job object, which ends it with the owner, but not the programs that it starts. */
async function onPipes({ shell, args, cwd, env, stdin }: Launch, onOutput: OnOutput): Promise<RunningProcess> {
  const child = spawn(shell, args, { cwd, env, stdio: [stdin ? "pipe" : "ignore", "pipe", "pipe"], windowsHide: true });
  await once(child, "spawn");
  const pipes = [child.stdout, child.stderr] as Socket[];
  // The command need not read its input.
  child.stdin?.on("error", () => {}).end(stdin);
  for (const stream of ["stdout", "stderr"] as const)
    child[stream]?.setEncoding("utf8").on("data", (text: string) => onOutput(text, stream));
  const closed = new Promise((resolve) => child.on("close", resolve));
  const exited = new Promise((resolve) => child.on("exit", resolve).on("error", resolve)).then(async () => {
    await Promise.race([closed, sleep(DRAIN_MS)]);
    for (const pipe of pipes) pipe.removeAllListeners("data").resume().unref();
    return child.exitCode ?? 1;
  });
  return running(child, exited, () => {});
}

export async function startWindows(command: Launch, onOutput: OnOutput, binDir: string): Promise<RunningProcess> {
  return command.tty ? onTerminal(command, onOutput, binDir) : onPipes(command, onOutput);
}
