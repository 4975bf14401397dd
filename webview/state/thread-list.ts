import { batch, signal } from "@preact/signals";
import { type Failure, failureOf } from "../../src/base/errors.ts";
import type { AppClient } from "../../src/protocol/app/client.ts";
import type { AppNotification } from "../../src/protocol/app/methods.ts";
import type { ThreadSummary } from "../../src/protocol/app/thread.ts";
import type { ThreadId } from "../../src/protocol/ids.ts";

const PAGE = 50;

export interface ThreadFilter {
  folders: string[];
  searchTerm?: string;
  archived?: boolean;
}

/** The threads that match a filter, newest first, kept current. */
export class ThreadList {
  readonly threads = signal<ThreadSummary[]>([]);
  readonly hasMore = signal(false);
  readonly loading = signal(true);
  readonly failure = signal<Failure | null>(null);
  readonly #client: AppClient;
  #filter: ThreadFilter = { folders: [] };
  #known = new Map<ThreadId, ThreadSummary>();
  /** Where each folder's next page starts. */
  #cursors = new Map<string, string | null>();
  /** Notifications that arrived during a fetch. They are applied again afterwards, since the pages may predate them. */
  #duringFetch: AppNotification[] | undefined;

  constructor(client: AppClient) {
    this.#client = client;
  }

  /** Returns the function that stops it. */
  follow(): () => void {
    return this.#client.listen((notifications) => {
      const relevant = notifications.filter((notification) => this.#apply(notification));
      this.#duringFetch?.push(...relevant);
      if (relevant.length > 0) this.#publish();
    });
  }

  /** Starts over from the first page. The current list stays until that arrives. */
  load(filter = this.#filter): void {
    this.#filter = filter;
    void this.#fetchPages(new Map(filter.folders.map((folder) => [folder, null])), new Map());
  }

  loadMore(): void {
    if (!this.#duringFetch) void this.#fetchPages(this.#cursors, this.#known);
  }

  async #fetchPages(cursors: Map<string, string | null>, known: Map<ThreadId, ThreadSummary>): Promise<void> {
    const arrived: AppNotification[] = (this.#duringFetch = []);
    const { searchTerm, archived } = this.#filter;
    this.loading.value = true;
    try {
      const pages = await Promise.all(
        [...cursors].map(async ([cwd, cursor]) => ({
          cwd,
          ...(await this.#client.request("thread/list", { cwd, cursor, searchTerm, archived, limit: PAGE })),
        })),
      );
      if (this.#duringFetch !== arrived) return;
      this.#cursors = new Map(pages.flatMap(({ cwd, nextCursor }) => (nextCursor ? [[cwd, nextCursor]] : [])));
      this.#known = known;
      for (const thread of pages.flatMap(({ data }) => data)) known.set(thread.id, thread);
      for (const notification of arrived) this.#apply(notification);
      this.#finishFetch(null);
    } catch (error) {
      if (this.#duringFetch === arrived) this.#finishFetch(failureOf(error));
    }
  }

  #finishFetch(failure: Failure | null): void {
    this.#duringFetch = undefined;
    batch(() => {
      this.failure.value = failure;
      this.loading.value = false;
      this.hasMore.value = this.#cursors.size > 0;
      this.#publish();
    });
  }

  /** Returns whether the notification is one that affects the list. */
  #apply({ method, params }: AppNotification): boolean {
    if (method === "thread/started" || method === "thread/updated") {
      const { thread } = params;
      if (this.#belongs(thread)) this.#known.set(thread.id, thread);
      else this.#known.delete(thread.id);
    } else if (method === "thread/deleted") {
      this.#known.delete(params.threadId);
    } else if (method === "thread/status/changed") {
      const { threadId, status } = params;
      const known = this.#known.get(threadId);
      const touched = status.type === "active" && { updatedAt: Date.now() / 1000 };
      if (known) this.#known.set(threadId, { ...known, status, ...touched });
    } else {
      return false;
    }
    return true;
  }

  /**
   * A search gains no threads, since only the owner can search. A loaded thread of any folder is listed: it may need
   * an answer.
   */
  #belongs({ id, cwd, status, archived = false }: ThreadSummary): boolean {
    const { folders, searchTerm, archived: wanted = false } = this.#filter;
    if (archived !== wanted) return false;
    if (this.#known.has(id)) return true;
    return !searchTerm && (status.type !== "notLoaded" || folders.includes(cwd));
  }

  #publish(): void {
    this.threads.value = [...this.#known.values()].sort((a, b) => b.updatedAt - a.updatedAt);
  }
}
