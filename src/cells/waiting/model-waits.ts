import type { CallMonitor } from "./call-monitor.ts";
import { startWaitTimeout } from "./wait-timeout.ts";

/** With no yield time given, a cell that goes this long without a tool call gives the model control back. */
const NO_CALL_MS = 30_000;
/** A repeated wait lasts at least this long, so that a yield time of 0 cannot be used to poll. */
const LEAST_POLL_MS = 250;

/** What the model and the settings ask of one `exec` or `wait`. */
export interface WaitRequest {
  /** The yield time, if the model gave one. */
  yieldMs?: number | undefined;
  /** From `codeMode.maxWaitMinutes`. */
  ceilingMs: number;
  /** Aborts when the person wants the model to stop waiting. */
  wake: AbortSignal;
}

interface AwaitedCell {
  calls: CallMonitor;
  /** Has the host yield with the output so far. */
  flush(): void;
  /** The cell is being stopped, or its end is being recorded. */
  isEnding(): boolean;
}

interface Wait {
  /** Its time is up, and it only waits for the host to hand over the output so far. */
  flushing: boolean;
  release(): void;
}

/** The model's waits for one cell, one at a time: how long each lasts, and what ends it. */
export class ModelWaits {
  readonly #cell: AwaitedCell;
  #wait: Wait | undefined;
  #hasUnseenYield = false;
  #isFirst = true;
  #emptyWaits = 0;

  constructor(cell: AwaitedCell) {
    this.#cell = cell;
  }

  get isWaiting(): boolean {
    return this.#wait !== undefined;
  }

  /** The cell has yielded with output while the model was not waiting. */
  get hasUnseenYield(): boolean {
    return this.#hasUnseenYield;
  }

  /** Resolves when the cell yields, the time is up, the signal aborts, or on `release`. */
  async wait({ yieldMs, ceilingMs, wake }: WaitRequest, signal: AbortSignal): Promise<void> {
    // Polling costs a model request each time, so a wait that brought nothing makes the next one longer.
    const lengthened = (ms: number): number => Math.min(ms * 4 ** this.#emptyWaits, ceilingMs);
    const limitMs = lengthened(Math.max(yieldMs ?? ceilingMs, this.#emptyWaits > 0 ? LEAST_POLL_MS : 0));
    const { promise, resolve: release } = Promise.withResolvers<void>();
    const wait: Wait = (this.#wait = { flushing: false, release });
    // A yield time that the model gave is the only limit.
    const idleMs = yieldMs === undefined ? lengthened(NO_CALL_MS) : undefined;
    const limits = { limitMs, idleMs, endsWhenQuiet: yieldMs === undefined, wake };
    using _timeout = startWaitTimeout(this.#cell.calls, limits, () => {
      if (wait.flushing) return;
      wait.flushing = true;
      this.#cell.flush();
    });
    // A cell that is being stopped ends in a moment, and the model should get that rather than "still running".
    const abandon = (): void => (this.#cell.isEnding() ? undefined : release());
    signal.addEventListener("abort", abandon);
    await promise;
    signal.removeEventListener("abort", abandon);
    this.#wait = undefined;
  }

  /** The model has been given the output so far, whether or not it waited first. */
  answered({ yieldMs }: WaitRequest, hadOutput: boolean, signal: AbortSignal): void {
    // An `exec` that asked to return early is no poll.
    const polled = !signal.aborted && (!this.#isFirst || yieldMs === undefined);
    if (polled) this.#emptyWaits = hadOutput ? 0 : Math.min(this.#emptyWaits + 1, 10);
    this.#isFirst = this.#hasUnseenYield = false;
  }

  /** `byCell`: it called `yield_control()`. */
  yielded(byCell: boolean, hasOutput: boolean): void {
    if (!this.#wait) this.#hasUnseenYield ||= byCell && hasOutput;
    else if (byCell || this.#wait.flushing) this.release();
  }

  release(): void {
    this.#wait?.release();
  }
}
