import { Limiter } from "../../base/limiter.ts";
import type { Model, ModelProgress, ModelReply, ModelRequest } from "../../models/model.ts";
import { PrefixWarming } from "./prefix-warming.ts";

/**
 * Bounds the model requests that a thread's agents and `ask_model` have in flight. Only a request holds a slot, so an
 * agent that waits for its own agents holds none, and the person's own turn does not pass through here at all.
 *
 * The bound follows a provider's rate limit as TCP does: it halves at a refusal, and grows by one for each round of
 * requests that succeed.
 */
export class RequestLimiter {
  readonly #setting: () => number;
  readonly #slots = new Limiter(0);
  readonly #prefixes = new PrefixWarming();
  /** Infinite until a provider limits the rate. */
  #tolerated = Infinity;
  /** Counts the cuts. The requests that were in flight at one say nothing about the new bound. */
  #cuts = 0;
  #successes = 0;

  constructor(setting: () => number) {
    this.#setting = setting;
  }

  get bound(): number {
    return Math.min(this.#setting(), this.#tolerated);
  }

  wrap(model: Model): Model {
    return { ...model, respond: (...args) => this.#respond(model, ...args) };
  }

  async #respond(
    model: Model,
    request: ModelRequest,
    onProgress: (progress: ModelProgress) => void,
    signal: AbortSignal,
  ): Promise<ModelReply> {
    this.#slots.resize(this.bound);
    let release = await this.#slots.acquire(signal);
    let markCached: (() => void) | undefined;
    try {
      markCached = await this.#prefixes.awaitTurn(model.id, request, signal);
      let cuts = this.#cuts;
      const watch = (progress: ModelProgress): void => {
        if (progress.type !== "retry") markCached?.();
        else if (progress.isRateLimit && cuts === this.#cuts) this.#cut();
        onProgress(progress);
      };
      // A request keeps its slot while it backs off, or the next in line would meet the same refusal.
      const beforeRetry = async (): Promise<void> => {
        if (this.#slots.isOverfull) {
          release();
          // With a signal of its own, it does not queue behind all the other calls of its cell.
          release = await this.#slots.acquire(AbortSignal.any([signal]));
        }
        cuts = this.#cuts;
      };
      const reply = await model.respond({ ...request, beforeRetry }, watch, signal);
      if (cuts === this.#cuts) this.#succeeded();
      return reply;
    } finally {
      markCached?.();
      release();
    }
  }

  #cut(): void {
    this.#cuts++;
    this.#tolerate(Math.max(1, Math.floor(this.bound / 2)));
  }

  #succeeded(): void {
    if (this.#tolerated < this.#setting() && ++this.#successes >= this.#tolerated) this.#tolerate(this.#tolerated + 1);
  }

  #tolerate(requests: number): void {
    this.#tolerated = requests;
    this.#successes = 0;
    this.#slots.resize(this.bound);
  }
}
