import { Countdown } from "./countdown.ts";

/** A wait that begins after the person has asked for the model still lets a quick call end. */
const GRACE_MS = 1000;

export interface WaitLimits {
  /** What the model asked for, if it did. */
  yieldMs?: number | undefined;
  ceilingMs: number;
  /** Aborts when the person wants the model to have control back. */
  wake: AbortSignal;
}

/** How long the model is kept waiting for one cell or command. Its clock stands still while the person is asked. */
export class Patience {
  readonly #limit: Countdown;
  readonly #wake: AbortSignal;
  readonly #giveUp: () => void;
  readonly #grace: NodeJS.Timeout | undefined;

  constructor(limitMs: number, wake: AbortSignal, giveUp: () => void) {
    this.#limit = new Countdown(limitMs, giveUp);
    this.#wake = wake;
    this.#giveUp = giveUp;
    if (wake.aborted) this.#grace = setTimeout(giveUp, GRACE_MS);
    wake.addEventListener("abort", giveUp);
    this.#limit.run();
  }

  asking(open: boolean): void {
    if (open) this.#limit.hold();
    else this.#limit.run();
  }

  end(): void {
    this.#limit.hold();
    clearTimeout(this.#grace);
    this.#wake.removeEventListener("abort", this.#giveUp);
  }
}
