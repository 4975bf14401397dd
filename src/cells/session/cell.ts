import { randomUUID } from "node:crypto";
import { CodeModeError, messageOf } from "../../base/errors.ts";
import type { Mask } from "../../base/mask.ts";
import { truncate } from "../../base/truncate.ts";
import type { Gate } from "../../gate/gate.ts";
import type { EventSink } from "../../protocol/app/events.ts";
import type { CellItem, Cut } from "../../protocol/app/items.ts";
import { keepCellOutput } from "../../protocol/app/kept-output.ts";
import type { Content } from "../../protocol/content.ts";
import type { CellId, ItemId, TurnId } from "../../protocol/ids.ts";
import { isPatch } from "../../tools/edits/patch/parse.ts";
import type { CellTools } from "../catalog/thread-catalog.ts";
import type { HostSession } from "../host.ts";
import { describeQuiet } from "../waiting/call-monitor.ts";
import { ModelWaits, type WaitRequest } from "../waiting/model-waits.ts";
import { NestedCalls } from "./nested-calls.ts";

/** A host that has not confirmed a stop by then is not waited for. The cell's calls are refused either way. */
const STOP_CONFIRMED_MS = 3000;
/** Characters. Above our host's limit, so only another host meets it. */
const MAX_OUTPUT = 128 * 1024 * 1024;
const MAX_QUIET_COMMANDS = 5;
const SHOWN_ERROR_TOKENS = 5000;

export interface CellRequest {
  source: string;
  author: CellItem["author"];
  turnId: TurnId | null;
}

interface CellParts {
  host: HostSession;
  tools: CellTools;
  gate: Gate;
  mask: Mask;
  events: EventSink;
  /** Resolves once the store commits reported so far are in the journal. */
  commitsSaved(): Promise<void>;
}

/** A cell as the model finds it, with the output that it has not been given yet. */
export interface Observation extends Pick<CellItem, "cellId" | "status" | "error"> {
  output: Content[];
  /** What became of its calls, where it did not end well. Unlike the error, this is never cut. */
  report?: string | undefined;
}

type Ending = Pick<CellItem, "status" | "error">;

/**
 * One cell on the owner's side. The owner watches it on the host for its whole life, so that its output and its end
 * are seen at once. The model's `exec` and `wait` only read what has been buffered here.
 */
export class Cell {
  readonly calls: NestedCalls;
  /** Resolves, with the final item, once the cell's calls and commits are recorded too. */
  readonly ended: Promise<CellItem>;
  readonly #parts: CellParts;
  readonly #request: CellRequest;
  readonly #waits: ModelWaits;
  readonly #ending = Promise.withResolvers<Ending>();
  #item: CellItem;
  #unread: Content[] = [];
  #whole: Pick<Observation, "error" | "report"> = { error: null };
  #outputSize = 0;
  #stopping: Ending | undefined;
  #over = false;
  #committed = false;
  #resultGiven = false;

  constructor(cellId: CellId, generation: number, request: CellRequest, parts: CellParts) {
    const { source, author, turnId } = request;
    this.#parts = parts;
    this.#request = request;
    this.#item = {
      type: "cell",
      id: randomUUID() as ItemId,
      cellId,
      generation,
      author,
      source,
      status: "inProgress",
      output: [],
      error: null,
      startedAtMs: Date.now(),
      durationMs: null,
    };
    this.calls = new NestedCalls({ turnId, cellId }, parts.tools, parts.gate, parts.host);
    this.#waits = new ModelWaits({
      calls: this.calls.monitor,
      flush: () => (this.#over ? undefined : parts.host.flush(cellId)),
      isEnding: () => this.#over || this.#stopping !== undefined,
    });
    this.ended = this.#ending.promise.then((ending) => this.#finish(ending));
  }

  get item(): CellItem {
    return this.#item;
  }

  get running(): boolean {
    return this.#item.status === "inProgress";
  }

  start(): void {
    this.#parts.events.emit({ method: "item/started", params: { turnId: this.#request.turnId, item: this.#item } });
    this.#watch().catch((error: unknown) => {
      const lost = error instanceof CodeModeError && error.code === "host_lost";
      this.end({ status: lost ? "lost" : "failed", error: messageOf(error) });
    });
  }

  print(printed: Content[]): void {
    if (printed.length === 0 || this.#over) return;
    const { mask } = this.#parts;
    const output = printed.map((piece) => (piece.type === "text" ? { ...piece, text: mask.apply(piece.text) } : piece));
    for (const piece of output) {
      this.#outputSize += 1 + (piece.type === "text" ? piece.text : piece.url).length;
      this.#unread.push(piece);
    }
    this.#item = { ...this.#item, output: keepCellOutput(this.#item.output.concat(output)) };
    const params = { turnId: this.#request.turnId, itemId: this.#item.id, output };
    this.#parts.events.emit({ method: "item/cell/outputDelta", params });
    if (this.#outputSize > MAX_OUTPUT)
      void this.terminate("The cell printed more than 128 MiB. Print less, or write a file.");
  }

  /**
   * True only the first time. A cell commits its store writes once, which bounds what a faulty host can add to the
   * journal.
   */
  claimCommit(): boolean {
    const first = !this.#committed;
    this.#committed = true;
    return first;
  }

  /** Waits until the cell ends or yields, the time is up, or the signal aborts. The cell runs on. */
  async observe(limits: WaitRequest, signal: AbortSignal): Promise<Observation> {
    if (this.running && !this.#waits.hasUnseenYield && (!signal.aborted || this.#stopping)) {
      this.#markHandedBack(false);
      await this.#waits.wait(limits, signal);
    }
    this.#markHandedBack(true);
    const quiet = this.calls.monitor.takeQuiet().slice(0, MAX_QUIET_COMMANDS);
    const output = this.#unread
      .splice(0)
      .concat(quiet.map((command) => ({ type: "text", text: describeQuiet(command) })));
    this.#resultGiven ||= !this.running;
    this.#waits.answered(limits, output.length > 0, signal);
    return { cellId: this.#item.cellId, status: this.#item.status, ...this.#whole, output };
  }

  /** Takes the result in order to send it in a note. Undefined if the model has had it, or is waiting for it now. */
  claimResult(): Observation | undefined {
    if (this.#resultGiven || this.#waits.isWaiting) return undefined;
    this.#resultGiven = true;
    return { ...this.#item, ...this.#whole, output: this.#unread };
  }

  markCut(cut: Cut): void {
    this.#item = { ...this.#item, cuts: [...(this.#item.cuts ?? []), cut] };
    const method = this.running ? "item/updated" : "item/completed";
    this.#parts.events.emit({ method, params: { turnId: this.#request.turnId, item: this.#item } });
  }

  /** Stops the cell and its calls. `why` tells the model and the person who did. */
  terminate(why: string): Promise<CellItem> {
    if (this.#over || this.#stopping) return this.ended;
    const stopping = (this.#stopping = { status: "terminated", error: why });
    void this.calls.stop();
    // A host that fails here is lost, which ends the cell too.
    this.#parts.host.terminate(this.#item.cellId).catch(() => {});
    const unconfirmed = setTimeout(() => this.end(stopping), STOP_CONFIRMED_MS);
    return this.ended.finally(() => clearTimeout(unconfirmed));
  }

  /** Later calls are ignored. */
  end(ending: Ending): void {
    this.#over = true;
    void this.calls.stop();
    this.#ending.resolve(ending);
  }

  #markHandedBack(on: boolean): void {
    const { handedBack = false, ...item } = this.#item;
    if (this.#over || handedBack === on) return;
    this.#item = on ? { ...item, handedBack: true } : item;
    this.#parts.events.emit({ method: "item/updated", params: { turnId: this.#request.turnId, item: this.#item } });
  }

  async #watch(): Promise<void> {
    const { host, tools } = this.#parts;
    const { cellId, source: given } = this.#item;
    const source = isPatch(given) ? `text((await tools.apply_patch(${JSON.stringify(given)})).summary)` : given;
    let outcome = await host.execute({ cellId, source, tools: tools.offered });
    this.print(outcome.output);
    while (outcome.state === "yielded") {
      if (this.#over) return;
      if (!this.#stopping) this.#waits.yielded(outcome.byCell, this.#unread.length > 0);
      outcome = await host.wait(cellId);
      this.print(outcome.output);
    }
    if (outcome.state === "terminated")
      this.end(this.#stopping ?? { status: "terminated", error: "The host stopped the cell." });
    else this.end({ status: outcome.error === null ? "completed" : "failed", error: outcome.error });
  }

  async #finish({ status, error }: Ending): Promise<CellItem> {
    await Promise.all([this.calls.stop(), this.#parts.commitsSaved()]);
    const reported = status === "lost" || (status !== "completed" && this.calls.hadEffects);
    const masked = error && this.#parts.mask.apply(error);
    const cause = masked && truncate(masked, SHOWN_ERROR_TOKENS);
    const report = reported ? this.calls.report() : undefined;
    this.#whole = { error: masked, report };
    const { handedBack: _, ...item } = this.#item;
    this.#item = {
      ...item,
      status,
      error: reported ? `${cause}\n\n${report}` : cause,
      durationMs: Date.now() - this.#item.startedAtMs,
    };
    this.#parts.events.emit({ method: "item/completed", params: { turnId: this.#request.turnId, item: this.#item } });
    this.#waits.release();
    return this.#item;
  }
}
