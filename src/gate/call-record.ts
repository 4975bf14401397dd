import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Failure } from "../base/errors.ts";
import type { Mask } from "../base/mask.ts";
import { sliceWhole } from "../base/text.ts";
import type { AgentRow } from "../protocol/app/agents.ts";
import type { Review } from "../protocol/app/approvals.ts";
import type { CommandChanges, FileChange } from "../protocol/app/changes.ts";
import type { EventSink } from "../protocol/app/events.ts";
import { type CallItem, changesSomething, type Cut, isQueuedAgent } from "../protocol/app/items.ts";
import { keepCommandOutput } from "../protocol/app/kept-output.ts";
import type { ItemId, TurnId } from "../protocol/ids.ts";
import type { PlannedCall } from "../tools/planned-call.ts";
import type { CallOrigin } from "../tools/tool.ts";

const MAX_SUBJECT_LENGTH = 1000;

/** As much of a plan as a card shows. */
type Described = PlannedCall | { kind: "internal"; subject: string; action?: undefined };

function itemOf(ids: Pick<CallItem, "id" | "cellId">, tool: string, plan: Described | undefined, mask: Mask): CallItem {
  const shared = { ...ids, status: "inProgress", error: null, startedAtMs: Date.now(), durationMs: null } as const;
  const { action, subject = "" } = plan ?? {};
  if (action?.kind === "command") {
    const command = mask.apply(action.command);
    return { type: "commandExecution", ...shared, command, cwd: action.cwd, aggregatedOutput: "", exitCode: null };
  }
  const call = { ...shared, tool, subject: sliceWhole(mask.apply(subject), 0, MAX_SUBJECT_LENGTH) };
  if (plan?.kind === "write" || plan?.kind === "readThenWrite") return { type: "fileChange", ...call, changes: [] };
  if (plan?.kind === "agent") return { type: "toolCall", ...call, readOnly: false, agent: plan.row };
  if (plan?.kind === "tool")
    return { type: "toolCall", ...call, readOnly: plan.permission.readOnly, server: plan.action.server };
  return { type: "toolCall", ...call, readOnly: action?.kind !== "input" || action.text === "" };
}

/** One call's item, from its start to its end. Nothing reaches it unmasked. */
export class CallRecord {
  readonly #events: EventSink;
  readonly #mask: Mask;
  readonly #turnId: TurnId | null;
  #item: CallItem;
  #runningSince: number | undefined;
  /** The time that it ran before it was paused. */
  #ranMs = 0;
  /** The end of the output so far is held back while it may be the start of a secret. */
  #held = "";
  /** The call has returned while its command runs on, so the item ends with the command. */
  #outlivesCall = false;
  #stopping: PromiseWithResolvers<void> | undefined;

  /** `plan` is missing for a call that was refused before it was understood. */
  constructor(events: EventSink, mask: Mask, { turnId, cellId }: CallOrigin, tool: string, plan?: Described) {
    this.#events = events;
    this.#mask = mask;
    this.#turnId = turnId;
    this.#item = itemOf({ id: randomUUID() as ItemId, cellId }, tool, plan, mask);
    this.#emit("item/started");
  }

  get id(): ItemId {
    return this.#item.id;
  }

  get item(): CallItem {
    return this.#item;
  }

  /** It was allowed, and has begun to run. */
  get hasRun(): boolean {
    return this.#item.allowedBecause !== undefined;
  }

  /** The call returned while its command ran on. */
  get outlivedCall(): boolean {
    return this.#outlivesCall;
  }

  /** For a command that is being stopped: resolves once its item says so. */
  get stopped(): Promise<void> | undefined {
    return this.#stopping?.promise;
  }

  /** A hook has rewritten the call, which has not run yet. */
  replanned(tool: string, plan: PlannedCall): void {
    this.#item = itemOf({ id: this.id, cellId: this.#item.cellId }, tool, plan, this.#mask);
    this.#emit("item/updated");
  }

  stopping(): void {
    this.#stopping ??= Promise.withResolvers();
  }

  markCut(cut: Cut): void {
    this.#amend({ cuts: [cut] });
  }

  reviewed(review: Review): void {
    this.#amend({ review: { ...review, rationale: this.#mask.apply(review.rationale) } });
  }

  /** Starts the clock, so that the time the person took to answer is not counted. */
  running(allowedBecause: string, unconfined: boolean): void {
    this.#runningSince = performance.now();
    this.#item = { ...this.#item, startedAtMs: Date.now() };
    this.allowed(allowedBecause);
    if (this.#item.type === "commandExecution") this.#item = { ...this.#item, unconfined };
    // Reads come by the thousand and end at once, so their reason goes out with their end.
    if (changesSomething(this.#item)) this.#emit("item/updated");
  }

  allowed(why: string): void {
    this.#item = { ...this.#item, allowedBecause: this.#mask.apply(why) };
  }

  /** Stops the clock until `running` is called again. */
  paused(): void {
    this.#ranMs += performance.now() - (this.#runningSince ?? performance.now());
    this.#runningSince = undefined;
  }

  /** Clients get the diffs with the question, or with the call's end. */
  changed(changes: FileChange[]): void {
    if (this.#item.type !== "fileChange") return;
    this.#item = { ...this.#item, changes: changes.map((each) => ({ ...each, diff: this.#mask.apply(each.diff) })) };
  }

  /** This may come after the call's end, from processes that the command left running. */
  commandChanged({ files, notCovered, ...rest }: CommandChanges): void {
    const masked = <File extends { path: string }>(file: File): File => ({
      ...file,
      path: this.#mask.apply(file.path),
    });
    const changed = { ...rest, files: files.map(masked), notCovered: notCovered.map(masked) };
    if (this.#item.type !== "commandExecution" || isDeepStrictEqual(changed, this.#item.changed)) return;
    this.#item = { ...this.#item, changed };
    this.#amend({});
  }

  /** Clients get it with the call's end. */
  answered(answer: string): void {
    if (this.#item.type === "toolCall") this.#item = { ...this.#item, answer: this.#mask.apply(answer) };
  }

  /** Undefined takes the message away. */
  showProgress(text: string | undefined): void {
    if (this.#item.type === "fileChange" || this.#item.status !== "inProgress" || text === this.#item.progress) return;
    this.#item = { ...this.#item, progress: text && sliceWhole(this.#mask.apply(text), 0, MAX_SUBJECT_LENGTH) };
    this.#emit("item/updated");
  }

  /** The row's texts are masked already. An agent's clock starts when it leaves the queue. */
  showAgent(agent: AgentRow): void {
    if (this.#item.type !== "toolCall" || this.#item.status !== "inProgress") return;
    if (isQueuedAgent(this.#item)) {
      this.#runningSince = performance.now();
      this.#item = { ...this.#item, startedAtMs: Date.now() };
    }
    this.#item = { ...this.#item, agent };
    this.#emit("item/updated");
  }

  output(text: string): void {
    const { ready, held } = this.#mask.split(this.#held + text);
    this.#held = held;
    this.#append(ready);
  }

  exited(exitCode: number, stoppedBecause: string | undefined): void {
    if (this.#item.type !== "commandExecution") return;
    this.#append(this.#mask.apply(this.#held));
    this.#item = {
      ...this.#item,
      exitCode,
      error: stoppedBecause ? { code: "cancelled", message: stoppedBecause } : null,
    };
    if (this.#outlivesCall) this.succeeded();
    this.#stopping?.resolve();
  }

  succeeded(): void {
    if (this.#item.type !== "commandExecution") return this.#end("completed", null);
    const { exitCode, error } = this.#item;
    if (exitCode === null) this.#outlivesCall = true;
    else this.#end(exitCode === 0 && !error ? "completed" : "failed", error);
  }

  failed({ code, message }: Failure): void {
    if (isQueuedAgent(this.#item)) this.paused();
    const withheld = this.#runningSince === undefined && (code === "denied" || code === "cancelled");
    this.#end(withheld ? "declined" : "failed", { code, message: this.#mask.apply(message) });
  }

  /** This may come after the call's end: a background process can ask for a host at any time. */
  #amend(change: Pick<CallItem, "review" | "cuts">): void {
    this.#item = { ...this.#item, ...change };
    this.#emit(this.#item.status === "inProgress" ? "item/updated" : "item/completed");
  }

  #append(text: string): void {
    if (text === "" || this.#item.type !== "commandExecution") return;
    this.#item = { ...this.#item, aggregatedOutput: keepCommandOutput(this.#item.aggregatedOutput + text) };
    const params = { turnId: this.#turnId, itemId: this.id, delta: keepCommandOutput(text) };
    this.#events.emit({ method: "item/commandExecution/outputDelta", params });
  }

  #end(status: CallItem["status"], error: Failure | null): void {
    const durationMs =
      this.#runningSince === undefined ? null : Math.round(this.#ranMs + performance.now() - this.#runningSince);
    this.#item = { ...this.#item, status, error, durationMs };
    this.#emit("item/completed");
  }

  #emit(method: "item/started" | "item/updated" | "item/completed"): void {
    this.#events.emit({ method, params: { turnId: this.#turnId, item: this.#item } });
  }
}
