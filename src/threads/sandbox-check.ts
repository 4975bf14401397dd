import { randomUUID } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import type { AppScope } from "../agent/app-scope.ts";
import type { ThreadScope } from "../journal/thread-scope.ts";
import { IS_WINDOWS } from "../os/windows.ts";
import { CommandView } from "../policy/command-view.ts";
import { loadParser } from "../policy/script/syntax.ts";
import type { WorkspaceScope } from "../policy/workspace-scope.ts";
import type { ItemId } from "../protocol/ids.ts";
import type { Unavailable } from "../sandbox/diagnosis.ts";
import { commandEnvironment } from "../sandbox/environment.ts";
import { sandboxModeOf, type ThreadSandbox } from "../sandbox/sandbox.ts";
import type { ThreadTmp } from "../sandbox/thread-tmp.ts";
import { findShell, shellCommand } from "../tools/shell/shells.ts";

const SANDBOX_FOUND = "There was no sandbox at this point. It works now.";

/** Finds out whether a thread's commands can be sandboxed, and starts its sandbox early. */
export class SandboxCheck {
  readonly #app: AppScope;
  readonly #workspace: WorkspaceScope;
  readonly #thread: ThreadScope;
  readonly #sandbox: ThreadSandbox;
  readonly #closing: AbortSignal;
  #hasWarned = false;

  constructor(
    app: AppScope,
    workspace: WorkspaceScope,
    thread: ThreadScope,
    sandbox: ThreadSandbox,
    closing: AbortSignal,
  ) {
    this.#app = app;
    this.#workspace = workspace;
    this.#thread = thread;
    this.#sandbox = sandbox;
    this.#closing = closing;
  }

  /** The first time that the answer is no, the person is told why. */
  async isAvailable(): Promise<boolean> {
    // The sandbox takes longer to start than the machine takes to check, so it goes first.
    await this.#sandbox.warmUp(sandboxModeOf(this.#thread.settings()));
    const status = await this.#app.sandboxStatus.current();
    if (!status.available && !this.#hasWarned) this.#warn(status);
    return status.available;
  }

  /** As `isAvailable`, but it starts nothing and warns nobody. */
  async canRun(): Promise<boolean> {
    // `expectCommand` must ask first, since that is how it knows an owner's first turn.
    await setImmediate();
    return (await this.#app.sandboxStatus.current()).available;
  }

  /** An owner's first command takes ten times as long as the rest, unless it is prepared for while the model thinks. */
  async expectCommand(): Promise<void> {
    const { sandboxStatus, binDir } = this.#app;
    await setImmediate();
    const mayUseSandbox = this.#workspace.isTrusted() && this.#thread.settings().sandbox !== "danger-full-access";
    if (sandboxStatus.wasAsked || !mayUseSandbox) return;
    const { available } = await sandboxStatus.current();
    // If either fails, the command tries again, and says why.
    await Promise.allSettled([available && this.#prepareSandbox(), setImmediate().then(() => loadParser(binDir))]);
  }

  /** The /tmp that the thread's commands have now, unless that is the real one. */
  readonly tmp = (): ThreadTmp | undefined => {
    const settings = this.#thread.settings();
    const isOff = settings.sandbox === "danger-full-access" && !settings.plan;
    return isOff || this.#app.sandboxStatus.isMissing ? undefined : this.#sandbox.tmp(sandboxModeOf(settings));
  };

  /** Once a sandbox is found, the warning gives way to that news. */
  #warn({ why, fix }: Unavailable): void {
    this.#hasWarned = true;
    const { recorder } = this.#thread;
    const id = randomUUID() as ItemId;
    const turnId = recorder.currentTurn;
    const text = IS_WINDOWS
      ? `${why} Here a command has all of your rights, so it asks first, unless a rule allows it or it only reads.`
      : `No sandbox can run here, so commands ask first, unless a rule allows them or they only read. ${why}`;
    recorder.notice("warning", text, turnId, { id, ...(fix && { remedy: "setUpSandbox" }) });
    const replace = (): void => recorder.notice("info", SANDBOX_FOUND, turnId, { id });
    this.#app.sandboxStatus.whenFound(replace, this.#closing);
  }

  /** For a command in the workspace's folder, with no terminal and no grant. */
  async #prepareSandbox(): Promise<void> {
    const settings = this.#thread.settings();
    const { launch } = shellCommand("", {
      shell: findShell(undefined),
      cwd: this.#workspace.folder,
      login: false,
      tty: false,
      stdin: undefined,
      splitsStreams: false,
      passed: settings["commands.passEnvironment"],
    });
    const env = commandEnvironment(launch.env, this.#app.binDir);
    const view = new CommandView(this.#workspace, [], env);
    const hidden = await view.findPrivate();
    await this.#sandbox.prepare(sandboxModeOf(settings), { ...launch, env }, view.grants, { hidden, named: [] });
  }
}
