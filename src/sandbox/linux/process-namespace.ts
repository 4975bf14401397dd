// The processes of one sandbox. Its commands share a PID namespace, so they can list and signal each other. Each has a
// user namespace of its own, which keeps it out of the others' memory and files, and tells us whose a process is.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { readlinkSync } from "node:fs";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import * as z from "zod";
import { attempt, ignore, parseJson } from "../../base/errors.ts";
import { entriesOf } from "../../os/files.ts";

const NAMESPACES = ["--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--as-pid-1"];
/** Commands take their mounts from this view, so it has to be whole. None of them can get at it. */
const VIEW = ["--dev-bind", "/", "/", "--proc", "/proc"];
/** PID 1 collects orphans while it waits for the inner shell, which sends our signals. A command could kill that one. */
const INIT = "trap '' HUP INT QUIT TERM; echo; exec >/dev/null 2>&1; until /bin/sh -s; do :; done";
const MAX_ROUNDS = 100;

const Info = z.object({ "child-pid": z.int() });

export class ProcessNamespace {
  /** `nsenter ...enter COMMAND` runs a command in it. */
  readonly enter: string[];
  /** Resolves when it has ended, and every process in it. */
  readonly ended: Promise<unknown>;
  readonly #holder: ChildProcess;
  readonly #init: number;
  /** Its own /proc, which lists its processes alone, by their ids inside. */
  readonly #proc: string;

  /** It ends with this process. `prefix` is a command that runs bubblewrap, or bubblewrap itself. */
  static async create([program = "", ...prefix]: readonly string[]): Promise<ProcessNamespace> {
    const flags = [...NAMESPACES, ...VIEW, "--cap-drop", "ALL", "--new-session", "--die-with-parent", "--info-fd", "3"];
    const holder = spawn(program, [...prefix, ...flags, "/bin/sh", "-c", INIT], {
      cwd: "/",
      env: {},
      stdio: ["pipe", "pipe", "pipe", "pipe"],
    });
    await once(holder, "spawn");
    const ended = new Promise((resolve) => holder.on("exit", resolve));
    const [stderr, info] = [text(holder.stderr), text(holder.stdio[3] as Readable)];
    const isUp = await new Promise((resolve) => holder.stdout.on("data", resolve).on("close", resolve));
    const init = isUp ? parseJson(Info, await info)?.["child-pid"] : undefined;
    if (init) return new ProcessNamespace(holder, init, ended);
    holder.stdin.destroy();
    throw new Error((await stderr).trim() || `${program} ended at once.`);
  }

  private constructor(holder: ChildProcess, init: number, ended: Promise<unknown>) {
    [this.#holder, this.#init, this.ended] = [holder, init, ended];
    this.#proc = `/proc/${init}/root/proc`;
    this.enter = ["-t", String(init), "-U", "-m", "-p", "-i", "-u", "--preserve-credentials"];
    holder.stdin?.on("error", ignore);
  }

  /** The file that stands for a process's user namespace. */
  userFile(pid: number): string {
    return `${this.#proc}/${pid}/ns/user`;
  }

  /** Names a process's user namespace, which it can never leave. Undefined once the process has ended. */
  userOf(pid: number): string | undefined {
    return attempt(() => readlinkSync(this.userFile(pid)));
  }

  /** The processes of a user namespace, oldest first. Undefined if processes come and go too fast to tell. */
  membersOf(user: string): number[] | undefined {
    const users = new Map<number, string | undefined>();
    // One that ended before we could look at it may have left a child, which the next round finds.
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const fresh = this.#pids().filter((pid) => !users.has(pid));
      for (const pid of fresh) users.set(pid, this.userOf(pid));
      if (fresh.every((pid) => users.get(pid))) return [...users.keys()].filter((pid) => users.get(pid) === user);
    }
    return undefined;
  }

  /** The user namespace of the process that holds a socket. */
  userWithSocket(inode: string): string | undefined {
    const holds = (pid: number): boolean =>
      entriesOf(`${this.#proc}/${pid}/fd`).some(
        (fd) => attempt(() => readlinkSync(`${this.#proc}/${pid}/fd/${fd}`)) === `socket:[${inode}]`,
      );
    const pid = this.#pids().findLast(holds);
    return pid === undefined ? undefined : this.userOf(pid);
  }

  /** In order, so that a parent is signalled before its child, whose end would let it go on to its next command. */
  signal(name: "TERM" | "KILL", pids: readonly number[]): void {
    if (pids.length > 0) this.#holder.stdin?.write(`kill -s ${name} ${pids.join(" ")}\n`);
  }

  /** Kills every process in it. */
  async end(): Promise<void> {
    const isRunning = this.#holder.exitCode === null && this.#holder.signalCode === null;
    if (isRunning) attempt(() => process.kill(this.#init, "SIGKILL"));
    await this.ended;
  }

  #pids(): number[] {
    return entriesOf(this.#proc)
      .map(Number)
      .filter(Boolean)
      .sort((a, b) => a - b);
  }
}
