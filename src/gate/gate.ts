import { CodeModeError, type Failure, failureOf } from "../base/errors.ts";
import type { FilePolicy } from "../policy/file-policy.ts";
import type { Policy } from "../policy/policy.ts";
import type { EventSink } from "../protocol/app/events.ts";
import type { CommandItem } from "../protocol/app/items.ts";
import type { ThreadSettings } from "../protocol/app/thread-options.ts";
import type { ItemId } from "../protocol/ids.ts";
import type { Launcher } from "../sandbox/launch/launcher.ts";
import type { ThreadSandbox } from "../sandbox/sandbox.ts";
import type { Buffers } from "../tools/edits/buffers.ts";
import type { EditJournal } from "../tools/edits/commit.ts";
import { SeenFiles } from "../tools/edits/seen.ts";
import type { ShellSessions } from "../tools/shell/sessions.ts";
import type { CallPorts, PlannedCall, Tool } from "../tools/tool.ts";
import type { Approvals } from "./approvals/approvals.ts";
import { Authorizer } from "./approvals/authorizer.ts";
import { parseArguments } from "./arguments.ts";
import { type CallOrigin, CallRecord } from "./call-record.ts";
import { Confinement } from "./confinement.ts";
import { EditScreen } from "./edit-screen.ts";
import type { Secrets } from "./secrets.ts";
import { getThroughGate } from "./web-request.ts";

export interface GatePorts {
  workspace: string;
  /** The workspace's other folders. */
  roots: () => readonly string[];
  buffers?: Buffers | undefined;
  settings(): ThreadSettings;
  readOutput(id: number): Promise<string>;
  policy: Policy;
  files: FilePolicy;
  approvals: Approvals;
  secrets: Secrets;
  sessions: ShellSessions;
  sandbox: ThreadSandbox;
  /** For a command that runs with no sandbox. */
  plain: Launcher;
  events: EventSink;
  journalFor(edit: CallOrigin & { id: ItemId }): EditJournal;
  /** Resolves once the disk holds all that the person wants a command to see. Gives whether they were asked. */
  beforeCommand(asking: (open: boolean) => void, signal: AbortSignal): Promise<boolean>;
}

export interface GatedCall extends CallOrigin {
  tool: Tool;
  /** Absent for a call with no argument. */
  inputJson: string | undefined;
  /** Guardian's own look at the workspace: read-only, with no grants, and never a question. */
  inspection?: boolean;
  /** Told when the call starts and stops waiting for an answer. */
  asking?: (open: boolean) => void;
  /** Told of each output of a command that is awaited with no time limit. */
  printed?: (command: CommandItem) => void;
  /** Once it aborts, a command is no longer awaited, and runs on. */
  enough?: AbortSignal;
}

/** A refusal or a failure is a value: the caller passes it on to the model or the cell. */
export type GateResult = { record: CallRecord } & ({ output: unknown } | { error: Failure });

const NOT_RUN: Failure = { code: "cancelled", message: "Not run: it was stopped before it started." };
const STOPPED: Failure = { code: "cancelled", message: "Stopped while it ran. It may have had part of its effect." };
const INSPECTING = { sandbox: "read-only", "approvals.policy": "never" } as const;

/** The one path of every tool call: validate, policy, approval, sandbox, run, record. */
export class Gate {
  readonly #ports: GatePorts;
  readonly #screen: EditScreen;
  readonly #seen = new SeenFiles();

  constructor(ports: GatePorts) {
    this.#ports = ports;
    this.#screen = new EditScreen(ports.secrets, ports.files);
  }

  /** Hides the workspace's secrets in text that is on its way to the model or the journal. */
  mask(text: string): string {
    return this.#ports.secrets.mask.apply(text);
  }

  /** Makes `mask` ready for output that no call comes before, such as a value from the store. */
  learnSecrets(): Promise<void> {
    return this.#ports.secrets.prepareFor({ kind: "read", path: this.#ports.workspace });
  }

  async call(call: GatedCall, signal: AbortSignal): Promise<GateResult> {
    const { events, approvals, secrets } = this.#ports;
    const recordPorts = { events, mask: secrets.mask };
    const fail = (record: CallRecord, error: Failure): GateResult => {
      record.failed(error);
      return { record, error };
    };

    let plan: PlannedCall<unknown>;
    try {
      plan = await approvals.whileJudging(() => this.#plan(call, signal));
    } catch (error) {
      return fail(new CallRecord(recordPorts, call, call.tool.name), failureOf(error, "tool_failed"));
    }

    const record = new CallRecord(recordPorts, call, call.tool.name, plan);
    let ports: CallPorts;
    try {
      ports = await this.#authorize(call, plan, record, signal);
    } catch (error) {
      return fail(record, signal.aborted ? NOT_RUN : failureOf(error));
    }

    try {
      this.#screen.learnUnsaved(plan.action, this.#ports.buffers);
      const output = await plan.run(ports, signal);
      const message = call.tool.errorIn?.(output);
      if (message === undefined) record.succeeded();
      else record.failed({ code: "tool_failed", message });
      return { record, output };
    } catch (error) {
      return fail(
        record,
        signal.aborted ? STOPPED : this.#screen.failure(plan.action, failureOf(error, "tool_failed")),
      );
    }
  }

  #settingsFor({ inspection }: GatedCall): ThreadSettings {
    const settings = this.#ports.settings();
    if (inspection) return { ...settings, ...INSPECTING };
    return settings.plan ? { ...settings, sandbox: "read-only" } : settings;
  }

  async #plan(call: GatedCall, signal: AbortSignal): Promise<PlannedCall<unknown>> {
    const { workspace, roots, buffers, sessions, files } = this.#ports;
    const { tool, inputJson } = call;
    const settings = this.#settingsFor(call);
    const plan = await tool.plan(parseArguments(tool.name, tool.input, inputJson), {
      cwd: workspace,
      roots: roots(),
      settings,
      sessions,
      buffers,
      seen: this.#seen,
      mayReveal: (path, within) => files.mayReveal(path, within, settings),
      signal,
    });
    await this.#screenFor(call, plan);
    if (plan.secrets) this.#ports.secrets.learnValues(plan.secrets);
    return plan;
  }

  async #screenFor({ inputJson = "" }: GatedCall, { action }: PlannedCall<unknown>): Promise<void> {
    await (action ? this.#ports.secrets.prepareFor(action) : this.learnSecrets());
    if (action?.kind === "write") this.#screen.refusePlaceholders(inputJson);
  }

  async #proceed<Output>(
    call: GatedCall,
    edit: PlannedCall<Output>,
    record: CallRecord,
    signal: AbortSignal,
  ): Promise<Output> {
    await this.#screenFor(call, edit);
    this.#screen.learnUnsaved(edit.action, this.#ports.buffers);
    record.paused();
    return edit.run(await this.#authorize(call, edit, record, signal), signal);
  }

  async #authorize(
    call: GatedCall,
    plan: PlannedCall<unknown>,
    record: CallRecord,
    signal: AbortSignal,
  ): Promise<CallPorts> {
    const { policy, approvals, sandbox, events } = this.#ports;
    const { cellId, asking = () => {}, inspection = false } = call;
    const settings = (): ThreadSettings => this.#settingsFor(call);
    const preview = (): ReturnType<EditScreen["preview"]> => this.#screen.preview(plan, settings());
    const authorizer = new Authorizer({ policy, approvals, record, cellId, settings, inspection, asking, preview });

    if (!plan.action) {
      signal.throwIfAborted();
      record.running("It touches nothing.", false);
      return this.#portsFor(call, false, record, authorizer);
    }

    const proposal = { action: plan.action, shell: plan.shell, permission: plan.permission };
    const { action, verdict, commands } = await authorizer.authorize(proposal, signal);
    let confinement: Confinement | undefined;
    if (action.kind === "command") {
      const waited = !inspection && (await this.#ports.beforeCommand(asking, signal));
      if (!action.unconfined) confinement = new Confinement(sandbox, authorizer, action, policy.openings());
      if ((await confinement?.prepare(commands, signal)) || waited) await authorizer.confirm(proposal);
    }
    signal.throwIfAborted();
    const unconfined = action.kind === "command" && action.unconfined;
    record.running(verdict.why, unconfined);
    // After a crash, an effect with no record would look like one that never happened.
    if (action.kind !== "read") events.save();
    return this.#portsFor(call, unconfined, record, authorizer, confinement);
  }

  #portsFor(
    call: GatedCall,
    unconfined: boolean,
    record: CallRecord,
    authorizer: Authorizer,
    confinement?: Confinement,
  ): CallPorts {
    const { plain, secrets } = this.#ports;
    const { turnId, cellId, printed, enough } = call;
    return {
      origin: { turnId, cellId },
      unconfined,
      enough,
      awaitedOutput: () => (record.item.type === "commandExecution" ? printed?.(record.item) : undefined),
      get: (url, headers, signal) => getThroughGate(url, headers, authorizer, signal),
      readOutput: (id) => this.#ports.readOutput(id),
      launch(command, output, signal) {
        if (confinement) return confinement.launch(command, output, signal);
        if (!unconfined)
          throw new CodeModeError("internal", "Only a call that was allowed as a command can start one.");
        return plain.launch(command, { output, reached: () => Promise.resolve({ allowed: true }) }, signal);
      },
      output(text) {
        // The command itself may have just written the file whose values it prints.
        secrets.reread();
        record.output(text);
      },
      exited: (code, stoppedBecause) => record.exited(code, stoppedBecause),
      journal: () => this.#ports.journalFor({ id: record.id, turnId, cellId }),
      changed: (changes) => record.changed(this.#screen.mask(changes)),
      proceed: (edit, signal) => this.#proceed(call, edit, record, signal),
      showImage: (path) => record.showImage(path),
      showPlan: (plan) => record.showPlan(plan),
      showProgress: (text) => record.showProgress(text),
    };
  }
}
