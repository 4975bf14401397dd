import type { NestedCalls } from "../session/nested-calls.ts";
import { Countdown } from "./countdown.ts";
import { Patience, type WaitLimits } from "./wait-timeout.ts";

/** With no yield time given, a cell that goes this long without a tool call gives the model control back. */
const NO_CALL_MS = 30_000;
/** The least that a repeated wait is held before it is lengthened, so that asking for no time cannot poll. */
const LEAST_POLL_MS = 250;

export interface WaitPorts {
  calls: Pick<NestedCalls, "asking" | "quiet" | "open">;
  /** Has the host yield with the output so far. */
  flush(): void;
  /** The cell is being stopped, or its end is being recorded. */
  isEnding(): boolean;
}

interface Wait {
  patience: Patience;
  /** Absent where the model gave a yield time, which is then the only one. */
  noCall: Countdown | undefined;
  /** Its time is up, and it only waits for the host to hand over the output so far. */
  flushing: boolean;
  release(): void;
}

/** The model's waits for one cell, one at a time: how long each is held, and what ends it. */
export class ModelWaits {
  readonly #ports: WaitPorts;
  #wait: Wait | undefined;
  #hasUnseenYield = false;
  #isFirst = true;
  #emptyWaits = 0;

  constructor(ports: WaitPorts) {
    this.#ports = ports;
  }

  get isWaiting(): boolean {
    return this.#wait !== undefined;
  }

  /** The cell has yielded with output while the model was not waiting. */
  get hasUnseenYield(): boolean {
    return this.#hasUnseenYield;
  }

  /** Resolves when the cell yields, the time is up, the signal aborts, or on `release`. */
  async hold({ yieldMs, ceilingMs, wake }: WaitLimits, signal: AbortSignal): Promise<void> {
    // Polling costs a model request each time, so a wait that brought nothing makes the next one longer.
    const lengthened = (ms: number): number => Math.min(ms * 4 ** this.#emptyWaits, ceilingMs);
    const limitMs = lengthened(Math.max(yieldMs ?? ceilingMs, this.#emptyWaits > 0 ? LEAST_POLL_MS : 0));
    const { promise, resolve: release } = Promise.withResolvers<void>();
    const timeUp = (): void => this.#flush(wait);
    // The end of a cell that is being stopped is moments away, and is the truer answer.
    const abandon = (): void => (this.#ports.isEnding() ? undefined : release());
    const noCall = yieldMs === undefined ? new Countdown(lengthened(NO_CALL_MS), timeUp) : undefined;
    const wait: Wait = { patience: new Patience(limitMs, wake, timeUp), noCall, flushing: false, release };

    this.#wait = wait;
    this.callsChanged();
    signal.addEventListener("abort", abandon);
    await promise;
    signal.removeEventListener("abort", abandon);
    wait.patience.end();
    noCall?.hold();
    this.#wait = undefined;
  }

  /** The model has been given what had gathered, whether or not it was held first. */
  answered({ yieldMs }: WaitLimits, hadOutput: boolean, signal: AbortSignal): void {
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

  callsChanged(): void {
    if (!this.#wait) return;
    const { calls } = this.#ports;
    const { patience, noCall } = this.#wait;
    patience.asking(calls.asking);
    if (!noCall) return;
    if (calls.quiet) this.#flush(this.#wait);
    if (calls.open) noCall.rewind();
    else noCall.run();
  }

  #flush(wait: Wait): void {
    if (wait.flushing) return;
    wait.flushing = true;
    this.#ports.flush();
  }
}
