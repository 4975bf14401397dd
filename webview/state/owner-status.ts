import { signal } from "@preact/signals";
import type { AppClient } from "../../src/protocol/app/client.ts";
import type { AllProcesses, HostStatus } from "../../src/protocol/app/thread.ts";

/** What this window's threads share: the host, and the background processes. */
export class OwnerStatus {
  /** Null until the owner has said. */
  readonly host = signal<HostStatus | null>(null);
  readonly processes = signal<AllProcesses["data"]>([]);
  readonly #client: AppClient;

  constructor(client: AppClient) {
    this.#client = client;
  }

  /** Also starts the host, so that the first cell need not wait for it. */
  async follow(): Promise<void> {
    this.#client.listenToEach(({ method, params }) => {
      if (method === "host/changed") this.host.value = params.host;
      else if (method === "processes/changed") this.processes.value = params.data;
    });
    const before = this.processes.peek();
    // A notification that arrives during these requests is newer than their answers, which must not overwrite it.
    await Promise.all([
      this.#client.request("host/start", {}).then(({ host }) => (this.host.value ??= host)),
      this.#client.request("process/list", {}).then(({ data }) => {
        if (this.processes.peek() === before) this.processes.value = data;
      }),
    ]);
  }
}
