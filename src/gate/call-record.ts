import { randomUUID } from "node:crypto";
import { keepCommandOutput, sliceWhole } from "../protocol/clip.ts";
import type { Failure } from "../protocol/errors.ts";
import type { EventSink } from "../protocol/events.ts";
import type { CellId, ItemId, TurnId } from "../protocol/ids.ts";
import type { CallItem } from "../protocol/items.ts";
import type { CommandReporter, PlannedCall } from "../tools/tool.ts";

const MAX_SUBJECT_LENGTH = 1000;

export interface CallOrigin {
  turnId: TurnId | null;
  cellId: CellId | null;
}

/** One call's item, from its start to its end. */
export class CallRecord implements CommandReporter {
  readonly #events: EventSink;
  readonly #turnId: TurnId | null;
  #item: CallItem;
  #runningSince: number | undefined;

  /** `plan` is missing for a call that was refused before it was understood. */
  constructor(events: EventSink, { turnId, cellId }: CallOrigin, tool: string, plan?: PlannedCall<unknown>) {
    this.#events = events;
    this.#turnId = turnId;
    const shared = { id: randomUUID() as ItemId, cellId, status: "inProgress", error: null, durationMs: null } as const;
    if (plan?.action.kind === "command") {
      const { command, cwd } = plan.action;
      this.#item = { type: "commandExecution", ...shared, command, cwd, aggregatedOutput: "", exitCode: null };
    } else {
      const subject = sliceWhole(plan?.subject ?? "", 0, MAX_SUBJECT_LENGTH);
      this.#item = { type: "toolCall", ...shared, tool, subject, readOnly: plan?.action.kind !== "write" };
    }
    events.emit({ method: "item/started", params: { turnId, item: this.#item } });
  }

  get id(): ItemId {
    return this.#item.id;
  }

  /** Starts the clock, so that the time the person took to answer is not counted. */
  running(): void {
    this.#runningSince = performance.now();
  }

  output(delta: string): void {
    if (this.#item.type !== "commandExecution") return;
    this.#item = { ...this.#item, aggregatedOutput: keepCommandOutput(this.#item.aggregatedOutput + delta) };
    const params = { turnId: this.#turnId, itemId: this.id, delta: keepCommandOutput(delta) };
    this.#events.emit({ method: "item/commandExecution/outputDelta", params });
  }

  exited(exitCode: number): void {
    if (this.#item.type === "commandExecution") this.#item = { ...this.#item, exitCode };
  }

  succeeded(): CallItem {
    const exitedBadly = this.#item.type === "commandExecution" && this.#item.exitCode !== 0;
    return this.#end(exitedBadly ? "failed" : "completed", null);
  }

  failed(error: Failure): CallItem {
    const withheld = this.#runningSince === undefined && (error.code === "denied" || error.code === "cancelled");
    return this.#end(withheld ? "declined" : "failed", error);
  }

  #end(status: CallItem["status"], error: Failure | null): CallItem {
    const durationMs = this.#runningSince === undefined ? null : Math.round(performance.now() - this.#runningSince);
    const item = { ...this.#item, status, error, durationMs };
    this.#events.emit({ method: "item/completed", params: { turnId: this.#turnId, item } });
    return item;
  }
}
