import { mkdirSync } from "node:fs";
import { CodeModeError, messageOf } from "../base/errors.ts";
import { Limiter } from "../base/limiter.ts";
import type { Log } from "../base/log.ts";
import { Mutex } from "../base/mutex.ts";
import { realPath } from "../os/paths.ts";
import type { Access } from "../protocol/app/access.ts";
import type { Backend } from "./backend.ts";
import type { KeepQuestion, Launch, Launcher, ProcessListener, RunningProcess } from "./launch/launcher.ts";
import type { Mode, Permissions } from "./layout.ts";
import { startLinuxBackend } from "./linux/linux-backend.ts";
import { macBackend } from "./macos/mac-backend.ts";
import { type Resolver, systemResolver } from "./network/dial.ts";
import { ignore } from "./network/sockets.ts";
import { recoverNames } from "./planted/name-watch.ts";
import { launchWatched, type WatchOptions } from "./planted/watched-launch.ts";
import { createScratch, removeScratch, type Scratch } from "./scratch.ts";

/** After this long without a command, a thread's helper process is stopped to free its memory. */
const IDLE_MS = 5 * 60_000;
const STARTS_AT_ONCE = 2;

export interface SandboxOptions {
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
  /** Tells the person and the model where something was set aside. */
  tell?: (text: string) => void;
}

/** The sandbox of one thread: its commands share a loopback and a temporary folder. */
export class ThreadSandbox {
  readonly #options: SandboxOptions;
  readonly #starts = new Limiter(STARTS_AT_ONCE);
  #scratch: Scratch | undefined;
  #backend: Backend | undefined;
  /** Starting and stopping the backend never overlap. */
  readonly #mutex = new Mutex();
  readonly #running = new Set<RunningProcess>();
  #commands = 0;
  #idle: NodeJS.Timeout | undefined;
  #warmedUp: Promise<unknown> | undefined;
  #closed = false;

  constructor(options: SandboxOptions) {
    this.#options = options;
  }

  /** Whether processes run that a new command would not see. On Linux, each command has a PID namespace of its own. */
  get hidesProcesses(): boolean {
    return process.platform === "linux" && this.#commands > 0;
  }

  /**
   * Starts the backend ahead of a likely first command, and resolves once that is under way. A failure is ignored here:
   * the command tries again, and reports it.
   */
  warmUp(): Promise<unknown> {
    if (!this.#warmedUp) this.#stopBackendWhenIdle();
    return (this.#warmedUp ??= this.#usableBackend().catch(ignore));
  }

  /** Folder and git grants apply in either mode. Hosts and ports are asked of the listener, for each connection. */
  launcher(mode: Mode, grants: readonly Access[], more?: Pick<Permissions, "hidden" | "named">): Launcher {
    return {
      launch: (command, listener, signal) =>
        this.#starts.run(
          () => this.#launch(command, { ...more, mode, grants, roots: this.#options.roots?.() }, listener, signal),
          signal,
        ),
    };
  }

  /** Sets aside what the commands of a killed process planted in this workspace, and then asks about it. */
  recover(keeps: (question: KeepQuestion) => Promise<boolean>): Promise<void> {
    const { boundaries, tell } = this.#watchOptions();
    const suspect = { home: boundaries.home, isAwaited: () => true, ask: keeps, tell, print: ignore, stop: ignore };
    return recoverNames(boundaries, suspect);
  }

  /** Ends every command, and removes the temporary folder. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([this.#stopBackend(), ...[...this.#running].map((running) => running.stop())]);
    if (this.#scratch) await removeScratch(this.#scratch);
  }

  async #launch(
    command: Launch,
    permissions: Permissions,
    listener: ProcessListener,
    signal: AbortSignal,
  ): Promise<RunningProcess> {
    this.#commands++;
    clearTimeout(this.#idle);
    const countDown = (): void => {
      this.#commands--;
      this.#stopBackendWhenIdle();
    };
    try {
      const backend = await this.#usableBackend();
      await backend.ready;
      signal.throwIfAborted();
      if (this.#closed) throw new Error("Its thread is closed.");
      const running = await launchWatched(
        (watching) => backend.launch({ ...command, cwd: realPath(command.cwd) }, permissions, watching),
        listener,
        this.#watchOptions(),
      );
      this.#running.add(running);
      void running.gone.then(() => this.#running.delete(running));
      void running.gone.then(countDown);
      return running;
    } catch (cause) {
      countDown();
      signal.throwIfAborted();
      const message = `The sandbox could not start, so the command did not run. ${messageOf(cause)}`;
      throw new CodeModeError("tool_failed", message, { cause });
    }
  }

  #watchOptions(): WatchOptions {
    const { workspace, home, tell = ignore } = this.#options;
    return { boundaries: { workspace: realPath(workspace), home: realPath(home) }, tell };
  }

  #usableBackend(): Promise<Backend> {
    return this.#mutex.run(async () => (this.#backend?.usable ? this.#backend : (this.#backend = await this.#start())));
  }

  async #start(): Promise<Backend> {
    if (this.#closed) throw new Error("Its thread is closed.");
    if (process.platform !== "linux" && process.platform !== "darwin")
      throw new Error("There is no sandbox for this operating system.");
    const { workspace, home, hidden, binDir, log, resolve = systemResolver } = this.#options;
    // If it were missing, making it later would look like the work of a command.
    mkdirSync(home, { recursive: true, mode: 0o700 });
    const boundaries = { workspace: realPath(workspace), home: realPath(home), hidden };
    const options = { boundaries, scratch: (this.#scratch ??= createScratch()), binDir, log, resolve };
    return process.platform === "linux" ? startLinuxBackend(options) : macBackend(options);
  }

  #stopBackendWhenIdle(): void {
    clearTimeout(this.#idle);
    if (this.#commands === 0) this.#idle = setTimeout(() => void this.#stopBackend(), IDLE_MS).unref();
  }

  #stopBackend(): Promise<unknown> {
    clearTimeout(this.#idle);
    return this.#mutex.run(() => {
      const backend = this.#backend;
      this.#backend = undefined;
      return backend?.close();
    });
  }
}
