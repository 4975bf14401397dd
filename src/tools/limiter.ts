/** Runs a bounded number of jobs at once, and the rest in their order of arrival. */
export class Limiter {
  #free: number;
  readonly #waiting = new Set<() => void>();

  constructor(slots: number) {
    this.#free = slots;
  }

  /** An abort takes a waiting job out of the queue. A job that has begun watches the signal itself. */
  async run<Result>(job: () => Promise<Result>, signal: AbortSignal): Promise<Result> {
    signal.throwIfAborted();
    if (this.#free > 0) this.#free--;
    else await this.#slot(signal);
    try {
      signal.throwIfAborted();
      return await job();
    } finally {
      const [next] = this.#waiting;
      if (next) next();
      else this.#free++;
    }
  }

  #slot(signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        this.#waiting.delete(leave);
        signal.removeEventListener("abort", leave);
        if (signal.aborted) reject(signal.reason);
        else resolve();
      };
      this.#waiting.add(leave);
      signal.addEventListener("abort", leave);
    });
  }
}
