/** A host sends each call as the cell makes it, so calls made together can arrive this far apart. */
const QUIET_MS = 100;
/** How long the calls that are still being judged hold a question back, after the last that joined it. */
const PATIENCE_MS = 1000;

/** Tells when the calls that were made together have all come, so that they can be asked about together. */
export class ApprovalBatcher {
  readonly #complete: () => void;
  #beingJudged = 0;
  #patience: NodeJS.Timeout | undefined;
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
    clearTimeout(this.#patience);
    this.#patience = setTimeout(() => this.#end(), PATIENCE_MS);
    this.#endIfQuiet();
  }

  #endIfQuiet(): void {
    if (!this.#patience || this.#beingJudged > 0) return;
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
    clearTimeout(this.#patience);
    this.#patience = this.#quiet = undefined;
    this.#complete();
  }
}
