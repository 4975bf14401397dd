/** Work that was started and left running, so that it can be waited for later. */
export class PendingWork {
  readonly #running = new Set<Promise<unknown>>();

  /** Gives a promise that settles as `work` does. */
  add<Result>(work: Promise<Result>): Promise<Result> {
    const tracked: Promise<Result> = work.finally(() => this.#running.delete(tracked));
    this.#running.add(tracked);
    return tracked;
  }

  /** Resolves once none is left, however it ended. Work that is added meanwhile counts too. */
  async settled(): Promise<void> {
    while (this.#running.size > 0) await Promise.allSettled(this.#running);
  }
}
