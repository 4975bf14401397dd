import { abortable } from "../../../base/abortable.ts";
import { Mutex } from "../../../base/mutex.ts";
import type { PlannedWrite } from "../../../tools/planned-call.ts";

/** A plan that has not begun to run by then waits for the person. It holds up the rest no longer. */
const UNCLAIMED_MS = 3000;

/** Edits that a cell starts together are worked out one after another, each from the text that the last one left. */
export class EditQueue {
  readonly #mutex = new Mutex();

  async run<Output>(
    plan: () => Promise<PlannedWrite<Output>>,
    write: (edit: PlannedWrite<Output>) => Promise<Output>,
    signal: AbortSignal,
  ): Promise<Output> {
    const [acquired, released] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
    void this.#mutex.run(() => {
      acquired.resolve();
      return released.promise;
    });
    let unclaimed: NodeJS.Timeout | undefined;
    try {
      await abortable(acquired.promise, signal);
      const planned = await plan();
      unclaimed = setTimeout(released.resolve, UNCLAIMED_MS);
      return await write({
        ...planned,
        run(effects, running) {
          clearTimeout(unclaimed);
          return planned.run(effects, running);
        },
      });
    } finally {
      clearTimeout(unclaimed);
      released.resolve();
    }
  }
}
