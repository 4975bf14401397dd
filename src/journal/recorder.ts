import { randomUUID } from "node:crypto";
import { messageOf } from "../base/errors.ts";
import type { EventSink, NumberedEvent, ThreadEvent } from "../protocol/app/events.ts";
import { isCall, type Item } from "../protocol/app/items.ts";
import type { ItemId, RequestId, TurnId } from "../protocol/ids.ts";
import { isChangeRecord, type JournalRecord } from "./records.ts";
import type { ThreadData } from "./thread-data.ts";
import type { JournalWriter } from "./writer.ts";

const RETRY_MS = 1000;

type Notice = Extract<Item, { type: "notice" }>;

export interface RecorderPorts {
  data: ThreadData;
  /** Absent while another process writes the thread. */
  keeper: JournalWriter | undefined;
  publish(events: NumberedEvent[]): void;
}

/**
 * The one way that a thread changes. A record takes effect at once, and goes to the journal and then to the
 * clients together with the others of its turn of the event loop.
 */
export class Recorder implements EventSink {
  readonly data: ThreadData;
  readonly #ports: RecorderPorts;
  /** The open questions of the process that writes the thread. Only that one can take an answer. */
  readonly #askedElsewhere = new Set<RequestId>();
  #keeper: JournalWriter | undefined;
  #unpublished: NumberedEvent[] = [];
  #scheduled: NodeJS.Immediate | undefined;
  #saveIsQueued = false;
  /** Set while records wait in memory because the journal fails. */
  #retry: NodeJS.Timeout | undefined;

  constructor(ports: RecorderPorts) {
    this.data = ports.data;
    this.#keeper = ports.keeper;
    this.#ports = ports;
    if (ports.keeper) return;
    this.#askedElsewhere = new Set(this.data.state.approvals.keys());
    this.data.state.approvals.clear();
  }

  get hasUnsaved(): boolean {
    return this.#retry !== undefined;
  }

  get isAsking(): boolean {
    return this.data.state.approvals.size + this.#askedElsewhere.size > 0;
  }

  record(record: JournalRecord): void {
    const keeper = this.#keeper;
    if (!keeper) return;
    const lasts = record.type !== "event" || this.#lasts(record.event);
    this.#show(keeper.take(record, lasts));
    if (lasts && !isOfCall(record)) this.#saveSoon();
    if (isChangeRecord(record)) this.showChanges();
  }

  emit(event: ThreadEvent): void {
    const isTimed = event.method === "turn/started" || event.method === "turn/completed";
    this.record(isTimed ? { type: "event", event, atMs: Date.now() } : { type: "event", event });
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

  /** Journals what the ledger adds up to, so that a thread can be shown without its ledger. */
  showChanges(): void {
    const changes = this.data.ledger.state;
    if (changes.revision !== this.data.state.changes.revision)
      this.emit({ method: "changes/updated", params: { changes } });
  }

  /** Shows what the process that writes the thread has added. */
  follow(): Promise<void> {
    return this.data.readOn((record, start) => {
      const event = record.type === "event" ? record.event : undefined;
      if (event?.method === "approval/requested") this.#askedElsewhere.add(event.params.approval.requestId);
      if (event?.method === "serverRequest/resolved") this.#askedElsewhere.delete(event.params.requestId);
      this.#show(event?.method === "approval/requested" ? undefined : this.data.apply(record, () => start));
    });
  }

  save(): void {
    this.#keeper?.save();
    clearTimeout(this.#retry);
    this.#retry = undefined;
  }

  /** Saves, then publishes. */
  flush(): void {
    this.#trySave();
    clearImmediate(this.#scheduled);
    this.#scheduled = undefined;
    this.#ports.publish(this.#unpublished.splice(0));
  }

  /** Nothing is recorded from here on. */
  close(): void {
    this.flush();
    this.#keeper = undefined;
  }

  #show(event: ThreadEvent | undefined): void {
    if (event) {
      const params = { ...event.params, threadId: this.data.listing.id, seq: this.data.state.seq };
      this.#unpublished.push({ method: event.method, params } as NumberedEvent);
    }
    this.#scheduled ??= setImmediate(() => this.flush());
  }

  /** A request's answer is sent in a later microtask, so what the request did is saved by then. */
  #saveSoon(): void {
    if (this.#saveIsQueued) return;
    this.#saveIsQueued = true;
    queueMicrotask(() => {
      this.#saveIsQueued = false;
      this.#trySave();
    });
  }

  /** If the journal fails the person is told, once, and the records wait in memory. */
  #trySave(): void {
    try {
      // A thread that was only looked at leaves nothing on disk.
      if (!this.data.isEmpty) this.save();
    } catch (error) {
      if (!this.#retry) this.notice("error", messageOf(error), null);
      (this.#retry ??= setTimeout(() => this.flush(), RETRY_MS).unref()).refresh();
    }
  }

  /** An item's last event repeats its deltas, and the host's state means nothing to a later process. */
  #lasts({ method, params }: ThreadEvent): boolean {
    if (method === "cell/draft") return false;
    if (method !== "session/changed") return !("itemId" in params);
    const { generation, store } = this.data.state.session;
    return params.session.generation !== generation || params.session.store !== store;
  }
}

/** Calls come by the thousand, and the gate saves each one that has an effect. */
function isOfCall(record: JournalRecord): boolean {
  return record.type === "event" && "item" in record.event.params && isCall(record.event.params.item);
}
