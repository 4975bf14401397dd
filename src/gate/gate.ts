import { codeOf, type Failure, failureOf } from "../base/errors.ts";
import { isFolder, requireWorkspace, workspaceGone } from "../os/workspace-folder.ts";
import type { Policy, Proposal, Ruling } from "../policy/policy.ts";
import type { FileChange, Origin } from "../protocol/app/changes.ts";
import type { EventSink } from "../protocol/app/events.ts";
import { changesSomething, isQueuedAgent } from "../protocol/app/items.ts";
import type { ThreadSettings } from "../protocol/app/thread-options.ts";
import type { CellId, ItemId } from "../protocol/ids.ts";
import type { ThreadSandbox } from "../sandbox/sandbox.ts";
import type { ThreadTmp } from "../sandbox/thread-tmp.ts";
import type { Buffers } from "../tools/edits/buffers.ts";
import type { EditJournal } from "../tools/edits/commit.ts";
import { draftName } from "../tools/edits/save.ts";
import type { SeenFiles } from "../tools/edits/seen.ts";
import type {
  AgentEffects,
  FetchEffects,
  PlannedCall,
  PlannedCommand,
  ReadThenWriteEffects,
} from "../tools/planned-call.ts";
import type { CallOrigin, Tool } from "../tools/tool.ts";
import type { Asker } from "./approvals/approvals.ts";
import { Authorizer, type CallObserver } from "./approvals/authorizer.ts";
import { parseArguments } from "./arguments.ts";
import { CallRecord } from "./call-record.ts";
import { CommandLaunch, type LaunchParts } from "./command-launch.ts";
import { EditMasking } from "./edit-masking.ts";
import type { CallHooks, GateSteps, HookDemands } from "./hooks/call-hooks.ts";
import type { Fields, HookedCall } from "./hooks/view.ts";
import { type Interceptor, type InterceptedCall, runBefore } from "./interceptors.ts";
import { runOutsideCall } from "./outside-call.ts";
import { SandboxedCommand } from "./sandboxed-command.ts";
import { runQuestion } from "./user-questions.ts";
import { getThroughGate } from "./web-request.ts";

export interface GatedCall {
  tool: Tool;
  /** Absent for a call with no argument. */
  inputJson: string | undefined;
  origin: CallOrigin;
  observer: CallObserver;
  /** Guardian's own look at the workspace: read-only, with no grants, no interceptors, no hooks and never a question. */
  isInspection?: boolean;
  /** For a direct call: aborts once the model has stopped waiting for it. */
  waitEnded?: AbortSignal;
  /** If given, a call that has begun to change something outlasts its signal, and is stopped only by this one. */
  stop?: AbortSignal;
  /** The call is allowed, and begins to run. */
  onRun?: (record: CallRecord) => void;
}

/** A refusal or a failure is a value: the caller passes it on to the model or the cell. */
export type GateResult = { record: CallRecord } & ({ output: unknown } | { error: Failure });

interface GateParts extends LaunchParts {
  settings(): ThreadSettings;
  events: EventSink;
  buffers: Buffers | undefined;
  seen: SeenFiles;
  sourceOf(cellId: CellId): string | undefined;
  policy: Policy;
  approvals: Asker;
  sandbox: ThreadSandbox;
  /** The /tmp that the thread's commands have now, unless that is the real one. */
  tmp?: () => ThreadTmp | undefined;
  editJournal(id: ItemId, origin: CallOrigin): EditJournal;
  interceptors: readonly Interceptor[];
  hooks?: CallHooks;
}

/** A call on its way through the gate. */
interface CallInProgress {
  call: GatedCall;
  /** A hook may replace it. */
  plan: PlannedCall;
  record: CallRecord;
  authorizer: Authorizer;
  signal: AbortSignal;
  /** Set once it has begun to change something: the signal that stops it from then on. */
  stop?: AbortSignal;
}

/** A command as policy was asked about it, the ruling, and its sandbox if it has one. */
interface Judged {
  proposal: Proposal;
  ruling: Ruling;
  sandboxed: SandboxedCommand | undefined;
}

const NOT_RUN: Failure = { code: "cancelled", message: "Not run: it was stopped before it started." };
const STOPPED: Failure = { code: "cancelled", message: "Stopped while it ran. It may have had part of its effect." };

/** The one path of every tool call: validate, hooks, policy, approval, sandbox, run, record. */
export class Gate {
  readonly #parts: GateParts;
  readonly #edits: EditMasking;

  constructor(parts: GateParts) {
    this.#parts = parts;
    this.#edits = new EditMasking(parts.secrets, parts.workspace.files);
  }

  async call(call: GatedCall, signal: AbortSignal): Promise<GateResult> {
    const { events, policy, approvals, secrets } = this.#parts;
    const { tool, origin } = call;
    const fail = (record: CallRecord, error: Failure): GateResult => {
      record.failed(error);
      return { record, error };
    };

    let planned: HookedCall;
    try {
      planned = await approvals.whileJudging(() => this.#plan(call, signal));
    } catch (error) {
      return fail(new CallRecord(events, secrets.mask, origin, tool.name), this.#failureOf(error, "tool_failed"));
    }

    const record = new CallRecord(events, secrets.mask, origin, tool.name, planned.plan);
    const authorizer = new Authorizer(policy, approvals, call, record, () => this.#settingsFor(call));
    const inProgress: CallInProgress = { call, plan: planned.plan, record, authorizer, signal };
    try {
      const output = await this.#runWithHooks(planned, inProgress);
      const message = tool.errorIn?.(output);
      if (message === undefined) record.succeeded();
      else record.failed({ code: "tool_failed", message });
      return { record, output };
    } catch (error) {
      const { plan } = inProgress;
      if ((inProgress.stop ?? signal).aborted) {
        const wasQueued = (plan.kind === "command" && !inProgress.stop) || isQueuedAgent(record.item);
        if (wasQueued) record.paused();
        return fail(record, record.hasRun && !wasQueued ? STOPPED : NOT_RUN);
      }
      const failure = this.#failureOf(error, record.hasRun ? "tool_failed" : "internal");
      return fail(record, this.#edits.maskFailure(plan.action, failure));
    }
  }

  #settingsFor({ isInspection }: GatedCall): ThreadSettings {
    const settings = this.#parts.settings();
    if (isInspection) return { ...settings, sandbox: "read-only", "approvals.policy": "never" };
    return settings.plan ? { ...settings, sandbox: "read-only" } : settings;
  }

  async #plan(call: GatedCall, signal: AbortSignal): Promise<HookedCall> {
    const { workspace, buffers } = this.#parts;
    const { tool, inputJson, origin } = call;
    const settings = this.#settingsFor(call);
    const tmp = this.#parts.tmp?.();
    const input = parseArguments(tool.name, tool.input, inputJson, tool.outside?.inputSchema);
    const plan = await tool.plan(input, {
      origin,
      cwd: workspace.folder,
      roots: workspace.otherRoots(),
      tmp,
      settings,
      buffers,
      seen: call.isInspection ? undefined : this.#parts.seen,
      source: origin.cellId === null ? inputJson : this.#parts.sourceOf(origin.cellId),
      mayReveal: (path, within) => !!tmp?.nameOf(path) || workspace.files.mayReveal(path, within, settings),
      signal,
    });
    if (plan.kind === "write" || plan.kind === "command") requireWorkspace(workspace.folder);
    await this.#prepareMask(plan, call);
    return { tool: tool.name, input: input as Fields, plan };
  }

  /** If a path is missing because the whole workspace is, that is the cause to name. */
  #failureOf(error: unknown, fallback: Failure["code"]): Failure {
    const { folder } = this.#parts.workspace;
    return failureOf(codeOf(error) === "not_found" && !isFolder(folder) ? workspaceGone(folder) : error, fallback);
  }

  /** Learns the secrets that the call could bring to light, before anything of it is recorded. */
  async #prepareMask(plan: PlannedCall, { inputJson = "" }: GatedCall): Promise<void> {
    const { secrets } = this.#parts;
    await secrets.prepare(plan.action);
    if (plan.kind === "tool") secrets.learnValues(plan.secrets ?? {});
    if (plan.kind === "write") this.#edits.refusePlaceholders(inputJson);
  }

  #runWithHooks<Output>(planned: HookedCall<Output>, inProgress: CallInProgress): Promise<Output> {
    const { call, record, authorizer, signal } = inProgress;
    const { hooks } = this.#parts;
    if (call.isInspection || !hooks?.mayApply(call.origin, planned))
      return this.#authorizeAndRun(planned.plan, inProgress, {});
    const steps: GateSteps<Output> = {
      origin: call.origin,
      record,
      authorizer,
      stop: call.stop ?? signal,
      replan: async (input) => {
        const rewritten = await this.#plan({ ...call, inputJson: JSON.stringify(input) }, signal);
        record.replanned(rewritten.tool, (inProgress.plan = rewritten.plan));
        return rewritten as HookedCall<Output>;
      },
      proceed: (plan, demands) => this.#authorizeAndRun(plan, inProgress, demands),
      isError: (output) => call.tool.errorIn?.(output) !== undefined,
    };
    return hooks.run(planned, steps, signal);
  }

  async #authorizeAndRun<Output>(
    plan: PlannedCall<Output>,
    inProgress: CallInProgress,
    { question, awaitTurn }: HookDemands,
  ): Promise<Output> {
    const { policy, events, buffers, secrets, workspace } = this.#parts;
    const { call, record, authorizer, signal } = inProgress;
    const interceptors = call.isInspection ? [] : this.#parts.interceptors;
    const intercepted: InterceptedCall = {
      origin: call.origin,
      action: plan.action,
      isAllowed: true,
      ask: (action, why, signal) => authorizer.askPerson(action, why, signal),
      whileAsking: (job) => authorizer.whileAsking(job),
    };

    const proposal = proposalOf(plan);
    const ruling =
      proposal &&
      (await authorizer.authorize({ ...proposal, question }, signal, {
        before: () => runBefore(interceptors, { ...intercepted, isAllowed: false }, signal),
        diffs: () => this.#edits.preview(plan, authorizer.settings),
      }));
    if (awaitTurn) await awaitTurn();
    let hasWaited = (await runBefore(interceptors, intercepted, signal)) || !!awaitTurn;

    let sandboxed: SandboxedCommand | undefined;
    if (ruling?.action.kind === "command" && !ruling.action.unconfined) {
      const granted = call.isInspection ? [] : policy.grantedAccess();
      sandboxed = new SandboxedCommand(this.#parts, authorizer, { ...ruling.action, ...ruling.text }, granted);
      hasWaited = (await sandboxed.askBeforehand(signal)) || hasWaited;
    }
    const readable = sandboxed?.readable ?? (plan.action?.kind === "read" ? [plan.action.path] : []);
    await secrets.prepareForOutside(readable, (file) => workspace.files.isPrivate(file));
    if (proposal && hasWaited) await authorizer.throwIfNowRefused(proposal);
    signal.throwIfAborted();

    record.running(ruling?.verdict.why ?? "It touches no file or program.", plan.kind === "command" && !sandboxed);
    // After a crash, an effect with no record would look like one that never happened.
    if (plan.action && plan.action.kind !== "read") events.save();
    this.#edits.learnUnsaved(plan.action, buffers);
    call.onRun?.(record);
    try {
      if (plan.kind !== "command") return await this.#run(plan, inProgress);
      return await this.#runCommand(plan, { proposal, ruling, sandboxed } as Judged, inProgress);
    } finally {
      for (const interceptor of interceptors) interceptor.after?.(intercepted);
    }
  }

  async #runCommand<Output>(plan: PlannedCommand<Output>, judged: Judged, inProgress: CallInProgress): Promise<Output> {
    const { call, record, authorizer, signal } = inProgress;
    const { observer, waitEnded, stop = signal } = call;
    const launch = new CommandLaunch(this.#parts, {
      action: plan.action,
      origin: originOf(inProgress),
      ruling: judged.ruling,
      proposal: judged.proposal,
      sandboxed: judged.sandboxed,
      record,
      authorizer,
      observer,
      starting: () => void (inProgress.stop = stop),
    });
    try {
      return await plan.run(launch.effects(waitEnded, signal), stop);
    } finally {
      await launch.callEnded();
    }
  }

  /** Runs an allowed plan with the effects of its kind, and no others. */
  #run<Output>(plan: Exclude<PlannedCall<Output>, { kind: "command" }>, inProgress: CallInProgress): Promise<Output> {
    const { call, record, authorizer, signal } = inProgress;
    const { origin, waitEnded, stop = signal } = call;
    const outlasting = (): AbortSignal => (changesSomething(record.item) ? (inProgress.stop = stop) : signal);
    switch (plan.kind) {
      case "internal":
      case "read":
        return plan.run(signal);
      case "write": {
        const changed = (changes: FileChange[]): void => record.changed(this.#edits.prepareChanges(changes));
        const tmp = this.#parts.tmp?.();
        const isTemporary = plan.action.paths.every((path) => tmp?.nameOf(path));
        const journal = isTemporary ? unrecorded(record.id) : this.#parts.editJournal(record.id, origin);
        return plan.run({ journal, changed }, outlasting());
      }
      case "readThenWrite": {
        const write: ReadThenWriteEffects["write"] = async (edit) => {
          await this.#prepareMask(edit, call);
          this.#edits.learnUnsaved(edit.action, this.#parts.buffers);
          record.paused();
          return this.#runWithHooks({ tool: call.tool.name, input: undefined, plan: edit }, inProgress);
        };
        return plan.run({ write }, signal);
      }
      case "input":
        return this.#parts.changes.whileAwaited(plan.action.command, originOf(inProgress), () =>
          plan.run({ waitEnded }, outlasting()),
        );
      case "fetch": {
        const get: FetchEffects["get"] = (url, headers, signal) =>
          getThroughGate(url, headers, this.#parts.sandbox, authorizer, (why) => record.allowed(why), signal);
        return plan.run({ get }, signal);
      }
      case "tool":
        return runOutsideCall(
          plan,
          this.#parts,
          { origin: originOf(inProgress), record, authorizer, waitEnded },
          outlasting(),
        );
      case "question":
        return runQuestion(plan, this.#parts.workspace, authorizer, record, signal);
      case "agent": {
        const effects: AgentEffects = {
          callerGone: signal,
          show: (row) => record.showAgent(row),
          whileAsking: (job) => authorizer.whileAsking(job),
        };
        return plan.run(effects, outlasting());
      }
    }
  }
}

function originOf({ record, call: { origin } }: CallInProgress): Origin {
  return { itemId: record.id, turnId: origin.turnId, cellId: origin.cellId };
}

/** For an edit in the thread's /tmp, which is no part of the workspace or its review. */
function unrecorded(id: ItemId): EditJournal {
  return { begin: () => Promise.resolve({ name: draftName(id), folder: undefined }), end() {} };
}

function proposalOf(plan: PlannedCall): Proposal | undefined {
  if (plan.kind === "command" || plan.kind === "input") return { action: plan.action, shell: plan.shell };
  if (plan.kind === "tool") return { action: plan.action, permission: plan.permission };
  return plan.action && { action: plan.action };
}
