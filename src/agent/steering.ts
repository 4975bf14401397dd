import { randomUUID } from "node:crypto";
import { CodeModeError } from "../base/errors.ts";
import type { ThreadScope } from "../journal/thread-scope.ts";
import type { Item } from "../protocol/app/items.ts";
import type { UserContent } from "../protocol/content.ts";
import type { ItemId, TurnId } from "../protocol/ids.ts";

const MAX_QUEUED = 100;

type UserMessage = Extract<Item, { type: "userMessage" }>;

/** What the person says in one turn: its first message, and those that come while it runs. */
export class Steering {
  readonly #thread: ThreadScope;
  readonly #turnId: TurnId;
  readonly #queued: UserMessage[] = [];
  #wake = new AbortController();
  #applied = 0;
  #first: UserMessage | undefined;

  constructor(thread: ThreadScope, turnId: TurnId) {
    this.#thread = thread;
    this.#turnId = turnId;
  }

  /** Aborts when the person wants the model to stop waiting, and stays so until the model's next request. */
  get wake(): AbortSignal {
    return this.#wake.signal;
  }

  get hasQueued(): boolean {
    return this.#queued.length > 0;
  }

  /** How many queued messages the model has been given. */
  get applied(): number {
    return this.#applied;
  }

  /** What the model is yet to be given. */
  get queued(): UserContent[][] {
    return this.#queued.map(({ content }) => content);
  }

  /** If it `waits`, the first message is queued like a later one, and so goes back to the person if a hook blocks it. */
  open(content: UserContent[], waits: boolean): void {
    if (!waits) return this.#give(this.#show({ content }));
    this.#queued.push((this.#first = this.#show({ content, steering: "queued" })));
  }

  queue(content: UserContent[]): void {
    if (this.#queued.length >= MAX_QUEUED) {
      throw new CodeModeError("overloaded", `${MAX_QUEUED} messages are queued already. Wait, or stop the turn.`);
    }
    this.#queued.push(this.#show({ content, steering: "queued" }));
    this.handBack();
  }

  handBack(): void {
    this.#wake.abort();
  }

  /** Adds the queued messages to the request that is about to be made. */
  apply(): void {
    const items = this.#queued.splice(0);
    const overtaken = items.length > 0 && !this.#areLastInThread(items);
    for (const item of items) {
      // What came since the message was written without it, so the message starts again, after that.
      if (overtaken && item !== this.#first) this.#emit("item/started", item);
      const { steering: _, ...message } = item;
      this.#give(item === this.#first ? message : { ...message, steering: "applied" });
    }
    this.#applied += items.length;
    if (this.wake.aborted) this.#wake = new AbortController();
  }

  /** The turn has ended, so queued messages go back to the person. Only a retry of this turn takes them up. */
  returnQueued(): void {
    for (const item of this.#queued.splice(0)) this.#emit("item/completed", { ...item, steering: "returned" });
  }

  #areLastInThread(items: readonly UserMessage[]): boolean {
    return [...this.#thread.recorder.state.entries.keys()].at(-items.length) === items[0]?.id;
  }

  #show(message: Pick<UserMessage, "content" | "steering">): UserMessage {
    const item: UserMessage = { type: "userMessage", id: randomUUID() as ItemId, ...message };
    this.#emit("item/started", item);
    return item;
  }

  #give(item: UserMessage): void {
    const { recorder, contents } = this.#thread;
    if (contents.history.hasNotes) recorder.record({ type: "notesGiven" });
    recorder.record({ type: "message", message: { role: "user", content: item.content } });
    this.#emit("item/completed", item);
  }

  #emit(method: "item/started" | "item/completed", item: UserMessage): void {
    this.#thread.recorder.emit({ method, params: { turnId: this.#turnId, item } });
  }
}
