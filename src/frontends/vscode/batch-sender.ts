import { setTimeout as sleep } from "node:timers/promises";

const MIN_INTERVAL_MS = 20;
/** VS Code's window can process this many items without delaying typing. */
const MAX_BATCH_SIZE = 1000;

/**
 * Sends items to the window in batches, each only once the one before it has arrived. The window reads its messages one
 * by one, so on a busy machine or a slow link a message for every item would queue up ahead of everything else.
 */
export class BatchSender<Item> {
  readonly #deliver: (batch: Item[]) => PromiseLike<unknown> | undefined;
  readonly #queued: Item[] = [];
  #busy = false;

  constructor(deliver: (batch: Item[]) => PromiseLike<unknown> | undefined) {
    this.#deliver = deliver;
  }

  /** The call that finds the sender idle waits for every batch, and rejects if one cannot be delivered. */
  async send(items: readonly Item[]): Promise<void> {
    for (const item of items) this.#queued.push(item);
    if (this.#busy) return;
    this.#busy = true;
    try {
      while (this.#queued.length > 0)
        await Promise.all([this.#deliver(this.#queued.splice(0, MAX_BATCH_SIZE)), sleep(MIN_INTERVAL_MS)]);
    } finally {
      this.#busy = false;
    }
  }
}
