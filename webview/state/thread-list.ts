import { signal } from "@preact/signals";
import type { AppClient } from "../../src/protocol/app-client.ts";
import type { AppNotification } from "../../src/protocol/app.ts";
import type { ThreadSummary } from "../../src/protocol/thread.ts";

const PAGE = 50;

/** The threads of the workspace's folders, newest first. */
export class ThreadList {
  readonly threads = signal<ThreadSummary[]>([]);
  readonly hasMore = signal(false);
  readonly #client: AppClient;
  readonly #failed: (error: unknown) => void;
  /** Where each folder's next page starts. */
  #cursors = new Map<string, string | null>();

  constructor(client: AppClient, failed: (error: unknown) => void) {
    this.#client = client;
    this.#failed = failed;
  }

  start(folders: string[]): void {
    this.#client.listen((notifications) => notifications.forEach((notification) => this.#apply(notification)));
    this.load(folders);
  }

  /** Starts over from the first page, which also finds the threads of other windows and terminals. */
  load(folders: string[]): void {
    this.#cursors = new Map(folders.map((folder) => [folder, null]));
    this.loadMore();
  }

  loadMore(): void {
    this.#fetchPages(this.#cursors).catch(this.#failed);
  }

  async #fetchPages(cursors: Map<string, string | null>): Promise<void> {
    await Promise.all(
      [...cursors].map(async ([cwd, cursor]) => {
        const { data, nextCursor } = await this.#client.request("thread/list", { cwd, cursor, limit: PAGE });
        if (nextCursor === null) cursors.delete(cwd);
        else cursors.set(cwd, nextCursor);
        this.#merge(data);
      }),
    );
    this.hasMore.value = this.#cursors.size > 0;
  }

  #apply({ method, params }: AppNotification): void {
    if (method === "thread/started") this.#merge([params.thread]);
    if (method !== "thread/status/changed") return;
    const known = this.threads.value.find(({ id }) => id === params.threadId);
    if (!known) return;
    const updatedAt = params.status.type === "active" ? Date.now() / 1000 : known.updatedAt;
    this.#merge([{ ...known, status: params.status, updatedAt }]);
  }

  #merge(newer: ThreadSummary[]): void {
    const byId = new Map([...this.threads.value, ...newer].map((thread) => [thread.id, thread]));
    this.threads.value = [...byId.values()].sort((a, b) => b.updatedAt - a.updatedAt);
  }
}
