import { randomUUID } from "node:crypto";
import type { Socket } from "node:net";
import { basename, dirname } from "node:path";
import { attempt, CodeModeError, ignore, messageOf } from "../base/errors.ts";
import { Limiter } from "../base/limiter.ts";
import type { Log } from "../base/log.ts";
import { getOrInsert } from "../base/maps.ts";
import { listSome } from "../base/text.ts";
import { realPath } from "../os/paths.ts";
import type { Access } from "../protocol/app/access.ts";
import type { ThreadSettings } from "../protocol/app/thread-options.ts";
import type { Backend } from "./backend.ts";
import type { Launch, Launcher, ProcessListener, RunningProcess } from "./launch/launcher.ts";
import type { Mode, Permissions } from "./layout.ts";
import { startLinuxBackend } from "./linux/linux-backend.ts";
import { Machine } from "./machine.ts";
import { macBackend } from "./macos/mac-backend.ts";
import { type Endpoint, leadsToLoopback } from "./network/addresses.ts";
import { type Resolver, systemResolver } from "./network/dial.ts";
import { addAsker, type Asker } from "./planted/askers.ts";
import { recoverNames } from "./planted/name-watch.ts";
import { launchWatched, type WatchOptions } from "./planted/watched-launch.ts";
import {
  prepareScratch,
  removeScratch,
  type Scratch,
  scratchFolderOf,
  scratchIn,
  sweepScratch,
  trimScratch,
} from "./scratch.ts";
import { ThreadTmp } from "./thread-tmp.ts";

const STARTS_AT_ONCE = 2;

/**
 * Which of a thread's sandboxes a command runs in. A shared server or socket would lend one command another's rights,
 * so each mode has its own, and so have Guardian's inspections, which are read-only.
 */
export type SandboxKind = Mode | "inspection";

/** The mode of the sandbox that a thread's confined commands run in. */
export function sandboxModeOf({ plan, sandbox }: ThreadSettings): Mode {
  return plan || sandbox === "read-only" ? "read-only" : "workspace-write";
}

type Extras = Pick<Permissions, "hidden" | "named">;

const FOLDER_NAMES = { "workspace-write": "write", "read-only": "read", inspection: "inspect" };

export interface SandboxOptions {
  /** With it, what commands leave in /tmp is there when the thread is next opened. */
  threadId?: string;
  workspace: string;
  /** `CODE_MODE_HOME`. */
  home: string;
  /** More paths to hide from commands. */
  hidden?: readonly string[];
  /** Holds the helper's script and the terminal library. */
  binDir: string;
  log: Log;
  /** The workspace's other folders. */
  roots?: () => readonly string[];
  /** Turns a granted host's name into addresses. Default: the system's resolver. */
  resolve?: Resolver;
  /** Tells the person and the model what was moved or removed. */
  tell?: (text: string) => void;
}

/** The sandboxes of one thread. */
export class ThreadSandbox {
  readonly #options: SandboxOptions;
  readonly #folder: string;
  readonly #starts = new Limiter(STARTS_AT_ONCE);
  readonly #machines = new Map<SandboxKind, Machine>();
  readonly #running = new Set<RunningProcess>();
  /** Set once the thread has used its temporary folder. */
  #swept: Promise<void> | undefined;
  #stopAsking: (() => void) | undefined;
  #closed = false;

  constructor(options: SandboxOptions) {
    this.#options = options;
    this.#folder = scratchFolderOf(options.home, options.threadId ?? randomUUID());
  }

  /** Starts a sandbox ahead of a likely first command, and resolves once that is under way. */
  warmUp(kind: SandboxKind): Promise<unknown> {
    return this.#machine(kind).warmUp();
  }

  /** Starts a sandbox and gets it ready for a likely first command. It runs nothing. */
  async prepare(mode: Mode, command: Launch, grants: readonly Access[], more: Extras): Promise<void> {
    const machine = this.#machine(mode);
    try {
      const backend = await machine.acquire();
      await backend.ready;
      await backend.prepare?.({ ...command, cwd: realPath(command.cwd) }, this.#permissions(mode, grants, more));
    } finally {
      machine.release();
    }
  }

  /** Folder and git grants apply in either mode. Hosts and ports are asked of the listener, for each connection. */
  launcher(kind: SandboxKind, grants: readonly Access[], more?: Extras): Launcher {
    const mode = kind === "inspection" ? "read-only" : kind;
    const permissions = (): Permissions => this.#permissions(mode, grants, more);
    return {
      launch: (command, listener, signal) =>
        this.#starts.run(() => this.#launch(kind, command, permissions(), listener, signal), signal),
    };
  }

  /** The /tmp that commands see in this sandbox, on a system where that is not the real one. */
  tmp(kind: SandboxKind): ThreadTmp | undefined {
    const scratch = scratchIn(this.#folder, FOLDER_NAMES[kind]);
    return process.platform === "linux" ? new ThreadTmp(scratch.temp, () => this.#prepare(scratch)) : undefined;
  }

  /** The folder that is `$TMPDIR` in this sandbox, by its path outside. It is made if it is missing. */
  tempFolder(kind: SandboxKind): string {
    const scratch = scratchIn(this.#folder, FOLDER_NAMES[kind]);
    this.#prepare(scratch);
    return scratch.temp;
  }

  /** Connects to a server that a command runs in this sandbox, if one listens there. */
  async connect(kind: SandboxKind, endpoint: Endpoint): Promise<Socket | undefined> {
    return leadsToLoopback(endpoint.host) ? this.#machines.get(kind)?.busyBackend?.connect?.(endpoint) : undefined;
  }

  /**
   * Sets aside what the commands of a killed process planted in this workspace, and then asks about it. Until it
   * closes, `keeps` also asks for programs that have no thread.
   */
  recover(keeps: Asker): Promise<void> {
    const { boundaries, tell } = this.#watchOptions();
    this.#stopAsking = addAsker(boundaries.workspace, keeps);
    const suspect = { home: boundaries.home, isAwaited: () => true, ask: keeps, tell, print: ignore, stop: ignore };
    return recoverNames(boundaries, suspect);
  }

  /** Ends every command, and cuts the temporary folder down to its quota. */
  async close(): Promise<void> {
    this.#closed = true;
    this.#stopAsking?.();
    const stopping = [...this.#running].map((running) => running.stop());
    await Promise.all([...stopping, ...[...this.#machines.values()].map((machine) => machine.stop())]);
    if (!this.#swept) return;
    await this.#swept;
    if (this.#options.threadId === undefined) return removeScratch(this.#folder);
    const removed = (await trimScratch(this.#folder)).map((path) => JSON.stringify(basename(path)));
    if (removed.length > 0)
      this.#options.tell?.(
        `The thread's temporary folder was over its quota, so this was removed: ${listSome(removed)}.`,
      );
  }

  #permissions(mode: Mode, grants: readonly Access[], more: Extras | undefined): Permissions {
    return { ...more, mode, grants, roots: this.#options.roots?.() };
  }

  #machine(kind: SandboxKind): Machine {
    return getOrInsert(this.#machines, kind, () => new Machine(() => this.#start(kind)));
  }

  async #launch(
    kind: SandboxKind,
    command: Launch,
    permissions: Permissions,
    listener: ProcessListener,
    signal: AbortSignal,
  ): Promise<RunningProcess> {
    const machine = this.#machine(kind);
    try {
      const backend = await machine.acquire();
      await backend.ready;
      signal.throwIfAborted();
      if (this.#closed) throw new Error("Its thread is closed.");
      // It may have expired under a server that has run for days.
      attempt(() => this.#prepare(scratchIn(this.#folder, FOLDER_NAMES[kind])));
      const running = await launchWatched(
        (watching) => backend.launch({ ...command, cwd: realPath(command.cwd) }, permissions, watching),
        listener,
        this.#watchOptions(),
      );
      this.#running.add(running);
      void running.gone.then(() => {
        this.#running.delete(running);
        machine.release();
      });
      return running;
    } catch (cause) {
      machine.release();
      signal.throwIfAborted();
      const message = `The sandbox could not start, so the command did not run. ${messageOf(cause)}`;
      throw new CodeModeError("tool_failed", message, { cause });
    }
  }

  #watchOptions(): WatchOptions {
    const { workspace, home, tell = ignore } = this.#options;
    return { boundaries: { workspace: realPath(workspace), home: realPath(home) }, tell };
  }

  #prepare(scratch: Scratch): void {
    prepareScratch(scratch);
    this.#swept ??= sweepScratch(dirname(this.#folder));
  }

  async #start(kind: SandboxKind): Promise<Backend> {
    if (this.#closed) throw new Error("Its thread is closed.");
    if (process.platform !== "linux" && process.platform !== "darwin")
      throw new Error("There is no sandbox for this operating system.");
    const { workspace, home, hidden, binDir, log, resolve = systemResolver } = this.#options;
    const scratch = scratchIn(this.#folder, FOLDER_NAMES[kind]);
    this.#prepare(scratch);
    const boundaries = { workspace: realPath(workspace), home: realPath(home), hidden };
    const options = { boundaries, scratch, binDir, log, resolve };
    return process.platform === "linux" ? startLinuxBackend(options) : macBackend(options);
  }
}
