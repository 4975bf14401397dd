import { setMaxListeners } from "node:events";
import type { CallOrigin } from "../../gate/call-record.ts";
import type { Gate } from "../../gate/gate.ts";
import type { CallItem, CommandItem } from "../../protocol/app/items.ts";
import type { CallId } from "../../protocol/ids.ts";
import type { Catalog } from "../catalog/catalog.ts";
import type { CallResult, HostSession, NestedCall } from "../host.ts";
import { QUIET_MS, QuietWatch } from "../waiting/quiet.ts";
import { changesSomething, reportCalls } from "./call-report.ts";

/** Above what any host keeps open, so only one that ignores its own limit meets it. */
const MAX_OPEN_CALLS = 8192;

export interface NestedCallPorts {
  origin: CallOrigin;
  catalog: Catalog;
  gate: Gate;
  host: HostSession;
  /** `open`, `asking` or `quiet` has changed. */
  changed(): void;
}

/** One cell's tool calls, from the host to the gate and back. The host is trusted for none of it. */
export class NestedCalls {
  readonly #ports: NestedCallPorts;
  readonly #stop = new AbortController();
  readonly #seen = new Set<CallId>();
  readonly #open = new Set<Promise<void>>();
  readonly #effects: CallItem[] = [];
  readonly #quiet = new Map<CallId, CommandItem>();
  readonly #reportedQuiet = new Set<CallId>();
  #quietReports = 0;
  #reads = 0;
  #asking = 0;

  constructor(ports: NestedCallPorts) {
    this.#ports = ports;
    setMaxListeners(0, this.#stop.signal);
  }

  get open(): boolean {
    return this.#open.size > 0;
  }

  /** A call is waiting for the person. */
  get asking(): boolean {
    return this.#asking > 0;
  }

  /** An awaited command has gone quiet, and the model has not been told. */
  get quiet(): boolean {
    return this.#quiet.size > 0;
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
      if (!this.#stop.signal.aborted) this.#ports.host.answer(call.callId, result);
      this.#ports.changed();
    });
    this.#open.add(running);
    this.#ports.changed();
  }

  /** Cancels the open calls and takes no more. Resolves once each has its final record. */
  async stop(): Promise<void> {
    this.#stop.abort();
    await Promise.all(this.#open);
  }

  /** The commands that have gone quiet. Each is given once, and the cell's next one has to be quiet for longer. */
  takeQuiet(): CommandItem[] {
    const commands = [...this.#quiet.values()];
    for (const callId of this.#quiet.keys()) this.#reportedQuiet.add(callId);
    if (commands.length > 0) this.#quietReports = Math.min(this.#quietReports + 1, 4);
    this.#quiet.clear();
    return commands;
  }

  report(): string {
    return reportCalls(this.#effects, this.#reads);
  }

  async #run({ callId, tool: name, inputJson }: NestedCall): Promise<CallResult> {
    const { catalog, gate, origin } = this.#ports;
    const tool = catalog.find(name);
    if (!tool) return { error: `No tool named ${name} was offered to this cell.` };
    if (this.#open.size >= MAX_OPEN_CALLS) return { error: `A cell may have at most ${MAX_OPEN_CALLS} calls open.` };

    let watch: QuietWatch | undefined;
    const printed = (command: CommandItem): void => (watch ??= this.#watchForQuiet(callId)).printed(command);
    const asking = (open: boolean): void => {
      watch?.asking(open);
      this.#asking += open ? 1 : -1;
      this.#ports.changed();
    };
    const result = await gate.call({ ...origin, tool, inputJson, asking, printed }, this.#stop.signal);
    watch?.stop();
    if (changesSomething(result.record.item)) this.#effects.push(result.record.item);
    else this.#reads++;
    return "error" in result ? { error: result.error.message } : { json: JSON.stringify(result.output ?? null) };
  }

  #watchForQuiet(callId: CallId): QuietWatch {
    return new QuietWatch({
      quietMs: () => QUIET_MS * 4 ** this.#quietReports,
      changed: (command) => {
        if (command && !this.#reportedQuiet.has(callId)) this.#quiet.set(callId, command);
        else this.#quiet.delete(callId);
        this.#ports.changed();
      },
    });
  }
}
