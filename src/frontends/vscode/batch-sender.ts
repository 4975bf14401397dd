import { setTimeout as sleep } from "node:timers/promises";

const MIN_INTERVAL_MS = 20;
/** VS Code's window can process this many items without delaying typing. */
const MAX_BATCH_SIZE = 1000;

/**
 * Sends items to the window in batches, each only once the one before it has arrived. The window reads its messages one
 * by one, so on a busy machine or a slow link a message for every item would queue up ahead of everything else.
 * The call that finds the sender idle waits for every batch, and rejects if one cannot be delivered.
 */
export function batchSender<Item>(deliver: (batch: Item[]) => unknown): (items: readonly Item[]) => Promise<void> {
  const queued: Item[] = [];
  let busy = false;
  return async (items) => {
    for (const item of items) queued.push(item);
    if (busy) return;
    busy = true;
    try {
      while (queued.length > 0) await Promise.all([deliver(queued.splice(0, MAX_BATCH_SIZE)), sleep(MIN_INTERVAL_MS)]);
    } finally {
      busy = false;
    }
  };
}
