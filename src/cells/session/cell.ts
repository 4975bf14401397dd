import { randomUUID } from "node:crypto";
import { CodeModeError, messageOf } from "../../base/errors.ts";
import type { Mask } from "../../base/mask.ts";
import { truncate } from "../../base/truncate.ts";
import type { Gate, GateResult } from "../../gate/gate.ts";
import { isAgentCall } from "../../protocol/app/agent-calls.ts";
import type { EventSink } from "../../protocol/app/events.ts";
import type { CellItem, Cut } from "../../protocol/app/items.ts";
import { keepCellOutput } from "../../protocol/app/kept-output.ts";
import type { Content } from "../../protocol/content.ts";
import type { CellId, ItemId, TurnId } from "../../protocol/ids.ts";
import { isPatch } from "../../tools/edits/patch/parse.ts";
import { shownResult } from "../../tools/shell/result.ts";
import type { Tool } from "../../tools/tool.ts";
import type { CellTools } from "../catalog/thread-catalog.ts";
import type { HostSession } from "../host.ts";
import type { ChildCells, RootCell } from "../saved/child-cells.ts";
import { Flusher } from "../saved/flusher.ts";
import { describeQuiet } from "../waiting/call-monitor.ts";
import { ModelWaits, type WaitRequest } from "../waiting/model-waits.ts";
import { nameCall, reportUnfinished } from "./call-report.ts";
import { NestedCalls } from "./nested-calls.ts";
import { PrintedText } from "./printed-text.ts";

/** A host that has not confirmed a stop by then is not waited for. The cell's calls are refused either way. */
const STOP_CONFIRMED_MS = 3000;
/** Characters. Above our host's limit, so only another host meets it. */
const MAX_OUTPUT = 128 * 1024 * 1024;
/** How long the model is kept waiting for calls that a script chose to leave behind, as in a race with a timer. */
const ABANDONED_MS = 5000;
const MAX_QUIET_COMMANDS = 5;
const SHOWN_ERROR_TOKENS = 5000;

export interface CellRequest {
  source: string;
  author: CellItem["author"];
  turnId: TurnId | null;
}

interface CellParts {
  host: HostSession;
  children: ChildCells;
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

function changeText(piece: Content, change: (text: string) => string): Content {
  return piece.type === "text" ? { ...piece, text: change(piece.text) } : piece;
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
  readonly #printed: PrintedText;
  readonly #flusher = new Flusher(() => this.#parts.host.flush(this.#item.cellId));
  readonly #ending = Promise.withResolvers<Ending>();
  #item: CellItem;
  #unread: Content[] = [];
  /** The whole error, as the model is given it. */
  #error: string | null = null;
  #reportsCalls = false;
  /** The script has ended, and the cell ends when the calls that it had started have. */
  #scriptEnded = false;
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
    const { tools, gate, host, mask, children } = parts;
    const root: RootCell = {
      cellId,
      host,
      tools: tools.offered,
      depth: 0,
      flush: () => this.#flusher.flush(),
      print: (output) => this.print(output),
      handBack: () => this.#waits.yielded(true, this.#unread.length > 0),
      take: (call, child) => this.calls.take(call, child),
    };
    this.#printed = new PrintedText(source, mask);
    this.calls = new NestedCalls(
      { turnId, cellId },
      {
        tools,
        gate,
        host,
        runnerFor: (child) => children.runnerFor(root, child),
        answering: (output) => this.#printed.received(output),
        finishedLate: (tool, result) => this.#printLateResult(tool, result),
      },
    );
    this.#waits = new ModelWaits({
      calls: this.calls.monitor,
      flush: () => this.#flush(),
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
    const output = printed.map((piece) => changeText(piece, (text) => this.#parts.mask.apply(text)));
    for (const piece of output) {
      this.#outputSize += 1 + (piece.type === "text" ? piece.text : piece.url).length;
      this.#unread.push(changeText(piece, (text) => this.#printed.forModel(text)));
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
      .concat(quiet.map((command) => ({ type: "text", text: describeQuiet(command, this.#parts.mask) })));
    this.#resultGiven ||= !this.running;
    this.#waits.answered(limits, output.length > 0, signal);
    return { cellId: this.#item.cellId, status: this.#item.status, error: this.#error, report: this.#report(), output };
  }

  /** Takes the result in order to send it in a note. Undefined if the model has had it, or is waiting for it now. */
  claimResult(): Observation | undefined {
    if (this.#resultGiven || this.#waits.isWaiting) return undefined;
    this.#resultGiven = true;
    return { ...this.#item, error: this.#error, report: this.#report(), output: this.#unread };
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
    if (this.#scriptEnded) {
      this.end(stopping);
      return this.ended;
    }
    // A host that fails here is lost, which ends the cell too.
    this.#parts.host.terminate(this.#item.cellId).catch(() => {});
    const unconfirmed = setTimeout(() => this.end(stopping), STOP_CONFIRMED_MS);
    return this.ended.finally(() => clearTimeout(unconfirmed));
  }

  /** Only the first ending counts. */
  end(ending: Ending): void {
    this.#over = true;
    void this.calls.stop();
    this.#ending.resolve(ending);
  }

  #flush(): void {
    if (this.#over) return;
    if (this.#scriptEnded) this.#waits.release();
    else this.#parts.host.flush(this.#item.cellId);
  }

  #report(): string | undefined {
    if (this.#reportsCalls) return this.calls.report();
    return this.running && this.#scriptEnded ? reportUnfinished(this.calls.running) : undefined;
  }

  /** The script cannot print it any more. An edit that worked is only listed in the report. */
  #printLateResult(tool: Tool, result: GateResult): void {
    const { item } = result.record;
    if (item.type === "fileChange" && "output" in result) return;
    // After a failure an agent's result is kept for the next cell, and there may be dozens.
    if (isAgentCall(item) && this.#error !== null) return;
    const shown = "error" in result ? result.error.message : tool.format(shownResult(result.output, this.#parts.mask));
    const heading: Content = { type: "text", text: `[${nameCall(item)} ended after the script:]` };
    this.print([heading, ...(typeof shown === "string" ? [{ type: "text", text: shown } as const] : shown)]);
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
      this.#flusher.takeWaiting()?.resolve();
      if (this.#over) return;
      if (!this.#stopping) this.#waits.yielded(outcome.byCell, this.#unread.length > 0);
      outcome = await host.wait(cellId);
      this.print(outcome.output);
    }
    if (outcome.state === "terminated")
      this.end(this.#stopping ?? { status: "terminated", error: "The host stopped the cell." });
    else await this.#finishCalls(outcome.error && this.#parts.tools.explain(outcome.error));
  }

  /** Killing a command that has started, such as an install, would leave its work half done. */
  async #finishCalls(error: string | null): Promise<void> {
    if (this.#over) return;
    this.#scriptEnded = true;
    this.#error = error && this.#printed.forModel(this.#parts.mask.apply(error));
    // The host will not answer a flush that crossed the script's end.
    if (this.calls.running.length > 0) this.#waits.yielded(false, false);
    const handBack = (): void => this.#waits.yielded(true, true);
    const wasCutShort = error !== null && this.calls.failedSinceLastCall;
    const abandoned = wasCutShort ? undefined : setTimeout(handBack, ABANDONED_MS);
    await this.calls.finish();
    clearTimeout(abandoned);
    this.end({ status: error === null ? "completed" : "failed", error });
  }

  async #finish({ status, error }: Ending): Promise<CellItem> {
    await Promise.all([this.calls.stop(), this.#parts.commitsSaved()]);
    this.#reportsCalls =
      status === "lost" || (status === "completed" ? this.calls.hadLateEffects : this.calls.hadEffects);
    const masked = error && this.#printed.forModel(this.#parts.mask.apply(error));
    // A cell that is stopped while its calls finish may have an error of its own, which nobody has seen.
    this.#error =
      this.#error === null || status === "failed" ? masked : `${masked}\nThe script had failed:\n${this.#error}`;
    const { hint } = this.#printed;
    if (hint) this.#unread.push({ type: "text", text: hint });
    const cause = this.#error && truncate(this.#error, SHOWN_ERROR_TOKENS);
    const { handedBack: _, ...item } = this.#item;
    this.#item = {
      ...item,
      status,
      error: this.#reportsCalls && cause !== null ? `${cause}\n\n${this.calls.report()}` : cause,
      durationMs: Date.now() - this.#item.startedAtMs,
    };
    this.#parts.events.emit({ method: "item/completed", params: { turnId: this.#request.turnId, item: this.#item } });
    this.#waits.release();
    return this.#item;
  }
}
