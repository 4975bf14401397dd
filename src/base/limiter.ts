type Waiter = (granted: boolean) => void;

/**
 * Runs a bounded number of jobs at once. Each cell and each turn has a signal of its own, and the waiting jobs are
 * taken from each signal in turn, so that one with thousands holds up no other.
 */
export class Limiter {
  #free: number;
  /** The signal whose turn is next comes first. */
  readonly #queues = new Map<AbortSignal, Set<Waiter>>();
  /** One abort listener for each signal: thousands of calls share one, and each listener slows adding the next. */
  readonly #listenedTo = new WeakSet<AbortSignal>();

  constructor(slots: number) {
    this.#free = slots;
  }

  get isFull(): boolean {
    return this.#free === 0;
  }

  /** An abort takes a waiting job out of the queue. A job that has begun watches the signal itself. */
  async run<Result>(job: () => Promise<Result>, signal: AbortSignal): Promise<Result> {
    signal.throwIfAborted();
    if (this.#free > 0) this.#free--;
    else if (!(await this.#waitForSlot(signal))) throw signal.reason;
    try {
      signal.throwIfAborted();
      return await job();
    } finally {
      this.#release();
    }
  }

  #waitForSlot(signal: AbortSignal): Promise<boolean> {
    if (!this.#listenedTo.has(signal)) {
      this.#listenedTo.add(signal);
      signal.addEventListener("abort", () => {
        for (const waiter of this.#queues.get(signal) ?? []) waiter(false);
        this.#queues.delete(signal);
      });
    }
    return new Promise((resolve) =>
      this.#queues.set(signal, (this.#queues.get(signal) ?? new Set<Waiter>()).add(resolve)),
    );
  }

  #release(): void {
    const [[signal, queue] = []] = this.#queues;
    const [next] = queue ?? [];
    if (!signal || !queue || !next) {
      this.#free++;
      return;
    }
    queue.delete(next);
    this.#queues.delete(signal);
    if (queue.size > 0) this.#queues.set(signal, queue);
    next(true);
  }
}
