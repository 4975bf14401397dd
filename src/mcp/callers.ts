import type { OutsideEffects } from "../tools/planned-call.ts";

/** A call that is open, through whose thread the person can be asked. */
export interface Caller {
  effects: OutsideEffects;
  /** Aborts when the call has ended. */
  signal: AbortSignal;
}

/** A server's open calls. Nothing says which of them a connection or a question is for, so the newest stands for all. */
export class Callers {
  readonly #open = new Set<Caller>();
  #questions = 0;
  #askedAt = -Infinity;

  /** The last moment at which a question was open. */
  get askedAt(): number {
    return this.#questions > 0 ? performance.now() : this.#askedAt;
  }

  get newest(): Caller | undefined {
    return [...this.#open].at(-1);
  }

  async during<Result>(effects: OutsideEffects | undefined, work: () => Promise<Result>): Promise<Result> {
    if (!effects) return work();
    const ended = new AbortController();
    const caller = { effects, signal: ended.signal };
    this.#open.add(caller);
    try {
      return await work();
    } finally {
      this.#open.delete(caller);
      ended.abort();
    }
  }

  /** Puts a question through the newest call, and through the next if that one ends first. Undefined if none is open. */
  async ask<Answer>(question: (caller: Caller) => Promise<Answer>): Promise<Answer | undefined> {
    for (let caller = this.newest; caller; caller = this.newest) {
      this.#questions++;
      try {
        return await question(caller);
      } catch (error) {
        if (!caller.signal.aborted) throw error;
      } finally {
        this.#questions--;
        this.#askedAt = performance.now();
      }
    }
    return undefined;
  }
}
