/** Runs a bounded number of jobs at once, and the rest in their order of arrival. */
export class Limiter {
  #free: number;
  /** What wakes each waiting job, and its signal. */
  readonly #waiting = new Map<(granted: boolean) => void, AbortSignal>();
  /** Thousands of calls share a cell's signal, and adding a listener takes longer for each one that it has. */
  readonly #heard = new WeakSet<AbortSignal>();

  constructor(slots: number) {
    this.#free = slots;
  }

  /** An abort takes a waiting job out of the queue. A job that has begun watches the signal itself. */
  async run<Result>(job: () => Promise<Result>, signal: AbortSignal): Promise<Result> {
    signal.throwIfAborted();
    if (this.#free > 0) this.#free--;
    else if (!(await this.#slot(signal))) throw signal.reason;
    try {
      signal.throwIfAborted();
      return await job();
    } finally {
      const [next] = this.#waiting.keys();
      if (next) this.#wake(next, true);
      else this.#free++;
    }
  }

  #slot(signal: AbortSignal): Promise<boolean> {
    if (!this.#heard.has(signal)) {
      this.#heard.add(signal);
      signal.addEventListener("abort", () => {
        for (const [waiter, own] of this.#waiting) if (own === signal) this.#wake(waiter, false);
      });
    }
    return new Promise((resolve) => this.#waiting.set(resolve, signal));
  }

  #wake(waiter: (granted: boolean) => void, granted: boolean): void {
    this.#waiting.delete(waiter);
    waiter(granted);
  }
}
