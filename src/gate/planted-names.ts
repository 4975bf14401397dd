import type { ThreadSettings } from "../protocol/app/thread-options.ts";
import { beginSave } from "../sandbox/planted/reservation.ts";
import type { ThreadSandbox } from "../sandbox/sandbox.ts";
import type { Buffers } from "../tools/edits/buffers.ts";
import type { Approvals } from "./approvals/approvals.ts";
import { askPerson } from "./approvals/ask-person.ts";
import type { Interceptor, InterceptedCall } from "./interceptors.ts";

/**
 * The sandbox sets aside a protected file, such as a git hook, that appears while a command runs. This tells it which of
 * those the editor or an allowed edit wrote.
 */
export class PlantedNames implements Interceptor {
  readonly #ends = new WeakMap<InterceptedCall, () => void>();
  readonly #closing: AbortSignal;

  constructor(buffers: Buffers | undefined, closing: AbortSignal) {
    this.#closing = closing;
    const saves = buffers?.watchSaves((paths) => Promise.resolve(beginSave(paths)));
    closing.addEventListener("abort", () => saves?.dispose());
  }

  before(call: InterceptedCall): undefined {
    if (call.isAllowed && call.action?.kind === "write") this.#ends.set(call, beginSave(call.action.paths));
  }

  after(call: InterceptedCall): void {
    this.#ends.get(call)?.();
  }

  /** Sets aside what a killed process's commands left, and asks about it, and from then on about what a server plants. */
  recover(sandbox: ThreadSandbox, approvals: Approvals, settings: () => ThreadSettings): Promise<void> {
    return sandbox.recover(async ({ why, ...planted }, withdrawn = this.#closing) => {
      if (settings()["approvals.policy"] === "never" || this.#closing.aborted) return false;
      const signal = AbortSignal.any([this.#closing, withdrawn]);
      return askPerson(approvals, { kind: "keep", ...planted }, why, signal).catch(() => false);
    });
  }
}
