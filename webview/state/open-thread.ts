import { batch, signal } from "@preact/signals";
import type { AppClient } from "../../src/protocol/app-client.ts";
import type { Approval } from "../../src/protocol/approvals.ts";
import { type Failure, failureOf } from "../../src/protocol/errors.ts";
import type { NumberedEvent } from "../../src/protocol/events.ts";
import type { ThreadId } from "../../src/protocol/ids.ts";
import type { Plan } from "../../src/protocol/plan.ts";
import { ThreadProjection } from "../../src/protocol/projection.ts";
import { activeTurn, EMPTY_SNAPSHOT, type ThreadState } from "../../src/protocol/reducer.ts";
import type { BackgroundProcess, SessionStatus, StoreKey, ThreadSummary, Turn } from "../../src/protocol/thread.ts";
import { Timeline } from "./timeline.ts";

/** The thread on show, as signals: an event redraws only what it changed. */
export class OpenThread {
  readonly id: ThreadId;
  /** Null until the first snapshot arrives. */
  readonly summary = signal<ThreadSummary | null>(null);
  readonly failure = signal<Failure | null>(null);
  readonly readOnly = signal<string | null>(null);
  readonly timeline = signal(new Timeline());
  readonly session = signal<SessionStatus | null>(null);
  readonly runningTurn = signal<Turn | undefined>(undefined);
  readonly approvals = signal<Approval[]>([]);
  readonly storeKeys = signal<StoreKey[]>([]);
  readonly processes = signal<BackgroundProcess[]>([]);
  readonly changes = signal(EMPTY_SNAPSHOT.changes);
  readonly plan = signal<Plan | null>(null);
  readonly options = signal(EMPTY_SNAPSHOT.options);
  readonly usage = signal(EMPTY_SNAPSHOT.usage);
  readonly #projection: ThreadProjection;

  constructor(client: AppClient, id: ThreadId) {
    this.id = id;
    this.#projection = new ThreadProjection(client, id, {
      reset: (state, { thread, readOnly }) =>
        batch(() => {
          this.summary.value = thread;
          this.failure.value = null;
          this.readOnly.value = readOnly;
          this.timeline.value = Timeline.of(state);
          this.#copyStatus(state, () => true);
        }),
      changed: (state, events) => batch(() => this.#apply(state, events)),
      failed: (error) => (this.failure.value = failureOf(error)),
    });
  }

  fetch(): void {
    void this.#projection.refetch();
  }

  close(): void {
    this.#projection.close();
  }

  #apply(state: ThreadState, events: NumberedEvent[]): void {
    this.timeline.value.apply(state, events);
    const methods = new Set(events.map(({ method }) => method));
    this.#copyStatus(state, (...causes) => causes.some((method) => methods.has(method)));
  }

  #copyStatus(state: ThreadState, changedBy: (...causes: NumberedEvent["method"][]) => boolean): void {
    this.session.value = state.session;
    this.changes.value = state.changes;
    this.plan.value = state.plan;
    this.options.value = state.options;
    this.usage.value = state.usage;
    if (changedBy("turn/started", "turn/completed")) this.runningTurn.value = activeTurn(state);
    if (changedBy("approval/requested", "serverRequest/resolved")) this.approvals.value = [...state.approvals.values()];
    if (changedBy("process/started", "process/ended")) this.processes.value = [...state.processes.values()];
    if (changedBy("store/changed")) this.storeKeys.value = [...state.storeKeys.values()];
  }
}
