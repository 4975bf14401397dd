/** A host sends each call as the cell makes it, so calls made together can arrive this far apart. */
const QUIET_MS = 100;
/** The longest that calls still being judged can delay a question, counted from the last call that joined it. */
const MAX_DELAY_MS = 1000;

/** Debounces questions, so that calls which a cell makes together are asked about together. */
export class ApprovalBatcher {
  readonly #complete: () => void;
  #beingJudged = 0;
  #deadline: NodeJS.Timeout | undefined;
  #quiet: NodeJS.Timeout | undefined;

  constructor(complete: () => void) {
    this.#complete = complete;
  }

  async whileJudging<Result>(judge: () => Promise<Result>): Promise<Result> {
    this.#beingJudged++;
    try {
      return await judge();
    } finally {
      this.#beingJudged--;
      this.#endIfQuiet();
    }
  }

  /** A call has to ask. */
  joined(): void {
    clearTimeout(this.#deadline);
    this.#deadline = setTimeout(() => this.#end(), MAX_DELAY_MS);
    this.#endIfQuiet();
  }

  #endIfQuiet(): void {
    if (!this.#deadline || this.#beingJudged > 0) return;
    clearTimeout(this.#quiet);
    const quiet = setTimeout(() => {
      // A busy process runs its timers before it reads the calls that came meanwhile.
      setImmediate(() => {
        if (this.#beingJudged === 0 && this.#quiet === quiet) this.#end();
      });
    }, QUIET_MS);
    this.#quiet = quiet;
  }

  #end(): void {
    clearTimeout(this.#deadline);
    this.#deadline = this.#quiet = undefined;
    this.#complete();
  }
}
