import { probeSandbox } from "./probe.ts";

const RETRY_MS = 10_000;

type Status = Awaited<ReturnType<typeof probeSandbox>>;

/** Whether this machine has a sandbox. A failed probe is repeated later, so that installing one needs no reload. */
export class SandboxStatus {
  #status: Promise<Status> | undefined;
  #staleAt = Infinity;
  #isMissing = false;

  get wasAsked(): boolean {
    return this.#status !== undefined;
  }

  /** As far as is known without waiting. */
  get isMissing(): boolean {
    return this.#isMissing;
  }

  current(): Promise<Status> {
    if (this.#status && performance.now() < this.#staleAt) return this.#status;
    this.#staleAt = Infinity;
    return (this.#status = probeSandbox().then((status) => {
      this.#isMissing = !status.available;
      if (!status.available) this.#staleAt = performance.now() + RETRY_MS;
      return status;
    }));
  }
}
