import { randomUUID } from "node:crypto";
import { messageOf } from "../protocol/errors.ts";
import type { EventSink, NumberedEvent, ThreadEvent } from "../protocol/events.ts";
import type { ItemId, ThreadId, TurnId } from "../protocol/ids.ts";
import type { Item } from "../protocol/items.ts";
import type { JournalWriter } from "./journal.ts";
import type { JournalRecord } from "./records.ts";
import type { ThreadData } from "./thread-data.ts";

type Notice = Extract<Item, { type: "notice" }>;

export interface RecorderPorts {
  threadId: ThreadId;
  data: ThreadData;
  journal: JournalWriter;
  publish(events: NumberedEvent[]): void;
}

/**
 * The one way that a thread changes. A record takes effect at once, and goes to the journal and then to the
 * clients together with the others of its turn of the event loop.
 */
export class Recorder implements EventSink {
  readonly data: ThreadData;
  readonly #ports: RecorderPorts;
  #unpublished: NumberedEvent[] = [];
  #scheduled: NodeJS.Immediate | undefined;
  #failing = false;
  #closed = false;

  constructor(ports: RecorderPorts) {
    this.data = ports.data;
    this.#ports = ports;
  }

  record(record: JournalRecord): void {
    if (this.#closed) return;
    if (record.type !== "event" || this.#lasts(record.event)) this.#ports.journal.append(record);
    const event = this.data.apply(record);
    if (event) {
      const params = { ...event.params, threadId: this.#ports.threadId, seq: this.data.state.seq };
      this.#unpublished.push({ method: event.method, params } as NumberedEvent);
    }
    this.#scheduled ??= setImmediate(() => this.flush());
  }

  emit(event: ThreadEvent): void {
    this.record({ type: "event", event });
  }

  /** Tells the person. */
  notice(
    level: Notice["level"],
    text: string,
    turnId: TurnId | null,
    more?: Partial<Pick<Notice, "id" | "remedy" | "itemId" | "generation">>,
  ): void {
    const item: Notice = { type: "notice", id: randomUUID() as ItemId, level, text, ...more };
    this.emit({ method: "item/completed", params: { turnId, item } });
  }

  /** Tells the model, with its next request. */
  note(text: string): void {
    this.record({ type: "note", text });
  }

  save(): void {
    this.#ports.journal.write();
    this.#failing = false;
  }

  /** Saves, then publishes. If the journal fails the person is told, once, and the records wait in memory. */
  flush(): void {
    if (this.#closed) return;
    try {
      // A thread that was only looked at leaves nothing on disk.
      if (this.data.state.entries.size > 0) this.save();
    } catch (error) {
      if (!this.#failing) this.notice("error", messageOf(error), null);
      this.#failing = true;
    }
    clearImmediate(this.#scheduled);
    this.#scheduled = undefined;
    this.#ports.publish(this.#unpublished.splice(0));
  }

  close(): void {
    this.flush();
    this.#closed = true;
    this.#ports.journal.close();
  }

  /** An item's last event repeats its deltas, and the host's state means nothing to a later process. */
  #lasts({ method, params }: ThreadEvent): boolean {
    if (method === "cell/draft") return false;
    if (method !== "session/changed") return !("itemId" in params);
    const { generation, store } = this.data.state.session;
    return params.session.generation !== generation || params.session.store !== store;
  }
}
