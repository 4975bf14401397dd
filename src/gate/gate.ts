import type { Action } from "../protocol/approvals.ts";
import { CodeModeError, type Failure, failureOf } from "../protocol/errors.ts";
import type { EventSink } from "../protocol/events.ts";
import type { ItemId } from "../protocol/ids.ts";
import type { CallItem } from "../protocol/items.ts";
import type { Settings } from "../protocol/settings.ts";
import type { PlannedCall, Tool } from "../tools/tool.ts";
import type { Approvals } from "./approvals.ts";
import { parseArguments } from "./arguments.ts";
import { type CallOrigin, CallRecord } from "./call-record.ts";
import { type Boundaries, decide } from "./policy.ts";

export interface GatePorts {
  boundaries: Boundaries;
  settings(): Settings;
  approvals: Approvals;
  events: EventSink;
}

export interface GatedCall extends CallOrigin {
  tool: Tool;
  /** Absent for a call with no argument. */
  inputJson: string | undefined;
  /** Told when the call starts and stops waiting for the person. */
  asking?(open: boolean): void;
}

/** A refusal or a failure is a value: the caller passes it on to the model or the cell. */
export type GateResult = { item: CallItem } & ({ output: unknown } | { error: Failure });

const NOT_RUN: Failure = { code: "cancelled", message: "Not run: it was stopped before it started." };
const STOPPED: Failure = { code: "cancelled", message: "Stopped while it ran. It may have had part of its effect." };

/** The one path of every tool call: validate, policy, approval, run, record. */
export class Gate {
  readonly #ports: GatePorts;

  constructor(ports: GatePorts) {
    this.#ports = ports;
  }

  async call(call: GatedCall, signal: AbortSignal): Promise<GateResult> {
    const { events } = this.#ports;
    const fail = (record: CallRecord, error: Failure): GateResult => ({ item: record.failed(error), error });

    let plan: PlannedCall<unknown>;
    try {
      plan = await this.#plan(call);
    } catch (error) {
      return fail(new CallRecord(events, call, call.tool.name), failureOf(error, "tool_failed"));
    }

    const record = new CallRecord(events, call, call.tool.name, plan);
    try {
      await this.#authorize(call, plan.action, record.id, signal);
      signal.throwIfAborted();
      // After a crash, an effect with no record would look like one that never happened.
      if (plan.action.kind !== "read") events.save();
    } catch (error) {
      return fail(record, signal.aborted ? NOT_RUN : failureOf(error));
    }

    try {
      record.running();
      const output = await plan.run(record, signal);
      return { item: record.succeeded(), output };
    } catch (error) {
      return fail(record, signal.aborted ? STOPPED : failureOf(error, "tool_failed"));
    }
  }

  #plan({ tool, inputJson }: GatedCall): Promise<PlannedCall<unknown>> {
    const input = parseArguments(tool.name, tool.input, inputJson);
    return tool.plan(input, { cwd: this.#ports.boundaries.workspace });
  }

  async #authorize(call: GatedCall, action: Action, itemId: ItemId, signal: AbortSignal): Promise<void> {
    const { approvals, boundaries } = this.#ports;
    const settings = this.#ports.settings();
    const verdict = decide(action, boundaries, settings);
    if (verdict.kind === "allow" || approvals.isGranted(action)) return;
    if (settings["approvals.policy"] === "never") {
      throw new CodeModeError(
        "denied",
        `Denied: this needs approval, and the approval policy is never. ${verdict.reason}`,
      );
    }

    call.asking?.(true);
    try {
      const answer = await approvals.ask({ itemId, cellId: call.cellId, action, reason: verdict.reason }, signal);
      if (answer.approved) return;
      throw new CodeModeError(
        "denied",
        `Denied: ${answer.reason ?? "the user did not allow this. Do not try another way round."}`,
      );
    } finally {
      call.asking?.(false);
    }
  }
}
