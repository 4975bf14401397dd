import { getOrInsert } from "./maps.ts";

type Waiter = (granted: boolean) => void;

/**
 * Runs a bounded number of jobs at once. Each cell and each turn has a signal of its own, and the waiting jobs are
 * taken from each signal in turn, so that one with thousands holds up no other.
 */
export class Limiter {
  #slots: number;
  #free: number;
  /** The signal whose turn is next comes first. */
  readonly #queues = new Map<AbortSignal, Set<Waiter>>();
  /** One abort listener for each signal: thousands of calls share one, and each listener slows adding the next. */
  readonly #listenedTo = new WeakSet<AbortSignal>();

  constructor(slots: number) {
    this.#free = this.#slots = slots;
  }

  get isFull(): boolean {
    return this.#free <= 0;
  }

  /** More jobs are running than it has slots, since it was made smaller. */
  get isOverfull(): boolean {
    return this.#free < 0;
  }

  resize(slots: number): void {
    this.#free += slots - this.#slots;
    this.#slots = slots;
    this.#grant();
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

  /** For a job that may give its slot up midway. Gives the function that does that, which acts only once. */
  async acquire(signal: AbortSignal): Promise<() => void> {
    signal.throwIfAborted();
    if (this.#free > 0) this.#free--;
    else if (!(await this.#waitForSlot(signal))) throw signal.reason;
    let isHeld = true;
    return () => {
      if (isHeld) this.#release();
      isHeld = false;
    };
  }

  #waitForSlot(signal: AbortSignal): Promise<boolean> {
    if (!this.#listenedTo.has(signal)) {
      this.#listenedTo.add(signal);
      signal.addEventListener("abort", () => {
        for (const waiter of this.#queues.get(signal) ?? []) waiter(false);
        this.#queues.delete(signal);
      });
    }
    return new Promise((resolve) => getOrInsert(this.#queues, signal, () => new Set()).add(resolve));
  }

  #release(): void {
    this.#free++;
    this.#grant();
  }

  #grant(): void {
    while (this.#free > 0) {
      const [[signal, queue] = []] = this.#queues;
      const [next] = queue ?? [];
      if (!signal || !queue || !next) return;
      this.#free--;
      queue.delete(next);
      this.#queues.delete(signal);
      if (queue.size > 0) this.#queues.set(signal, queue);
      next(true);
    }
  }
}
