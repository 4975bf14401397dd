import { randomUUID } from "node:crypto";
import { messageOf } from "../base/errors.ts";
import type { EventSink, NumberedEvent, ThreadEvent } from "../protocol/app/events.ts";
import { isCall, type Item } from "../protocol/app/items.ts";
import { activeTurn, type ThreadState } from "../protocol/app/reducer.ts";
import type { ItemId, TurnId } from "../protocol/ids.ts";
import type { JournalRecord } from "./records.ts";
import type { ThreadView } from "./view.ts";
import type { JournalWriter } from "./writer.ts";

const RETRY_MS = 1000;

type Notice = Extract<Item, { type: "notice" }>;

/**
 * The one way that a thread changes. A record is applied to the view at once. The records of one turn of the event
 * loop are then written to the journal together, and only after that sent to clients.
 */
export class Recorder implements EventSink {
  readonly #writer: JournalWriter;
  readonly #publish: (events: NumberedEvent[]) => void;
  #isClosed = false;
  #unpublished: NumberedEvent[] = [];
  #scheduled: NodeJS.Immediate | undefined;
  #saveIsQueued = false;
  /** Set while records wait in memory because the journal fails. */
  #retry: NodeJS.Timeout | undefined;

  constructor(writer: JournalWriter, publish: (events: NumberedEvent[]) => void) {
    this.#writer = writer;
    this.#publish = publish;
  }

  get view(): ThreadView {
    return this.#writer.view;
  }

  get state(): ThreadState {
    return this.view.state;
  }

  get currentTurn(): TurnId | null {
    return activeTurn(this.state)?.id ?? null;
  }

  get hasUnsaved(): boolean {
    return this.#retry !== undefined;
  }

  record(record: JournalRecord): void {
    if (this.#isClosed) return;
    const isDurable = record.type !== "event" || this.#isDurable(record.event);
    const event = this.#writer.apply(record, isDurable);
    if (event) this.#unpublished.push(event);
    this.#scheduled ??= setImmediate(() => this.flush());
    if (isDurable && !isOfCall(record)) this.#saveSoon();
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
    more?: Partial<Pick<Notice, "id" | "remedy" | "itemId" | "generation" | "wait" | "aboutHost">>,
  ): void {
    const item: Notice = { type: "notice", id: randomUUID() as ItemId, level, text, ...more };
    this.emit({ method: "item/completed", params: { turnId, item } });
  }

  /** Tells the model, with its next request. */
  note(text: string): void {
    this.record({ type: "note", text });
  }

  /** Tells both the person and the model. */
  tellBoth(text: string): void {
    this.notice("warning", text, this.currentTurn);
    this.note(text);
  }

  save(): void {
    if (!this.#isClosed) this.#writer.save();
    clearTimeout(this.#retry);
    this.#retry = undefined;
  }

  /** Saves, then publishes. */
  flush(): void {
    this.#trySave();
    clearImmediate(this.#scheduled);
    this.#scheduled = undefined;
    this.#publish(this.#unpublished.splice(0));
  }

  /** Another process may lock the thread from here on, so a late event, such as the exit of a process, is dropped. */
  close(): void {
    this.flush();
    this.#isClosed = true;
  }

  /** Saves in a microtask. A request's answer is sent in a later one, so no client is told of unsaved work. */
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
      if (!this.view.isEmpty) this.save();
    } catch (error) {
      if (!this.#retry) this.notice("error", messageOf(error), null);
      (this.#retry ??= setTimeout(() => this.flush(), RETRY_MS).unref()).refresh();
    }
  }

  /**
   * Deltas are not journalled, since an item's last event repeats them. Nor is the host's status, which soon goes
   * stale, or a question that may show a secret.
   */
  #isDurable({ method, params }: ThreadEvent): boolean {
    if (method === "cell/draft" || method === "model/silent") return false;
    if (method === "approval/requested") return !params.approval.unmasked;
    if (method !== "session/changed") return !("itemId" in params);
    const { generation, store } = this.state.session;
    return params.session.generation !== generation || params.session.store !== store;
  }
}

/** A call's records can wait for the next flush: they come by the thousand, and the gate saves before any effect. */
function isOfCall(record: JournalRecord): boolean {
  if (record.type === "seen") return true;
  return record.type === "event" && "item" in record.event.params && isCall(record.event.params.item);
}
