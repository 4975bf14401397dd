import { probeSandbox } from "./probe.ts";

const RETRY_MS = 10_000;

type Status = Awaited<ReturnType<typeof probeSandbox>>;

/** Whether this machine has a sandbox. A failed probe is repeated later, so that installing one needs no reload. */
export class SandboxStatus {
  #status: Promise<Status> | undefined;
  #staleAt = Infinity;

  get wasAsked(): boolean {
    return this.#status !== undefined;
  }

  current(): Promise<Status> {
    if (this.#status && performance.now() < this.#staleAt) return this.#status;
    this.#staleAt = Infinity;
    return (this.#status = probeSandbox().then((status) => {
      if (!status.available) this.#staleAt = performance.now() + RETRY_MS;
      return status;
    }));
  }
}
