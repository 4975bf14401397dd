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
  /** What has happened since the pages on their way were asked for, which they may not know of. */
  #news: AppNotification[] | undefined;

  constructor(client: AppClient) {
    this.#client = client;
  }

  /** Returns the function that stops it. */
  follow(): () => void {
    return this.#client.listen((notifications) => {
      const news = notifications.filter((notification) => this.#apply(notification));
      this.#news?.push(...news);
      if (news.length > 0) this.#show();
    });
  }

  /** Starts over from the first page. What is on show stays until that has come. */
  load(filter = this.#filter): void {
    this.#filter = filter;
    void this.#fetchPages(new Map(filter.folders.map((folder) => [folder, null])), new Map());
  }

  loadMore(): void {
    if (!this.#news) void this.#fetchPages(this.#cursors, this.#known);
  }

  async #fetchPages(cursors: Map<string, string | null>, known: Map<ThreadId, ThreadSummary>): Promise<void> {
    const news: AppNotification[] = (this.#news = []);
    const { searchTerm, archived } = this.#filter;
    this.loading.value = true;
    try {
      const pages = await Promise.all(
        [...cursors].map(async ([cwd, cursor]) => ({
          cwd,
          ...(await this.#client.request("thread/list", { cwd, cursor, searchTerm, archived, limit: PAGE })),
        })),
      );
      if (this.#news !== news) return;
      this.#cursors = new Map(pages.flatMap(({ cwd, nextCursor }) => (nextCursor ? [[cwd, nextCursor]] : [])));
      this.#known = known;
      for (const thread of pages.flatMap(({ data }) => data)) known.set(thread.id, thread);
      for (const notification of news) this.#apply(notification);
      this.#settle(null);
    } catch (error) {
      if (this.#news === news) this.#settle(failureOf(error));
    }
  }

  #settle(failure: Failure | null): void {
    this.#news = undefined;
    batch(() => {
      this.failure.value = failure;
      this.loading.value = false;
      this.hasMore.value = this.#cursors.size > 0;
      this.#show();
    });
  }

  /** Says whether it is news for a list. */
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

  /** Only the owner can search. A thread that runs here is listed wherever it works, since it may wait for an answer. */
  #belongs({ id, cwd, status, archived = false }: ThreadSummary): boolean {
    const { folders, searchTerm, archived: wanted = false } = this.#filter;
    if (archived !== wanted) return false;
    if (this.#known.has(id)) return true;
    return !searchTerm && (status.type !== "notLoaded" || folders.includes(cwd));
  }

  #show(): void {
    this.threads.value = [...this.#known.values()].sort((a, b) => b.updatedAt - a.updatedAt);
  }
}
