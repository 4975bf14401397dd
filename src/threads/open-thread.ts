import { type Listing, summaryOf } from "../journal/state/listing.ts";
import type { ThreadView } from "../journal/view.ts";
import type { ListEvent, NumberedEvent } from "../protocol/app/events.ts";
import { toSnapshot } from "../protocol/app/reducer.ts";
import type { Snapshot, ThreadStatus, ThreadSummary } from "../protocol/app/thread.ts";
import type { ThreadId } from "../protocol/ids.ts";

/** Hears what an owner's threads do, for its clients. */
export interface ThreadListener {
  /** The events of one thread, for the clients that have it open. A child agent's go to no other client. */
  publish(events: NumberedEvent[], isOfAgent?: boolean): void;
  /** News for the thread list, which every client gets. */
  announce(event: ListEvent): void;
}

/** A thread that this process shows to clients: a `LockedThread`, or a `Follower` of another process's. */
export abstract class OpenThread {
  readonly id: ThreadId;
  readonly view: ThreadView;
  /** It is in no list, and is deleted when it closes. */
  readonly isEphemeral: boolean;
  readonly #listener: ThreadListener;
  #announced: { listing: Listing; status: string };

  constructor(view: ThreadView, listener: ThreadListener, isEphemeral: boolean) {
    this.id = view.listing.id;
    this.view = view;
    this.isEphemeral = isEphemeral;
    this.#listener = listener;
    this.#announced = { listing: view.listing, status: JSON.stringify({ type: "idle" }) };
  }

  /** Another program has removed, replaced or cut its journal, so it has to be read anew. */
  abstract readonly isDisplaced: boolean;
  /** Unloading it would stop nothing that runs, refuse no message and drop no record that can still be saved. */
  abstract readonly isIdle: boolean;
  /** Unloading it would lose nothing: it is on disk, and has no session to end. */
  abstract readonly isSavedWithNoSession: boolean;
  protected abstract readonly isRunning: boolean;
  protected abstract readonly isAsking: boolean;

  /** Publishes the events that clients have not had yet. */
  abstract flush(): void;
  abstract close(why: string): Promise<void>;

  get status(): ThreadStatus {
    if (this.isAsking) return { type: "active", activeFlags: ["waitingOnApproval"] };
    return this.isRunning ? { type: "active", activeFlags: [] } : { type: "idle" };
  }

  get summary(): ThreadSummary {
    return summaryOf(this.view.listing, this.status);
  }

  snapshot(): Snapshot {
    this.flush();
    return toSnapshot(this.view.state);
  }

  /** Sends the events on, and announces what they have changed in the thread's row of the list. */
  protected publish(events: NumberedEvent[]): void {
    if (events.length > 0) this.#listener.publish(events);
    const [before, { listing }, { status }] = [this.#announced, this.view, this];
    this.#announced = { listing, status: JSON.stringify(status) };
    const isRelabelled = (["preview", "name", "archived"] as const).some((key) => listing[key] !== before.listing[key]);
    if (isRelabelled && (listing.preview !== "" || listing.archived) && !this.isEphemeral) {
      const method = before.listing.preview === "" && !listing.archived ? "thread/started" : "thread/updated";
      this.#listener.announce({ method, params: { thread: this.summary } });
    }
    if (this.#announced.status !== before.status)
      this.#listener.announce({ method: "thread/status/changed", params: { threadId: this.id, status } });
  }
}
