import { setMaxListeners } from "node:events";
import { abortable } from "../../base/abortable.ts";
import { CodeModeError } from "../../base/errors.ts";
import { Limiter } from "../../base/limiter.ts";
import type { Content } from "../../protocol/content.ts";
import type { CellId } from "../../protocol/ids.ts";
import type { CellOutcome, HostSession, NestedCall, OfferedTool } from "../host.ts";
import { Flusher } from "./flusher.ts";
import { callingProgram, locateError, locateWarning, runProgram } from "./program.ts";
import type { RunChild, SavedCode } from "./tool.ts";

const MAX_DEPTH = 8;
/** Together the depths take half of the cells that a session may run. */
const CELLS_PER_DEPTH = 16;
const TOO_DEEP = `Saved cells can call each other at most ${MAX_DEPTH} deep. Use a loop, or a function in the file.`;

/** A cell that calls a saved cell. */
interface Caller {
  /** 0 for an ordinary cell. */
  depth: number;
  /** Resolves once all that it and the cells above it have printed so far is on the card. */
  flush(): Promise<unknown>;
}

/** A child cell, as the maker of a call. */
export interface ChildCaller extends Caller {
  source: string;
  /** Aborts when its open calls are no longer wanted. */
  ended: AbortSignal;
}

/** The ordinary cell at the top of a chain of calls. It answers for all that its children do. */
export interface RootCell extends Caller {
  cellId: CellId;
  host: HostSession;
  tools: readonly OfferedTool[];
  print(output: Content[]): void;
  /** A child called `yield_control()`. */
  handBack(): void;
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

  /** How `parent` runs saved cells. The signal of each call aborts when the parent ends, which stops the child. */
  runnerFor(root: RootCell, parent: Caller = root): RunChild {
    return async (code, input, signal) => {
      const slots = this.#slots[parent.depth];
      if (!slots) throw new CodeModeError("limit_exceeded", TOO_DEEP);
      const running = slots.run(() => this.#run(root, parent, code, input, signal), signal);
      return abortable(running, signal);
    };
  }

  async #run(root: RootCell, parent: Caller, code: SavedCode, input: unknown, signal: AbortSignal): Promise<unknown> {
    const { host, tools } = root;
    const cellId = `${root.cellId}.${++this.#lastSerial}` as CellId;
    const source = callingProgram(code.module, input);
    const abandoned = new AbortController();
    const flusher = new Flusher(() => host.flush(cellId));
    const caller: ChildCaller = {
      depth: parent.depth + 1,
      source,
      ended: AbortSignal.any([signal, abandoned.signal]),
      flush: () => Promise.all([parent.flush(), flusher.flush()]),
    };
    const show = async (outcome: CellOutcome): Promise<void> => {
      const waiting = flusher.takeWaiting();
      // A parent that has ended has nothing left to come first.
      if (outcome.output.length > 0) await abortable(parent.flush(), signal).catch(() => {});
      root.print(outcome.output.map((piece) => locateWarning(code, piece)));
      waiting?.resolve();
      if (outcome.state === "yielded" && outcome.byCell) root.handBack();
    };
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
      const ending = await runProgram(host, { cellId, source, tools }, show);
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
