/** Waits for a cell's output so far. A host holds output back for a moment, and a child's would otherwise pass it. */
export class Flusher {
  readonly #askHost: () => void;
  #next: PromiseWithResolvers<void> | undefined;

  constructor(askHost: () => void) {
    this.#askHost = askHost;
  }

  /** Resolves once the cell's next outcome has been printed. */
  flush(): Promise<void> {
    if (!this.#next) this.#askHost();
    return (this.#next ??= Promise.withResolvers()).promise;
  }

  /** The flush that an outcome answers. Take it as the outcome arrives, and resolve it once that is printed. */
  takeWaiting(): PromiseWithResolvers<void> | undefined {
    const waiting = this.#next;
    this.#next = undefined;
    return waiting;
  }
}
