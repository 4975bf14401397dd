import { setMaxListeners } from "node:events";
import { setImmediate } from "node:timers/promises";
import type { Gate } from "../../gate/gate.ts";
import { type CallItem, changesSomething } from "../../protocol/app/items.ts";
import type { CallId } from "../../protocol/ids.ts";
import type { CallOrigin } from "../../tools/tool.ts";
import type { CellTools } from "../catalog/thread-catalog.ts";
import type { HostSession, NestedCall } from "../host.ts";
import { CallMonitor } from "../waiting/call-monitor.ts";
import { reportCalls } from "./call-report.ts";

/** Above what any host keeps open, so only one that ignores its own limit meets it. */
const MAX_OPEN_CALLS = 8192;
/** A cell can send thousands of calls at once, so the event loop gets a turn after this many have started. */
const CALLS_PER_BATCH = 50;
const LONG_TEXT_CHARS = 1_000_000;

type Result = { output: unknown } | { error: string };

/** One cell's tool calls, from the host to the gate and back. The host is trusted for none of it. */
export class NestedCalls {
  readonly monitor = new CallMonitor();
  readonly #origin: CallOrigin;
  readonly #tools: CellTools;
  readonly #gate: Gate;
  readonly #host: HostSession;
  readonly #stop = new AbortController();
  readonly #seen = new Set<CallId>();
  readonly #open = new Set<Promise<void>>();
  readonly #effects: CallItem[] = [];
  #reads = 0;
  /** Resolves when the latest batch of calls may start. */
  #batchMayStart = Promise.resolve();

  constructor(origin: CallOrigin, tools: CellTools, gate: Gate, host: HostSession) {
    this.#origin = origin;
    this.#tools = tools;
    this.#gate = gate;
    this.#host = host;
    setMaxListeners(0, this.#stop.signal);
  }

  get hadEffects(): boolean {
    return this.#effects.length > 0;
  }

  take(call: NestedCall): void {
    // An effect happens at most once, even if the host sends its call twice.
    if (this.#stop.signal.aborted || this.#seen.has(call.callId)) return;
    this.#seen.add(call.callId);
    const running = this.#run(call).then((result) => {
      this.#open.delete(running);
      // An answer to a stopped cell could reach it ahead of the stop, and run its `catch`.
      if (!this.#stop.signal.aborted) this.#answer(call.callId, result);
    });
    this.#open.add(running);
  }

  /** Cancels the open calls and takes no more. Resolves once each has its final record. */
  async stop(): Promise<void> {
    this.#stop.abort();
    await Promise.all(this.#open);
  }

  report(): string {
    return reportCalls(this.#effects, this.#reads);
  }

  #answer(callId: CallId, result: Result): void {
    const host = this.#host;
    if ("error" in result) return host.answer(callId, result);
    const { output = null } = result;
    if (typeof output === "string" && output.length > LONG_TEXT_CHARS && host.answerText)
      host.answerText(callId, output);
    else host.answer(callId, { json: JSON.stringify(output) });
  }

  async #run({ tool: name, inputJson }: NestedCall): Promise<Result> {
    const tool = this.#tools.find(name);
    if (!tool) return { error: `No tool named ${name} was offered to this cell.` };
    if (this.#open.size >= MAX_OPEN_CALLS) return { error: `A cell may have at most ${MAX_OPEN_CALLS} calls open.` };

    const result = await this.monitor.watch(async (observer) => {
      if (this.#seen.size % CALLS_PER_BATCH === 0) this.#batchMayStart = this.#batchMayStart.then(() => setImmediate());
      await this.#batchMayStart;
      return this.#gate.call({ tool, inputJson, origin: this.#origin, observer }, this.#stop.signal);
    });
    if (changesSomething(result.record.item)) this.#effects.push(result.record.item);
    else this.#reads++;
    return "error" in result ? { error: result.error.message } : { output: result.output };
  }
}
