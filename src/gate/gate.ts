import { CodeModeError, type Failure, failureOf } from "../protocol/errors.ts";
import type { EventSink } from "../protocol/events.ts";
import type { CallItem } from "../protocol/items.ts";
import type { Settings } from "../protocol/settings.ts";
import type { Launcher } from "../tools/shell/launcher.ts";
import type { CommandPorts } from "../tools/shell/session.ts";
import type { ShellSessions } from "../tools/shell/sessions.ts";
import type { PlannedCall, Tool } from "../tools/tool.ts";
import type { Approvals } from "./approvals.ts";
import { parseArguments } from "./arguments.ts";
import { Authorizer } from "./authorizer.ts";
import { type CallOrigin, CallRecord } from "./call-record.ts";
import { Confinement } from "./confinement.ts";
import type { Policy, Ruling } from "./policy.ts";
import type { ThreadSandbox } from "./sandbox/sandbox.ts";
import type { Secrets } from "./secrets.ts";

export interface GatePorts {
  workspace: string;
  settings(): Settings;
  policy: Policy;
  approvals: Approvals;
  secrets: Secrets;
  sessions: ShellSessions;
  sandbox: ThreadSandbox;
  /** For a command that runs with no sandbox. */
  plain: Launcher;
  events: EventSink;
}

export interface GatedCall extends CallOrigin {
  tool: Tool;
  /** Absent for a call with no argument. */
  inputJson: string | undefined;
  /** Guardian's own look at the workspace: read-only, with no grants, and never a question. */
  inspection?: boolean;
  /** Told when the call starts and stops waiting for an answer. */
  asking?: (open: boolean) => void;
}

/** A refusal or a failure is a value: the caller passes it on to the model or the cell. */
export type GateResult = { item: CallItem } & ({ output: unknown } | { error: Failure });

const NOT_RUN: Failure = { code: "cancelled", message: "Not run: it was stopped before it started." };
const STOPPED: Failure = { code: "cancelled", message: "Stopped while it ran. It may have had part of its effect." };
const INSPECTING = { sandbox: "read-only", "approvals.policy": "never" } as const;

/** The one path of every tool call: validate, policy, approval, sandbox, run, record. */
export class Gate {
  readonly #ports: GatePorts;

  constructor(ports: GatePorts) {
    this.#ports = ports;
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
    const fail = (record: CallRecord, error: Failure): GateResult => ({ item: record.failed(error), error });

    let plan: PlannedCall<unknown>;
    try {
      plan = await approvals.whileJudging(() => this.#plan(call));
    } catch (error) {
      return fail(new CallRecord(recordPorts, call, call.tool.name), failureOf(error, "tool_failed"));
    }

    const record = new CallRecord(recordPorts, call, call.tool.name, plan);
    let ports: CommandPorts;
    try {
      ports = await this.#authorize(call, plan, record, signal);
    } catch (error) {
      return fail(record, signal.aborted ? NOT_RUN : failureOf(error));
    }

    try {
      const output = await plan.run(ports, signal);
      return { item: record.succeeded(), output };
    } catch (error) {
      return fail(record, signal.aborted ? STOPPED : failureOf(error, "tool_failed"));
    }
  }

  #settingsFor({ inspection }: GatedCall): Settings {
    return inspection ? { ...this.#ports.settings(), ...INSPECTING } : this.#ports.settings();
  }

  async #plan(call: GatedCall): Promise<PlannedCall<unknown>> {
    const { workspace, sessions, secrets } = this.#ports;
    const { tool, inputJson } = call;
    const input = parseArguments(tool.name, tool.input, inputJson);
    const plan = await tool.plan(input, { cwd: workspace, sessions, settings: this.#settingsFor(call) });
    await secrets.prepareFor(plan.action);
    const placeholder = plan.action.kind === "write" && secrets.mask.placeholderIn(inputJson ?? "");
    if (!placeholder) return plan;
    throw new CodeModeError(
      "invalid_input",
      `${placeholder} stands for a secret that was hidden from you, and writing it would replace the real value. ` +
        "Read, change and write the file inside one cell, where the value is whole.",
    );
  }

  async #authorize(
    call: GatedCall,
    plan: PlannedCall<unknown>,
    record: CallRecord,
    signal: AbortSignal,
  ): Promise<CommandPorts> {
    const { policy, approvals, sandbox, events } = this.#ports;
    const { cellId, asking = () => {}, inspection = false } = call;
    const settings = (): Settings => this.#settingsFor(call);
    const authorizer = new Authorizer({ policy, approvals, record, cellId, settings, inspection, asking });

    const ruling = await authorizer.authorize(plan, signal);
    let confinement: Confinement | undefined;
    if (ruling.action.kind === "command" && !ruling.action.unconfined) {
      confinement = new Confinement(sandbox, authorizer, ruling.action, policy.openings());
      if (await confinement.prepare(ruling.commands, signal)) await authorizer.confirm(plan);
    }
    signal.throwIfAborted();
    const ports = this.#portsFor(call, ruling, record, confinement);
    record.running(ruling.verdict.why, ports.unconfined);
    // After a crash, an effect with no record would look like one that never happened.
    if (ruling.action.kind !== "read") events.save();
    return ports;
  }

  #portsFor(
    { turnId, cellId }: GatedCall,
    { action }: Ruling,
    record: CallRecord,
    confinement?: Confinement,
  ): CommandPorts {
    const { plain, secrets } = this.#ports;
    const unconfined = action.kind === "command" && action.unconfined;
    return {
      origin: { turnId, cellId },
      unconfined,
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
    };
  }
}
