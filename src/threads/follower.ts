import { journalSize } from "../journal/reading.ts";
import type { ThreadView } from "../journal/view.ts";
import type { NumberedEvent } from "../protocol/app/events.ts";
import { activeTurn } from "../protocol/app/reducer.ts";
import type { RequestId } from "../protocol/ids.ts";
import { OpenThread, type ThreadListener } from "./open-thread.ts";

/** A thread that another process writes. This one reads its journal as it grows, and has no way to change it. */
export class Follower extends OpenThread {
  readonly isWriter = false;
  readonly writable = undefined;
  readonly isIdle = true;
  /** The writer's open questions. Only the writer can take an answer, so our clients are not shown them. */
  readonly #askedElsewhere: Set<RequestId>;
  readonly #unpublished: NumberedEvent[] = [];

  constructor(view: ThreadView, listener: ThreadListener) {
    super(view, listener, false);
    this.#askedElsewhere = new Set(view.state.approvals.keys());
    view.state.approvals.clear();
  }

  get isDisplaced(): boolean {
    return journalSize(this.view.folder) < this.view.readTo || this.view.isOutdated;
  }

  get isSavedWithNoSession(): boolean {
    return !this.view.isEmpty;
  }

  protected get isRunning(): boolean {
    const { state } = this.view;
    return (
      activeTurn(state) !== undefined || state.entries.values().some(({ item, done }) => item.type === "cell" && !done)
    );
  }

  protected get isAsking(): boolean {
    return this.#askedElsewhere.size > 0;
  }

  /** Shows what the writer has added. */
  async follow(): Promise<void> {
    const { readTo } = this.view;
    await this.view.readOn((record, start) => {
      const event = record.type === "event" ? record.event : undefined;
      if (event?.method === "approval/requested") return this.#askedElsewhere.add(event.params.approval.requestId);
      if (event?.method === "serverRequest/resolved") this.#askedElsewhere.delete(event.params.requestId);
      const numbered = this.view.apply(record, () => start);
      return numbered && this.#unpublished.push(numbered);
    });
    if (this.view.readTo === readTo) return;
    this.flush();
    // Until its contents are loaded, the view keeps every new record in memory.
    await this.view.contents();
  }

  flush(): void {
    this.publish(this.#unpublished.splice(0));
  }

  async close(): Promise<void> {
    this.flush();
  }
}
