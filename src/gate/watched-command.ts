// How the gate has what a command changes recorded. `changes/` does the work.
import type { CommandChanges, Origin } from "../protocol/app/changes.ts";
import type { RunningProcess } from "../sandbox/launch/launcher.ts";

export interface WatchedCall {
  origin: Origin;
  command: string;
  /** The folders that grants let it write to. Undefined if it has no sandbox. */
  opened: readonly string[] | undefined;
  showProgress(text: string): void;
}

/** Each method resolves once what the command has changed so far is in the journal, and never rejects. */
export interface WatchedCommand {
  /** Nobody waits for it any more, so what changes from now on may be anybody's work. */
  runsOn(): Promise<void>;
  /** Its last process has ended. */
  ended(): Promise<void>;
  changes(): CommandChanges | undefined;
}

export interface ChangeWatcher {
  /** Resolves once the workspace's files are saved, as far as they can be. It rejects only if it is aborted. */
  watch(call: WatchedCall, signal: AbortSignal): Promise<WatchedCommand>;
  /** Counts a command that runs in the background as awaited, while `job` waits for it or types into it. */
  whileAwaited<Result>(command: string, origin: Origin, job: () => Promise<Result>): Promise<Result>;
}

/** Starts a command, which then counts as exited only once `showChanges` has had what it changed. */
export async function launchRecordingChanges(
  watched: WatchedCommand,
  launch: () => Promise<RunningProcess>,
  showChanges: (changes: CommandChanges) => void,
): Promise<RunningProcess> {
  const running = await launch().catch((error: unknown) => {
    void watched.ended();
    throw error;
  });
  const show = (): void => {
    const changes = watched.changes();
    if (changes) showChanges(changes);
  };
  void running.gone.then(() => watched.ended()).then(show);
  const exited = running.exited.then(async (code) => {
    await (running.lingers() ? watched.runsOn() : watched.ended());
    show();
    return code;
  });
  return { ...running, exited, write: (text) => running.write(text), stop: () => running.stop() };
}
