import { abortable } from "../../../base/abortable.ts";
import type { PlannedCall } from "../../../tools/tool.ts";

/** A plan that has not begun to run by then waits for the person. It holds up the rest no longer. */
const UNCLAIMED_MS = 3000;

/** Edits that a cell starts together are worked out one after another, each from the text that the last one left. */
export class EditQueue {
  #last: Promise<unknown> = Promise.resolve();

  async inTurn<Output>(
    plan: () => Promise<PlannedCall<Output>>,
    proceed: (edit: PlannedCall<Output>) => Promise<Output>,
    signal: AbortSignal,
  ): Promise<Output> {
    const [before, own] = [this.#last, Promise.withResolvers<void>()];
    this.#last = before.then(() => own.promise);
    let unclaimed: NodeJS.Timeout | undefined;
    try {
      await abortable(before, signal);
      const planned = await plan();
      unclaimed = setTimeout(own.resolve, UNCLAIMED_MS);
      return await proceed({
        ...planned,
        run(ports, running) {
          clearTimeout(unclaimed);
          return planned.run(ports, running);
        },
      });
    } finally {
      clearTimeout(unclaimed);
      own.resolve();
    }
  }
}
