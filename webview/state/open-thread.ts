import { batch, computed, signal } from "@preact/signals";
import { type Failure, failureOf } from "../../src/base/errors.ts";
import type { Approval } from "../../src/protocol/app/approvals.ts";
import type { AppClient } from "../../src/protocol/app/client.ts";
import type { NumberedEvent } from "../../src/protocol/app/events.ts";
import type { Item } from "../../src/protocol/app/items.ts";
import type { Plan } from "../../src/protocol/app/plan.ts";
import { ThreadProjection } from "../../src/protocol/app/projection.ts";
import { activeTurn, EMPTY_SNAPSHOT, type ThreadState } from "../../src/protocol/app/reducer.ts";
import type { BackgroundProcess, SessionStatus, StoreKey, ThreadSummary, Turn } from "../../src/protocol/app/thread.ts";
import type { ThreadId } from "../../src/protocol/ids.ts";
import { Timeline } from "./timeline.ts";

/** Streamed events are rendered at most this often, so that typing stays responsive. */
const REDRAW_MS = 50;
/** How many items may accumulate on top of a snapshot before the older pages are dropped. */
const MAX_ACCUMULATED = 2000;
/** Items in this many last rows do not count towards that limit, since a new snapshot would contain them again. */
const RECENT_ROWS = 20;

const isStreamed = ({ method }: NumberedEvent): boolean =>
  method.startsWith("item/") || method === "cell/draft" || method === "thread/usage/updated";

function outputsOfProcesses({ processes, entries }: ThreadState): Map<number, string> {
  const outputs = processes.values().map(({ sessionId, itemId }) => {
    const item = itemId && entries.get(itemId)?.item;
    return [sessionId, item?.type === "commandExecution" ? item.aggregatedOutput : ""] as const;
  });
  return new Map(outputs);
}

/** The open thread's state, as signals: an event redraws only what it changed. */
export class OpenThread {
  readonly id: ThreadId;
  /** The person's thread: this one, unless this is the transcript of one of its agents. */
  readonly root: OpenThread;
  /** Null until the first snapshot arrives. */
  readonly summary = signal<ThreadSummary | null>(null);
  readonly failure = signal<Failure | null>(null);
  readonly readOnly = signal<string | null>(null);
  /** Whether this window can work in the thread, and if not, why. */
  readonly access = computed(() => {
    const { archived, parentId } = this.summary.value ?? {};
    if (this.readOnly.value === null) return "writable";
    return archived ? "archived" : parentId ? "transcript" : "following";
  });
  readonly timeline = signal(new Timeline());
  readonly session = signal<SessionStatus | null>(null);
  readonly runningTurn = signal<Turn | undefined>(undefined);
  readonly approvals = signal<Approval[]>([]);
  readonly askedElsewhere = signal<Approval[]>([]);
  /** Every question that the thread waits on, whichever window can answer it. */
  readonly questions = computed(() => [...this.approvals.value, ...this.askedElsewhere.value]);
  readonly isWorking = computed(
    () => this.runningTurn.value !== undefined || this.timeline.value.runningCells.value.length > 0,
  );
  readonly storeKeys = signal<StoreKey[]>([]);
  readonly processes = signal<BackgroundProcess[]>([]);
  /** By session id. */
  readonly processOutputs = signal<ReadonlyMap<number, string>>(new Map());
  readonly changes = signal(EMPTY_SNAPSHOT.changes);
  readonly plan = signal<Plan | null>(null);
  readonly options = signal(EMPTY_SNAPSHOT.options);
  readonly usage = signal(EMPTY_SNAPSHOT.usage);
  /** The source of the cell that the model is writing. */
  readonly cellDraft = signal<string | null>(null);
  readonly silentSinceMs = signal<number | null>(null);
  /** The cursor of the page before the first row. Null at the thread's start. */
  readonly earlier = signal<string | null>(null);
  /** What the person has opened or closed. It is kept here because rows leave the page as it scrolls. */
  readonly #expanded = signal<ReadonlyMap<string, boolean | null>>(new Map());
  readonly #projection: ThreadProjection;
  #state: ThreadState | undefined;
  #snapshotItems = 0;
  #undrawn: NumberedEvent[] = [];
  #redrawTimer: ReturnType<typeof setTimeout> | undefined;

  constructor(client: AppClient, id: ThreadId, root?: OpenThread) {
    this.id = id;
    this.root = root ?? this;
    this.#projection = new ThreadProjection(client, id, {
      reset: (state, { thread, readOnly }) =>
        batch(() => {
          if (state !== this.#state) this.#snapshotItems = state.entries.size;
          this.#state = state;
          this.#undrawn = [];
          this.summary.value = thread;
          this.failure.value = null;
          this.readOnly.value = readOnly;
          this.timeline.value = Timeline.of(state);
          this.#copyStatus(state, () => true);
        }),
      changed: (_state, events) => {
        for (const event of events) this.#undrawn.push(event);
        if (this.#redrawTimer === undefined || !events.every(isStreamed)) this.#draw();
      },
      failed: (error) => (this.failure.value = failureOf(error)),
    });
  }

  get isAgent(): boolean {
    return this.root !== this;
  }

  fetch(): void {
    void this.#projection.refetch();
  }

  loadEarlier(): Promise<void> {
    return this.#projection.loadEarlier();
  }

  /** Loads earlier pages until there is a row with this key, or none are left. */
  async loadUpTo(key: string): Promise<void> {
    let tried: string | null = null;
    while (this.earlier.value !== tried && !this.timeline.value.rows.value.some((row) => row.key === key)) {
      tried = this.earlier.value;
      await this.loadEarlier();
    }
  }

  /** The items of the rows that began at this time or later. A message has no time of its own, so its turn's is used. */
  itemsSince(timeMs: number): Item[] {
    return this.timeline.value.rows.value.flatMap((row) => {
      if (!("entry" in row)) return [];
      const { item, turnId } = row.entry.peek();
      const started = item.type === "cell" ? item : turnId && this.#state?.turns.get(turnId);
      return (started?.startedAtMs ?? 0) >= timeMs ? item : [];
    });
  }

  /** Reloads only the newest page once many items have accumulated, to bound the memory of an open thread. */
  dropOldPages(): void {
    const accumulated = (this.#state?.entries.size ?? 0) - this.#snapshotItems;
    if (accumulated > MAX_ACCUMULATED && this.timeline.value.itemsBefore(RECENT_ROWS) > MAX_ACCUMULATED) this.fetch();
  }

  /** Whether the person has opened the part with this name, or null if they have left it as it was. */
  expanded(name: string): { value: boolean | null } {
    const expanded = this.#expanded;
    return {
      get value() {
        return expanded.value.get(name) ?? null;
      },
      set value(open) {
        expanded.value = new Map(expanded.peek()).set(name, open);
      },
    };
  }

  close(): void {
    clearTimeout(this.#redrawTimer);
    this.#projection.close();
  }

  #draw(): void {
    clearTimeout(this.#redrawTimer);
    const [state, events] = [this.#state, this.#undrawn.splice(0)];
    this.#redrawTimer = events.length > 0 ? setTimeout(() => this.#draw(), REDRAW_MS) : undefined;
    if (!state) return;
    const methods = new Set(events.map(({ method }) => method));
    batch(() => {
      this.timeline.value.apply(state, events);
      this.#copyStatus(state, (...causes) => causes.some((method) => methods.has(method)));
    });
  }

  #copyStatus(state: ThreadState, changedBy: (...causes: NumberedEvent["method"][]) => boolean): void {
    this.session.value = state.session;
    this.changes.value = state.changes;
    this.plan.value = state.plan;
    this.options.value = state.options;
    this.usage.value = state.usage;
    this.cellDraft.value = state.draft;
    this.silentSinceMs.value = state.silentSinceMs;
    this.earlier.value = state.earlier;
    if (changedBy("turn/started", "turn/completed")) this.runningTurn.value = activeTurn(state);
    if (changedBy("approval/requested", "serverRequest/resolved")) this.approvals.value = [...state.approvals.values()];
    if (changedBy("approval/askedElsewhere", "serverRequest/resolved"))
      this.askedElsewhere.value = [...state.askedElsewhere.values()];
    if (state.processes.size > 0) this.processOutputs.value = outputsOfProcesses(state);
    if (changedBy("process/started", "process/ended")) this.processes.value = [...state.processes.values()];
    if (changedBy("store/changed")) this.storeKeys.value = [...state.storeKeys.values()];
  }
}
