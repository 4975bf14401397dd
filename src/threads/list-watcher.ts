import type { ThreadDirectory } from "../journal/directory.ts";
import { isSettled } from "../journal/index/tables.ts";
import type { ThreadIndex } from "../journal/index/thread-index.ts";
import { summaryOf } from "../journal/state/listing.ts";
import type { ListEvent } from "../protocol/app/events.ts";
import type { ThreadSummary } from "../protocol/app/thread.ts";
import type { ThreadId } from "../protocol/ids.ts";

/** A journal's change reaches the index well within this time. */
const INDEX_LAG_MS = 5000;

const rowKeyOf = ({ preview, name, archived, updatedAt }: ThreadSummary): string =>
  JSON.stringify([preview, name, archived, updatedAt]);

/** Finds what other processes have done to the thread list since this one's clients saw it. */
export class ListWatcher {
  readonly #index: ThreadIndex;
  readonly #directory: ThreadDirectory;
  readonly #shown = new Map<ThreadId, string>();
  #stamp: number | undefined;
  #checkedAtMs = Date.now();

  constructor(index: ThreadIndex, directory: ThreadDirectory) {
    this.#index = index;
    this.#directory = directory;
  }

  /** Notes what the clients have been told. */
  told(event: ListEvent): void {
    if (event.method === "thread/deleted") this.#shown.delete(event.params.threadId);
    else if ("thread" in event.params) this.listed(event.params.thread);
  }

  listed(thread: ThreadSummary): void {
    this.#shown.set(thread.id, rowKeyOf(thread));
  }

  /** The list events since the last call. A loaded thread is left out, since it announces its own changes. */
  async poll(isLoaded: (id: ThreadId) => boolean): Promise<ListEvent[]> {
    const { stamp } = this.#index;
    if (stamp === this.#stamp || stamp === undefined) return [];
    const since = this.#checkedAtMs - INDEX_LAG_MS;
    [this.#stamp, this.#checkedAtMs] = [isSettled(stamp) ? stamp : undefined, Date.now()];
    return this.#index.use(async (tables) => {
      // A row can lag behind its journal, and announcing it would take back what clients have already been told.
      await tables.update(tables.changedSince(since).map(({ id }) => id));
      const changed = tables.changedSince(since).map((listing) => summaryOf(listing));
      const gone = tables.missing([...this.#shown.keys()]).filter((id) => !this.#directory.has(id) && !isLoaded(id));
      return [
        ...changed
          .filter((thread) => !isLoaded(thread.id) && this.#shown.get(thread.id) !== rowKeyOf(thread))
          .map((thread): ListEvent => {
            const isNew = !this.#shown.has(thread.id) && !thread.archived;
            return { method: isNew ? "thread/started" : "thread/updated", params: { thread } };
          }),
        ...gone.map((threadId): ListEvent => ({ method: "thread/deleted", params: { threadId } })),
      ];
    });
  }
}
