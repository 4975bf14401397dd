import { journalSize } from "../journal/reading.ts";
import type { JournalRecord } from "../journal/records.ts";
import type { ThreadView } from "../journal/view.ts";
import type { NumberedEvent } from "../protocol/app/events.ts";
import { activeTurn, runningCells } from "../protocol/app/reducer.ts";
import { OpenThread, type ThreadListener } from "./open-thread.ts";

/** Only the writer can take an answer, so our clients must not be prompted with its questions. */
function asFollowed(record: JournalRecord): JournalRecord {
  if (record.type !== "event" || record.event.method !== "approval/requested") return record;
  return { ...record, event: { method: "approval/askedElsewhere", params: record.event.params } };
}

/** A thread that another process writes. This one reads its journal as it grows, and has no way to change it. */
export class Follower extends OpenThread {
  readonly isWriter = false;
  readonly writable = undefined;
  readonly isIdle = true;
  readonly #unpublished: NumberedEvent[] = [];

  constructor(view: ThreadView, listener: ThreadListener) {
    super(view, listener, false);
    const { approvals, askedElsewhere } = view.state;
    for (const [requestId, approval] of approvals) askedElsewhere.set(requestId, approval);
    approvals.clear();
  }

  get isDisplaced(): boolean {
    return journalSize(this.view.folder) < this.view.readTo || this.view.isOutdated;
  }

  get isSavedWithNoSession(): boolean {
    return !this.view.isEmpty;
  }

  protected get isRunning(): boolean {
    const { state } = this.view;
    return activeTurn(state) !== undefined || runningCells(state).length > 0;
  }

  protected get isAsking(): boolean {
    return this.view.state.askedElsewhere.size > 0;
  }

  /** Shows what the writer has added. */
  async follow(): Promise<void> {
    const { readTo } = this.view;
    await this.view.readOn((record, start) => {
      const numbered = this.view.apply(asFollowed(record), () => start);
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
