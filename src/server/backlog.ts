import { randomUUID } from "node:crypto";
import type { NumberedEvent } from "../protocol/app/events.ts";
import type { AppParams, AppResult } from "../protocol/app/methods.ts";
import type { ThreadId } from "../protocol/ids.ts";
import type { LoadedThread } from "../threads/loaded-threads.ts";
import { type ClientConnection, clipped } from "./connection.ts";

/** How much to keep of each thread's events, as JSON. A client that missed more is served as quickly by a snapshot. */
const MAX_CHARS = 256 * 1024;

/** A loaded thread's recent events. Loading it again may reuse event numbers, so each load has its own epoch. */
class RecentEvents {
  readonly epoch = randomUUID();
  readonly thread: LoadedThread;
  readonly #batches: { events: NumberedEvent[]; chars: number }[] = [];
  #chars = 0;
  /** It holds every event after `#first`, up to `#last`. */
  #first: number;
  #last: number;

  constructor(thread: LoadedThread, seq: number) {
    this.thread = thread;
    this.#first = this.#last = seq;
  }

  add(events: NumberedEvent[]): void {
    const chars = JSON.stringify(events).length;
    this.#batches.push({ events, chars });
    this.#chars += chars;
    this.#last = events.at(-1)?.params.seq ?? this.#last;
    while (this.#chars > MAX_CHARS) {
      const oldest = this.#batches.shift();
      this.#chars -= oldest?.chars ?? 0;
      this.#first = oldest?.events.at(-1)?.params.seq ?? this.#first;
    }
  }

  after(seq: number): NumberedEvent[] | undefined {
    if (seq < this.#first || seq > this.#last) return undefined;
    return this.#batches.flatMap(({ events }) => events.filter(({ params }) => params.seq > seq));
  }
}

/** Keeps recent events, to replay them to a client that reconnects. */
export class Backlog {
  readonly #loaded: (id: ThreadId) => LoadedThread | undefined;
  readonly #recent = new Map<ThreadId, RecentEvents>();

  constructor(loaded: (id: ThreadId) => LoadedThread | undefined) {
    this.#loaded = loaded;
  }

  /** Takes events of one thread. */
  record(events: readonly NumberedEvent[]): void {
    if (events[0]) this.#recent.get(events[0].params.threadId)?.add(events.map(clipped));
  }

  forgetUnloaded(): void {
    for (const id of this.#recent.keys()) this.#current(id);
  }

  /** Subscribes the client, and gives it the missed events or a snapshot. No event can fall between the two. */
  async sync(
    { threadId, cursor }: AppParams<"thread/sync">,
    client: ClientConnection,
  ): Promise<AppResult<"thread/sync">> {
    const recent = this.#current(threadId);
    const missed =
      cursor && cursor.epoch === recent?.epoch && !client.capabilities?.wholeOutput && recent.after(cursor.seq);
    if (missed) {
      client.subscriptions.add(threadId);
      return { epoch: cursor.epoch, missed };
    }
    const opened = await client.call("thread/resume", { threadId, evenIfArchived: true });
    const thread = this.#loaded(threadId);
    if (!thread?.isWriter || opened.readOnly !== null) return { epoch: null, opened };
    const snapshot = thread.snapshot();
    const current = this.#current(threadId) ?? new RecentEvents(thread, snapshot.seq);
    this.#recent.set(threadId, current);
    return { epoch: current.epoch, opened: { ...opened, snapshot } };
  }

  #current(id: ThreadId): RecentEvents | undefined {
    if (this.#recent.get(id)?.thread !== this.#loaded(id)) this.#recent.delete(id);
    return this.#recent.get(id);
  }
}
