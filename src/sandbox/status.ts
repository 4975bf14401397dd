import { probeSandbox } from "./probe.ts";

const RETRY_MS = 10_000;

type Status = Awaited<ReturnType<typeof probeSandbox>>;

/** Whether this machine has a sandbox. A failed probe is repeated later, so that installing one needs no reload. */
export class SandboxStatus {
  #status: Promise<Status> | undefined;
  #staleAt = Infinity;
  #isMissing = false;
  readonly #listeners = new Set<() => void>();

  get wasAsked(): boolean {
    return this.#status !== undefined;
  }

  /** As far as is known without waiting. */
  get isMissing(): boolean {
    return this.#isMissing;
  }

  /** Calls `listener` when a sandbox that was missing is found, until `signal` aborts. */
  whenFound(listener: () => void, signal: AbortSignal): void {
    this.#listeners.add(listener);
    signal.addEventListener("abort", () => this.#listeners.delete(listener));
  }

  /** Probes at once, however recent the last answer is. */
  refresh(): Promise<Status> {
    this.#staleAt = 0;
    return this.current();
  }

  current(): Promise<Status> {
    if (this.#status && performance.now() < this.#staleAt) return this.#status;
    this.#staleAt = Infinity;
    return (this.#status = probeSandbox().then((status) => {
      const wasMissing = this.#isMissing;
      this.#isMissing = !status.available;
      if (wasMissing && status.available) for (const listener of this.#listeners) listener();
      if (!status.available) this.#staleAt = performance.now() + RETRY_MS;
      return status;
    }));
  }
}
