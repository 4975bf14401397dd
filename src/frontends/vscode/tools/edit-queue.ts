import { abortable } from "../../../base/abortable.ts";
import type { Mutex } from "../../../base/mutex.ts";
import type { PlannedWrite } from "../../../tools/planned-call.ts";

/** An edit that has not begun to write by then is waiting for approval, and stops blocking the others. */
const APPROVAL_GRACE_MS = 3000;

/** Plans a cell's parallel edits one after another, so that each starts from the text that the previous one left. */
export async function queueEdit<Output>(
  queue: Mutex,
  plan: () => Promise<PlannedWrite<Output>>,
  write: (edit: PlannedWrite<Output>) => Promise<Output>,
  signal: AbortSignal,
): Promise<Output> {
  const [acquired, released] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  void queue.run(() => {
    acquired.resolve();
    return released.promise;
  });
  let graceTimer: NodeJS.Timeout | undefined;
  try {
    await abortable(acquired.promise, signal);
    const planned = await plan();
    graceTimer = setTimeout(released.resolve, APPROVAL_GRACE_MS);
    return await write({
      ...planned,
      run(effects, running) {
        clearTimeout(graceTimer);
        return planned.run(effects, running);
      },
    });
  } finally {
    clearTimeout(graceTimer);
    released.resolve();
  }
}
