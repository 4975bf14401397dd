import type { AppNotification } from "../protocol/app/methods.ts";
import type { AllProcesses } from "../protocol/app/thread.ts";
import type { LoadedThread } from "./loaded-threads.ts";
import type { ThreadListener } from "./open-thread.ts";

/** Keeps every client told of all threads' background processes, so that one can be found from any thread. */
export class ProcessList {
  readonly #threads: () => Iterable<LoadedThread>;
  readonly #clients: ThreadListener;
  #announced: AllProcesses = { data: [] };

  constructor(threads: () => Iterable<LoadedThread>, clients: ThreadListener) {
    this.#threads = threads;
    this.#clients = clients;
  }

  get current(): AllProcesses {
    return this.#announced;
  }

  /** Takes what clients have just been told. A listed thread's news may be a new title, or that it has closed. */
  update(told: readonly AppNotification[]): void {
    const hasListed = this.#announced.data.length > 0;
    const mayChange = ({ method }: AppNotification): boolean =>
      method.startsWith("process/") || (hasListed && method.startsWith("thread/"));
    if (!told.some(mayChange)) return;
    const data = [...this.#threads()].flatMap((thread) =>
      thread.isWriter
        ? Array.from(thread.view.state.processes.values(), (process) => ({ thread: thread.summary, process }))
        : [],
    );
    if (keyOf({ data }) === keyOf(this.#announced)) return;
    this.#announced = { data };
    this.#clients.announce({ method: "processes/changed", params: this.#announced });
  }
}

function keyOf({ data }: AllProcesses): string {
  return JSON.stringify(data.map(({ thread, process }) => [process.sessionId, thread.name, thread.preview]));
}
