import { requireWorkspace } from "../os/workspace-folder.ts";
import type { Proposal, Ruling } from "../policy/policy.ts";
import type { WorkspaceScope } from "../policy/workspace-scope.ts";
import type { Origin } from "../protocol/app/changes.ts";
import { commandEnvironment } from "../sandbox/environment.ts";
import type { Launch, Launcher, ProcessListener, RunningProcess } from "../sandbox/launch/launcher.ts";
import type { ActionOf, CommandEffects } from "../tools/planned-call.ts";
import type { Authorizer, CallObserver } from "./approvals/authorizer.ts";
import type { CallRecord } from "./call-record.ts";
import { deletionOrderOf } from "./deletion-order.ts";
import type { SandboxedCommand } from "./sandboxed-command.ts";
import type { Secrets } from "./secrets/secrets.ts";
import { type ChangeWatcher, launchRecordingChanges, type WatchedCommand } from "./watched-command.ts";

export interface LaunchParts {
  workspace: WorkspaceScope;
  secrets: Secrets;
  /** For a command that runs with no sandbox. */
  plainLauncher: Launcher;
  changes: ChangeWatcher;
}

/** A command that the gate has allowed. */
interface AllowedCommand {
  action: ActionOf<"command">;
  origin: Origin;
  proposal: Proposal;
  ruling: Ruling;
  /** Undefined if it may run with no sandbox. */
  sandboxed: SandboxedCommand | undefined;
  record: CallRecord;
  authorizer: Authorizer;
  observer: CallObserver;
  /** Called just before its process starts. */
  starting(): void;
}

/** Starts one allowed command: in its turn among deletions, with the workspace's files saved for undo. */
export class CommandLaunch {
  readonly #parts: LaunchParts;
  readonly #command: AllowedCommand;
  /** Its text, or its sandbox, shows that it changes no file. */
  readonly #onlyReads: boolean;
  #watched: WatchedCommand | undefined;
  /** Lets the commands go on that wait for this one. */
  #leave: (() => void) | undefined;

  constructor(parts: LaunchParts, command: AllowedCommand) {
    const { ruling, sandboxed, authorizer } = command;
    this.#parts = parts;
    this.#command = command;
    this.#onlyReads = !!ruling.readOnly || (!!sandboxed && authorizer.settings.sandbox === "read-only");
  }

  effects(waitEnded: AbortSignal | undefined, callerGone: AbortSignal): CommandEffects {
    const { action, sandboxed, record, authorizer, observer } = this.#command;
    const { secrets } = this.#parts;
    return {
      itemId: record.id,
      unconfined: !sandboxed,
      waitEnded,
      callerGone,
      launch: (command, output, signal) => this.#launch(command, output, signal),
      whenAsking: (listener) => authorizer.whenAsking(listener),
      stopping: () => record.stopping(),
      output(text, isAwaited) {
        secrets.prepareForOutput(action, text, (file) => sandboxed?.canRead(file) ?? true);
        record.output(text);
        if (isAwaited && record.item.type === "commandExecution") observer.printed(record.item);
      },
      exited: (code, stoppedBecause) => record.exited(code, stoppedBecause),
    };
  }

  /** Its call has returned or thrown. The process may run on. */
  async callEnded(): Promise<void> {
    const { sandboxed, record } = this.#command;
    this.#leave?.();
    if (sandboxed) sandboxed.isAwaited = false;
    if (record.item.type === "commandExecution" && record.item.exitCode === null) await this.#watched?.runsOn();
  }

  async #launch(given: Launch, output: ProcessListener["output"], signal: AbortSignal): Promise<RunningProcess> {
    const { workspace, plainLauncher, changes } = this.#parts;
    const { action, origin, sandboxed, record } = this.#command;
    const command = { ...given, env: commandEnvironment(given.env, workspace.binDir) };
    requireWorkspace(workspace.folder);
    const start = (): Promise<RunningProcess> => {
      this.#command.starting();
      return sandboxed
        ? sandboxed.launch(command, output, signal)
        : plainLauncher.launch(command, { output, reached: () => Promise.resolve({ allowed: true }) }, signal);
    };
    // Anything can be typed into a terminal.
    if (this.#onlyReads && !command.tty) return start();
    await this.#awaitTurn(signal);
    const showProgress = (text: string): void => record.showProgress(text);
    const watching = { origin, command: action.command, opened: sandboxed?.opened, showProgress };
    const watched = (this.#watched = await changes.watch(watching, signal));
    record.showProgress(undefined);
    return launchRecordingChanges(watched, start, (changed) => record.commandChanged(changed));
  }

  /**
   * A command may be allowed because undo covers what it deletes. That may no longer hold after a question, a queue or
   * another command, so it is judged again at the last moment.
   */
  async #awaitTurn(signal: AbortSignal): Promise<void> {
    const { proposal, ruling, sandboxed, authorizer, record } = this.#command;
    const deletes = ruling.verdict.covered;
    const moves = sandboxed?.moves ?? [];
    if (!deletes && moves.length === 0) return;
    const { turn, leave } = deletionOrderOf(this.#parts.workspace).enter({ deletes: deletes ?? [], moves }, signal);
    this.#leave = leave;
    record.paused();
    await turn;
    const why = deletes ? (await authorizer.authorize(proposal, signal)).verdict.why : undefined;
    record.running(why ?? record.item.allowedBecause ?? "", false);
  }
}
