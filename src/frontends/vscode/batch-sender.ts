import { setTimeout as sleep } from "node:timers/promises";

const REST_MS = 20;
/** The window takes in this many without holding up typing. */
const MOST_AT_ONCE = 1000;

/**
 * Sends items to the window in batches, each only once the one before it has arrived. The window reads its messages one
 * by one, so on a busy machine or a slow link a message for every item would queue up ahead of everything else.
 */
export class Relay<Item> {
  readonly #deliver: (batch: Item[]) => PromiseLike<unknown> | undefined;
  readonly #gathered: Item[] = [];
  #busy = false;

  constructor(deliver: (batch: Item[]) => PromiseLike<unknown> | undefined) {
    this.#deliver = deliver;
  }

  /** Rejects if a batch that this call set going could not be delivered. */
  async send(items: readonly Item[]): Promise<void> {
    for (const item of items) this.#gathered.push(item);
    if (this.#busy) return;
    this.#busy = true;
    try {
      while (this.#gathered.length > 0)
        await Promise.all([this.#deliver(this.#gathered.splice(0, MOST_AT_ONCE)), sleep(REST_MS)]);
    } finally {
      this.#busy = false;
    }
  }
}
