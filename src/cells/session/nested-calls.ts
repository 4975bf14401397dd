import { setMaxListeners } from "node:events";
import { setImmediate } from "node:timers/promises";
import type { CallObserver } from "../../gate/approvals/authorizer.ts";
import type { CallRecord } from "../../gate/call-record.ts";
import type { Gate, GateResult } from "../../gate/gate.ts";
import { type CallItem, changesSomething } from "../../protocol/app/items.ts";
import type { CallId } from "../../protocol/ids.ts";
import type { CallOrigin, Tool } from "../../tools/tool.ts";
import type { CellTools } from "../catalog/thread-catalog.ts";
import type { HostSession, NestedCall } from "../host.ts";
import type { ChildCaller } from "../saved/child-cells.ts";
import { isSaved, type RunChild } from "../saved/tool.ts";
import { CallMonitor } from "../waiting/call-monitor.ts";
import { reportCalls } from "./call-report.ts";

/** Above what any host keeps open, so only one that ignores its own limit meets it. */
const MAX_OPEN_CALLS = 8192;
/** A cell can send thousands of calls at once, so the event loop gets a turn after this many have started. */
const CALLS_PER_BATCH = 50;
const LONG_TEXT_CHARS = 1_000_000;

type Result = { output: unknown } | { error: string };

interface CallParts {
  tools: CellTools;
  gate: Gate;
  host: HostSession;
  /** How the cell runs saved cells, or how one of those does. */
  runnerFor(child: ChildCaller | undefined): RunChild;
  /** A result is about to reach the cell. */
  answering(output: unknown): void;
  /** A call that changes something has run to its end, after the script did. */
  finishedLate(tool: Tool, result: GateResult): void;
}

const UNWATCHED: CallObserver = { asking() {}, printed() {} };

/** The tool as a saved cell calls it. What a tool infers from its caller's source is then about that file. */
function withSource(tool: Tool, source: string): Tool {
  return { ...tool, plan: (input, context) => tool.plan(input, { ...context, source }) };
}

/**
 * One cell's tool calls, and those of the saved cells that it calls, from the host to the gate and back. The host is
 * trusted for none of it.
 */
export class NestedCalls {
  readonly monitor = new CallMonitor();
  readonly #origin: CallOrigin;
  readonly #parts: CallParts;
  /** Aborted at the script's end, which cancels every call that has changed nothing yet. */
  readonly #ended = new AbortController();
  readonly #stop = new AbortController();
  readonly #seen = new Set<CallId>();
  readonly #open = new Set<Promise<void>>();
  /** The open calls that have begun to change something. */
  readonly #running = new Set<CallRecord>();
  readonly #effects: CallRecord[] = [];
  #reads = 0;
  #failedSinceLastCall = false;
  #hadLateEffects = false;
  /** Resolves when the latest batch of calls may start. */
  #batchMayStart = Promise.resolve();
  /** Resolves once each call so far has begun to run, is waiting for approval, or has ended. */
  #judged = Promise.resolve();

  constructor(origin: CallOrigin, parts: CallParts) {
    this.#origin = origin;
    this.#parts = parts;
    setMaxListeners(0, this.#ended.signal, this.#stop.signal);
  }

  get hadEffects(): boolean {
    return this.#effects.length > 0;
  }

  /** A call that changes something was still open when the script ended. */
  get hadLateEffects(): boolean {
    return this.#hadLateEffects;
  }

  /** The script was told of a failure, and has made no call since. */
  get failedSinceLastCall(): boolean {
    return this.#failedSinceLastCall;
  }

  get running(): CallItem[] {
    return Array.from(this.#running, ({ item }) => item);
  }

  /** Resolves once the call has ended. `child` is the saved cell that made it, if one did. */
  async take(call: NestedCall, child?: ChildCaller): Promise<void> {
    const ended = child?.ended ?? this.#ended.signal;
    // An effect happens at most once, even if the host sends its call twice.
    if (ended.aborted || this.#seen.has(call.callId)) return;
    this.#seen.add(call.callId);
    this.#failedSinceLastCall = false;
    const running = this.#run(call, child, ended).then((result) => {
      this.#open.delete(running);
      // An answer to a stopped cell could reach it ahead of the stop, and run its `catch`.
      if (!result || ended.aborted) return;
      this.#failedSinceLastCall ||= "error" in result;
      this.#answer(call.callId, result);
    });
    this.#open.add(running);
    return running;
  }

  /** Takes no more calls, and lets only those finish that have begun to change something. */
  async finish(): Promise<void> {
    this.#ended.abort();
    await Promise.all(this.#open);
  }

  /** Cancels the open calls and takes no more. Resolves once each has its final record. */
  async stop(): Promise<void> {
    this.#stop.abort();
    await this.finish();
    // What stops a cell may be stopping its background commands too.
    await Promise.all(this.#effects.flatMap(({ stopped }) => stopped ?? []));
  }

  /** As things stand now, since a background command can end at any time. */
  report(): string {
    const effects = this.#effects.map(({ item, outlivedCall }) => ({ ...item, wasBackground: outlivedCall }));
    return reportCalls(effects, this.#reads);
  }

  #answer(callId: CallId, result: Result): void {
    const { host } = this.#parts;
    if ("error" in result) return host.answer(callId, result);
    const { output = null } = result;
    if (typeof output === "string" && output.length > LONG_TEXT_CHARS && host.answerText)
      host.answerText(callId, output);
    else host.answer(callId, { json: JSON.stringify(output) });
  }

  /** Gives no answer once the script has ended. */
  async #run(
    { tool: name, inputJson }: NestedCall,
    child: ChildCaller | undefined,
    ended: AbortSignal,
  ): Promise<Result | undefined> {
    const tool = this.#parts.tools.find(name);
    if (!tool) return this.#failure(`No tool named ${name} was offered to this cell.`);
    if (this.#open.size >= MAX_OPEN_CALLS) return { error: `A cell may have at most ${MAX_OPEN_CALLS} calls open.` };

    // Only a saved cell's own calls count as work, so that one which loops hands back as any cell does.
    const result = await (isSaved(tool)
      ? this.#throughGate(tool.calledBy(this.#parts.runnerFor(child)), inputJson, UNWATCHED, ended)
      : this.monitor.watch((observer) =>
          this.#throughGate(child ? withSource(tool, child.source) : tool, inputJson, observer, ended),
        ));
    const hasEffect = changesSomething(result.record.item);
    if (hasEffect) this.#effects.push(result.record);
    else if (!isSaved(tool)) this.#reads++;
    if (ended.aborted) {
      this.#hadLateEffects ||= hasEffect;
      if (hasEffect && !("error" in result && result.error.code === "cancelled"))
        this.#parts.finishedLate(tool, result);
      return undefined;
    }
    if ("error" in result) return this.#failure(result.error.message);
    this.#parts.answering(result.output);
    return { output: result.output };
  }

  /** A failure may end the script. It waits, so that whether the calls beside it start is not a matter of timing. */
  async #failure(error: string): Promise<Result> {
    await this.#judged;
    return { error };
  }

  async #throughGate(
    tool: Tool,
    inputJson: string | undefined,
    watcher: CallObserver,
    ended: AbortSignal,
  ): Promise<GateResult> {
    const judged = Promise.withResolvers<void>();
    this.#judged = this.#judged.then(() => judged.promise);
    const observer: CallObserver = {
      printed: (command) => watcher.printed(command),
      asking(isAsking) {
        judged.resolve();
        watcher.asking(isAsking);
      },
    };
    const onRun = (record: CallRecord): void => {
      judged.resolve();
      if (changesSomething(record.item)) this.#running.add(record);
    };
    if (this.#seen.size % CALLS_PER_BATCH === 0) this.#batchMayStart = this.#batchMayStart.then(() => setImmediate());
    await this.#batchMayStart;
    const call = { tool, inputJson, origin: this.#origin, observer, onRun, stop: this.#stop.signal };
    const result = await this.#parts.gate.call(call, ended).finally(judged.resolve);
    this.#running.delete(result.record);
    return result;
  }
}
