import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type { Socket } from "node:net";
import { constants } from "node:os";
import type { RunCommand } from "./command.ts";
import { ProcessTree } from "./process-tree.ts";

/**
 * Waits for a token, which is sent once the watchdog knows of the command. Prints it with the exit code after the
 * command's last output, so a background child that holds the pipe delays nothing. Node's pipes are sockets, which
 * cannot be opened as /dev/stderr, hence `cat`. The traps carry both sides through a script's own `kill 0`.
 */
const WRAPPER = `read -r token || exit
trap : HUP INT TERM
{ trap : HUP INT TERM; (exec "$@") </dev/null 2>&1; printf '\\036%s%03d' "$token" $?; } | { trap '' HUP INT TERM; command -p cat; }`;

const CODE_DIGITS = 3;

/** Gives a function that passes text on up to the end mark, and returns the exit code that follows the mark. */
function untilMark(mark: string, onOutput: (text: string) => void): (text: string) => number | undefined {
  let held = "";
  return (chunk) => {
    const text = held + chunk;
    const at = text.indexOf(mark);
    if (at >= 0 && text.length >= at + mark.length + CODE_DIGITS) {
      onOutput(text.slice(0, at));
      return Number(text.slice(at + mark.length, at + mark.length + CODE_DIGITS));
    }
    // The mark may be split between two chunks.
    const start = text.indexOf(mark.charAt(0), text.length - mark.length - CODE_DIGITS);
    held = start < 0 ? "" : text.slice(start);
    onOutput(start < 0 ? text : text.slice(0, start));
    return undefined;
  };
}

export const runPosix: RunCommand = async ({ shell, args, cwd, env }, onOutput, signal) => {
  const child = spawn("/bin/sh", ["-c", WRAPPER, "code-mode", shell, ...args], {
    cwd,
    env,
    detached: true,
    stdio: ["pipe", "pipe", "ignore"],
  });
  if (child.pid === undefined) throw (await once(child, "error"))[0];
  const tree = new ProcessTree(child.pid, signal);
  tree.watch();
  const token = randomUUID();
  child.stdin.on("error", () => {}).end(`${token}\n`);

  const { promise: exited, resolve } = Promise.withResolvers<number | undefined>();
  const read = untilMark(`\x1e${token}`, onOutput);
  const onData = (text: string): void => {
    const code = read(text);
    if (code === undefined) return;
    child.stdout.off("data", onData);
    resolve(code);
  };
  const onAbort = (): void => resolve(undefined);
  child.stdout.setEncoding("utf8").on("data", onData);
  child.on("close", (code, killedBy) => resolve(killedBy ? 128 + constants.signals[killedBy] : code || 1));
  signal.addEventListener("abort", onAbort);
  const code = await exited;
  signal.removeEventListener("abort", onAbort);

  // What a background child prints from now on is dropped. Closing the pipe would kill it.
  (child.stdout as Socket).off("data", onData).resume().unref();
  child.unref();
  if (code !== undefined) return code;
  await tree.end();
  throw signal.reason;
};
