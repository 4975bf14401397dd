// Runs one hook's process: confined, watched for undo, and bounded in time and in output.
import { Countdown } from "../../base/countdown.ts";
import { codeOf, invalid } from "../../base/errors.ts";
import { count, formatNumber } from "../../base/text.ts";
import { accessKey } from "../../policy/grants.ts";
import type { Policy, Proposal } from "../../policy/policy.ts";
import { readArgv, textOf } from "../../policy/script/script.ts";
import { refuse } from "../../policy/verdict.ts";
import { commandEnvironment } from "../../sandbox/environment.ts";
import type { RunningProcess, Stream } from "../../sandbox/launch/launcher.ts";
import type { ThreadSandbox } from "../../sandbox/sandbox.ts";
import { findScriptShell, shellCommand } from "../../tools/shell/shells.ts";
import type { CallOrigin } from "../../tools/tool.ts";
import { type Authorizer, throwIfRefused } from "../approvals/authorizer.ts";
import type { CallRecord } from "../call-record.ts";
import type { LaunchParts } from "../command-launch.ts";
import { type AccessAuthorizer, SandboxedCommand } from "../sandboxed-command.ts";
import { launchRecordingChanges } from "../watched-command.ts";
import { type AllowedHook, hasFullAccess } from "./consent.ts";
import { type Outcome, outcomeOf } from "./outcome.ts";
import { scriptGrants } from "./own-scripts.ts";

const MAX_INPUT_LENGTH = 16_000_000;
/** Of each stream. The rest is dropped. */
const MAX_OUTPUT_LENGTH = 1_000_000;

export interface ProcessParts extends LaunchParts {
  sandbox: ThreadSandbox;
  policy: Policy;
  /** The hosts and folders that the person has denied a hook. It may run 500 times, and must not ask each time. */
  denied: Set<string>;
}

/** The card that a hook's questions appear on, and that its changes belong to. */
export interface HookCard {
  origin: CallOrigin;
  record: CallRecord;
  authorizer: Authorizer;
}

export interface HookRun {
  outcome: Outcome;
  /** Some of the files that it changed. */
  changed: string[];
  isConfined: boolean;
}

/** Starts the processes of one thread's hooks. */
export class HookProcesses {
  readonly #parts: ProcessParts;

  constructor(parts: ProcessParts) {
    this.#parts = parts;
  }

  /** `afterwards` ends the processes that it leaves running. */
  async run(
    hook: AllowedHook,
    stdin: string,
    card: HookCard,
    afterwards: AbortSignal,
    signal: AbortSignal,
  ): Promise<HookRun> {
    const { workspace, secrets, changes, plainLauncher } = this.#parts;
    const { origin, record, authorizer } = card;
    if (stdin.length > MAX_INPUT_LENGTH)
      throw invalid(`Its input is over ${formatNumber(MAX_INPUT_LENGTH)} characters.`);
    const { argv, launch } = shellCommand(hook.script, {
      shell: hook.shell ?? findScriptShell(),
      cwd: hook.cwd,
      login: false,
      tty: false,
      stdin,
      splitsStreams: true,
      passed: authorizer.settings["commands.passEnvironment"],
    });
    const env = commandEnvironment({ ...launch.env, CLAUDE_PROJECT_DIR: hook.source.project }, workspace.binDir);
    const action = { kind: "command", command: hook.command, cwd: hook.cwd, unconfined: false } as const;
    const isConfined = !hook.isUnconfined && !hasFullAccess(hook, authorizer.settings);
    const sandboxed = isConfined ? await this.#confine(hook, argv, authorizer, signal) : undefined;
    await secrets.prepare(action);
    await secrets.prepareForOutside(sandboxed?.readable ?? [], (file) => workspace.files.isPrivate(file));

    const printed = { stdout: "", stderr: "" };
    let wasHindered = false;
    const output = (text: string, stream?: Stream): void => {
      wasHindered ||= !stream;
      // A notice of the sandbox goes on with advice that only a model's command can follow.
      const shown = stream ? text : text.replace(/(?<=\.) [A-Z].*/s, "\n");
      if (printed[stream ?? "stderr"].length < MAX_OUTPUT_LENGTH) printed[stream ?? "stderr"] += shown;
    };
    const start = (): Promise<RunningProcess> =>
      sandboxed?.launch({ ...launch, env }, output, signal) ??
      plainLauncher.launch({ ...launch, env }, { output, reached: () => Promise.resolve({ allowed: true }) }, signal);
    const watching = {
      origin: { itemId: record.id, turnId: origin.turnId, cellId: origin.cellId, isHook: true },
      command: `hook ${hook.fingerprint}`,
      opened: sandboxed?.opened,
      showProgress() {},
    };
    const watched = await changes.watch(watching, signal);
    const running = await launchRecordingChanges(watched, start, () => {});
    // Nothing waits for it, so what changes meanwhile may be anybody's work.
    if (hook.isAsync) void watched.runsOn();
    stopOnAbort(running, signal, running.exited);
    const code = await exitWithin(running, hook.timeoutSeconds, authorizer);
    stopOnAbort(running, afterwards, running.gone);
    if (sandboxed) sandboxed.isAwaited = false;
    signal.throwIfAborted();

    for (const stream of ["stdout", "stderr"] as const) {
      secrets.prepareForOutput(action, printed[stream], (file) => sandboxed?.canRead(file) ?? true);
      // The cut may have left half a secret, which the mask would not know later.
      if (printed[stream].length >= MAX_OUTPUT_LENGTH) printed[stream] = secrets.mask.split(printed[stream]).ready;
    }
    const outcome =
      code === undefined
        ? { failure: `timed out after ${count(hook.timeoutSeconds, "second")}.`, isUnanswered: true }
        : outcomeOf(hook, { code, wasHindered, ...printed });
    return { outcome, changed: watched.changes()?.files.map(({ path }) => path) ?? [], isConfined };
  }

  async #confine(
    hook: AllowedHook,
    argv: readonly string[],
    authorizer: Authorizer,
    signal: AbortSignal,
  ): Promise<SandboxedCommand> {
    const { workspace, policy } = this.#parts;
    const text = textOf(await readArgv(argv, workspace.binDir));
    const granted = [...policy.grantedAccess(), ...scriptGrants(hook, text, workspace)];
    const action = { kind: "command", command: hook.command, cwd: hook.cwd, unconfined: false, ...text } as const;
    const sandboxed = new SandboxedCommand(this.#parts, this.#askingOnce(authorizer), action, granted);
    // It may get by without what was denied. If it does not, its failure says why.
    await sandboxed.askBeforehand(signal).catch((error: unknown) => {
      if (codeOf(error) !== "denied") throw error;
    });
    return sandboxed;
  }

  #askingOnce(authorizer: Authorizer): AccessAuthorizer {
    const { denied } = this.#parts;
    const keyOf = ({ action }: Proposal): string => (action.kind === "access" ? accessKey(action.access) : "");
    const rule: Authorizer["rule"] = async (proposal) => {
      const ruling = await authorizer.rule(proposal);
      const wasDenied = ruling.verdict.kind === "ask" && denied.has(keyOf(proposal));
      return wasDenied ? { ...ruling, verdict: refuse("the user did not allow this.") } : ruling;
    };
    return {
      settings: authorizer.settings,
      isInspection: false,
      askPerson: (action, why, signal) => authorizer.askPerson(action, why, signal),
      rule,
      authorize: async (proposal, signal) => {
        throwIfRefused(await rule(proposal));
        return authorizer.authorize(proposal, signal).catch((error: unknown) => {
          if (codeOf(error) === "denied") denied.add(keyOf(proposal));
          throw error;
        });
      },
    };
  }
}

function stopOnAbort(running: RunningProcess, signal: AbortSignal, until: Promise<unknown>): void {
  const stop = (): void => void running.stop();
  if (signal.aborted) return stop();
  signal.addEventListener("abort", stop);
  void until.then(() => signal.removeEventListener("abort", stop));
}

/** Its exit code, or undefined if it had to be stopped. The time that the person takes to answer does not count. */
async function exitWithin(
  running: RunningProcess,
  seconds: number,
  authorizer: Authorizer,
): Promise<number | undefined> {
  let hasTimedOut = false;
  const countdown = new Countdown(seconds * 1000, () => {
    hasTimedOut = true;
    void running.stop();
  });
  const stopListening = authorizer.whenAsking((isAsking) => (isAsking ? countdown.pause() : countdown.run()));
  const code = await running.exited;
  stopListening();
  countdown.pause();
  return hasTimedOut ? undefined : code;
}
