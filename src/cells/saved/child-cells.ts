import { setMaxListeners } from "node:events";
import { abortable } from "../../base/abortable.ts";
import { CodeModeError } from "../../base/errors.ts";
import { Limiter } from "../../base/limiter.ts";
import type { Content } from "../../protocol/content.ts";
import type { CellId } from "../../protocol/ids.ts";
import type { HostSession, NestedCall, OfferedTool } from "../host.ts";
import { callingProgram, locateError, runProgram } from "./program.ts";
import type { SavedCode } from "./tool.ts";

const MAX_DEPTH = 8;
/** Together the depths take half of the cells that a session may run. */
const CELLS_PER_DEPTH = 16;

/** A child cell, as the maker of a call. */
export interface ChildCaller {
  /** 1 for a saved cell that an ordinary cell called. */
  depth: number;
  source: string;
  /** Aborts when its open calls are no longer wanted. */
  ended: AbortSignal;
}

/** The ordinary cell at the top of a chain of calls. It answers for all that its children do. */
export interface RootCell {
  cellId: CellId;
  host: HostSession;
  tools: readonly OfferedTool[];
  print(output: Content[]): void;
  /** Resolves once the call has ended. */
  take(call: NestedCall, child: ChildCaller): Promise<void>;
}

/** What a session does with the host's events for a child cell. */
interface Child {
  root: RootCell;
  take(call: NestedCall): void;
  /** True only the first time. */
  claimCommit(): boolean;
}

/** The saved cells that are running in one session. They have no cards: their calls and output are their root's. */
export class ChildCells {
  readonly #running = new Map<CellId, Child>();
  /** A cell waits only for deeper ones, so a queue for each depth cannot deadlock, as a single one would. */
  readonly #slots = Array.from({ length: MAX_DEPTH }, () => new Limiter(CELLS_PER_DEPTH));
  #lastSerial = 0;

  get(cellId: CellId): Child | undefined {
    return this.#running.get(cellId);
  }

  /** `signal` aborts when the caller ends, which stops the child. */
  async run(root: RootCell, depth: number, code: SavedCode, input: unknown, signal: AbortSignal): Promise<unknown> {
    const slots = this.#slots[depth - 1];
    if (!slots) {
      const message = `Saved cells can call each other at most ${MAX_DEPTH} deep. Use a loop, or a function in the file.`;
      throw new CodeModeError("limit_exceeded", message);
    }
    return abortable(
      slots.run(() => this.#run(root, depth, code, input, signal), signal),
      signal,
    );
  }

  async #run(root: RootCell, depth: number, code: SavedCode, input: unknown, signal: AbortSignal): Promise<unknown> {
    const { host, tools } = root;
    const cellId = `${root.cellId}.${++this.#lastSerial}` as CellId;
    const source = callingProgram(code.module, input);
    const abandoned = new AbortController();
    const caller = { depth, source, ended: AbortSignal.any([signal, abandoned.signal]) };
    setMaxListeners(0, caller.ended);
    const open = new Set<Promise<void>>();
    let commits = 0;
    this.#running.set(cellId, {
      root,
      claimCommit: () => ++commits === 1,
      take(call) {
        const running = root.take(call, caller).then(() => void open.delete(running));
        open.add(running);
      },
    });
    // A host that fails here is lost, which ends the child too.
    const terminate = (): void => void host.terminate(cellId).catch(() => {});
    signal.addEventListener("abort", terminate);
    try {
      const ending = await runProgram(host, { cellId, source, tools }, (output) => root.print(output));
      if ("value" in ending) return ending.value;
      throw new CodeModeError("tool_failed", locateError(code.label, code.module, ending.error));
    } finally {
      signal.removeEventListener("abort", terminate);
      this.#running.delete(cellId);
      // Only if need be: the file tools take this signal for the root's end, and forget what it has read.
      if (open.size > 0) abandoned.abort();
      await Promise.all(open);
    }
  }
}
