import type { AppClient } from "./app-client.ts";
import { type AppNotification, isThreadEvent } from "./app.ts";
import type { NumberedEvent } from "./events.ts";
import type { ThreadId } from "./ids.ts";
import { fromSnapshot, prepend, reduce, type ThreadState } from "./reducer.ts";
import type { OpenedThread } from "./thread-methods.ts";

export interface ProjectionListener {
  /** A snapshot replaced the whole state: first when the thread opens, then after each gap. */
  reset(state: ThreadState, opened: OpenedThread): void;
  /** `events` have been applied to `state`. */
  changed(state: ThreadState, events: NumberedEvent[]): void;
  /** A snapshot could not be fetched. `refetch` tries again. */
  failed(error: unknown): void;
}

/** A client's copy of one thread: a snapshot plus the numbered events after it. A gap refetches. */
export class ThreadProjection {
  readonly threadId: ThreadId;
  readonly #client: AppClient;
  readonly #listener: ProjectionListener;
  #state: ThreadState | undefined;
  #opened: OpenedThread | undefined;
  /** Events that arrived while a snapshot was on its way. */
  #held: NumberedEvent[] | undefined;
  #stopListening: (() => void) | undefined;

  constructor(client: AppClient, threadId: ThreadId, listener: ProjectionListener) {
    this.threadId = threadId;
    this.#client = client;
    this.#listener = listener;
  }

  /** Opens the thread, or fetches it anew. */
  async refetch(): Promise<void> {
    if (this.#held) return;
    const listening = (this.#stopListening ??= this.#client.listen((batch) => this.#receive(batch)));
    const held: NumberedEvent[] = (this.#held = []);
    try {
      const opened = await this.#client.request("thread/resume", { threadId: this.threadId });
      if (this.#stopListening !== listening) return;
      this.#opened = opened;
      this.#state = fromSnapshot(opened.snapshot);
      this.#listener.reset(this.#state, opened);
    } catch (error) {
      if (this.#stopListening === listening) this.#listener.failed(error);
      return;
    } finally {
      this.#held = undefined;
    }
    this.#receive(held);
  }

  /** Adds the page before the first item that it has, if there is one, and resets the listener. */
  async loadEarlier(): Promise<void> {
    const [state, opened, before] = [this.#state, this.#opened, this.#state?.earlier];
    if (!state || !opened || !before) return;
    const page = await this.#client.request("thread/items", { threadId: this.threadId, before });
    if (this.#state !== state || state.earlier !== before) return;
    prepend(state, page);
    this.#listener.reset(state, opened);
  }

  close(): void {
    this.#stopListening?.();
    this.#stopListening = undefined;
    // A server that cannot answer has no subscription left to end.
    this.#client.request("thread/unsubscribe", { threadId: this.threadId }).catch(() => {});
  }

  #receive(notifications: readonly AppNotification[]): void {
    const events = notifications.filter(isThreadEvent).filter(({ params }) => params.threadId === this.threadId);
    if (this.#held) {
      for (const event of events) this.#held.push(event);
      return;
    }
    const state = this.#state;
    if (!state) return;
    const applied: NumberedEvent[] = [];
    for (const event of events) {
      if (event.params.seq !== state.seq + 1) continue;
      reduce(state, event);
      applied.push(event);
    }
    if (applied.length > 0) this.#listener.changed(state, applied);
    if (events.some(({ params }) => params.seq > state.seq)) void this.refetch();
  }
}
