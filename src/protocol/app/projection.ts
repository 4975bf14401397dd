import type { ThreadId } from "../ids.ts";
import type { AppClient } from "./client.ts";
import type { NumberedEvent } from "./events.ts";
import { type AppNotification, isThreadEvent } from "./methods.ts";
import { fromSnapshot, prepend, reduce, type ThreadState } from "./reducer.ts";
import type { OpenedThread } from "./thread-methods.ts";

export interface ProjectionListener {
  /** A snapshot replaced the whole state: the thread was opened, or missed events could not be replayed. */
  reset(state: ThreadState, opened: OpenedThread): void;
  /** `events` have been applied to `state`. */
  changed(state: ThreadState, events: NumberedEvent[]): void;
  /** A snapshot could not be fetched. `refetch` tries again. */
  failed(error: unknown): void;
}

/** A client's copy of one thread: a snapshot plus the numbered events after it. It syncs again after a gap. */
export class ThreadProjection {
  readonly threadId: ThreadId;
  readonly #client: AppClient;
  readonly #listener: ProjectionListener;
  #state: ThreadState | undefined;
  #opened: OpenedThread | undefined;
  /** The server's epoch that `#state.seq` belongs to. While it is null, the next sync asks for a snapshot. */
  #epoch: string | null = null;
  /** Events that arrived while an answer was on its way. Only the newest request's answer counts. */
  #held: NumberedEvent[] | undefined;
  #stopListening: (() => void) | undefined;

  constructor(client: AppClient, threadId: ThreadId, listener: ProjectionListener) {
    this.threadId = threadId;
    this.#client = client;
    this.#listener = listener;
  }

  /** Opens the thread, or fetches it anew. */
  refetch(): Promise<void> {
    this.#epoch = null;
    return this.catchUp();
  }

  /** Asks for what it has missed: after a gap, or on a new connection. */
  async catchUp(): Promise<void> {
    this.#stopListening ??= this.#client.listen((batch) => this.#receive(batch));
    const held: NumberedEvent[] = (this.#held = []);
    const cursor = this.#state && this.#epoch !== null ? { epoch: this.#epoch, seq: this.#state.seq } : undefined;
    let answer;
    try {
      answer = await this.#client.request("thread/sync", { threadId: this.threadId, cursor });
    } catch (error) {
      if (this.#held !== held) return;
      this.#held = this.#state = undefined;
      return this.#listener.failed(error);
    }
    if (this.#held !== held) return;
    this.#held = undefined;
    this.#epoch = answer.epoch;
    if ("missed" in answer) return this.#apply([...answer.missed, ...held]);
    this.#opened = answer.opened;
    this.#state = fromSnapshot(answer.opened.snapshot);
    this.#listener.reset(this.#state, answer.opened);
    this.#apply(held);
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
    this.#stopListening = this.#held = this.#state = undefined;
    // A server that cannot answer has no subscription left to end.
    this.#client.request("thread/unsubscribe", { threadId: this.threadId }).catch(() => {});
  }

  #receive(notifications: readonly AppNotification[]): void {
    const own = notifications.filter(({ params }) => "threadId" in params && params.threadId === this.threadId);
    if (own.some(({ method }) => method === "thread/writer/changed")) return void this.refetch();
    const events = own.filter(isThreadEvent);
    if (this.#held) for (const event of events) this.#held.push(event);
    else this.#apply(events);
  }

  #apply(events: readonly NumberedEvent[]): void {
    const state = this.#state;
    if (!state) return;
    const applied: NumberedEvent[] = [];
    for (const event of events) {
      if (event.params.seq !== state.seq + 1) continue;
      reduce(state, event);
      applied.push(event);
    }
    if (applied.length > 0) this.#listener.changed(state, applied);
    if (this.#state === state && events.some(({ params }) => params.seq > state.seq)) void this.catchUp();
  }
}
