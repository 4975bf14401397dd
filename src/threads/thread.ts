import { Turns } from "../agent/turns.ts";
import { journalSize } from "../journal/reading.ts";
import { Recorder } from "../journal/recorder.ts";
import { type Listing, summaryOf } from "../journal/state/listing.ts";
import type { ThreadData } from "../journal/thread-data.ts";
import type { JournalWriter } from "../journal/writer.ts";
import type { ListEvent, NumberedEvent } from "../protocol/app/events.ts";
import type { CellItem } from "../protocol/app/items.ts";
import { activeTurn, toSnapshot } from "../protocol/app/reducer.ts";
import type { Snapshot, ThreadStatus, ThreadSummary } from "../protocol/app/thread.ts";
import type { ThreadId } from "../protocol/ids.ts";
import { Controls } from "./controls.ts";
import { type Cause, closeOpenWork, reportDamage } from "./recovery.ts";
import { assembleThread, type SharedPorts, type ThreadParts } from "./thread-parts.ts";

export interface ThreadPorts extends SharedPorts {
  publish(events: NumberedEvent[]): void;
  announce(event: ListEvent): void;
}

export interface ThreadSource {
  data: ThreadData;
  /** Absent while another process writes the thread, and this one follows along. */
  keeper: JournalWriter | undefined;
  /** `CODE_MODE_HOME`, with symbolic links resolved. */
  home: string;
  isEphemeral?: boolean;
}

/** A loaded thread, from its opening to its closing. */
export class Thread {
  readonly id: ThreadId;
  readonly data: ThreadData;
  readonly isEphemeral: boolean;
  readonly turns: Turns;
  readonly controls: Controls;
  readonly #ports: ThreadPorts;
  readonly #keeper: JournalWriter | undefined;
  readonly #recorder: Recorder;
  readonly #parts: ThreadParts;
  #announced: { listing: Listing; status: string };
  #ready: Promise<void> | undefined;

  constructor({ data, keeper, home, isEphemeral = false }: ThreadSource, ports: ThreadPorts) {
    this.id = data.listing.id;
    this.data = data;
    this.isEphemeral = isEphemeral;
    this.#ports = ports;
    this.#keeper = keeper;
    this.#announced = { listing: data.listing, status: JSON.stringify({ type: "idle" }) };
    this.#recorder = new Recorder({ data, keeper, publish: (events) => this.#publish(events) });
    this.#parts = assembleThread(ports, {
      summary: data.listing,
      home,
      folder: data.folder,
      recorder: this.#recorder,
      currentTurn: () => this.turns.currentId,
      guardianTripped: () => this.controls.stopForGuardian(),
    });
    const own = { ...ports, ...this.#parts, recorder: this.#recorder };
    this.turns = new Turns(own);
    this.controls = new Controls({ ...own, turns: this.turns });
  }

  get store(): ThreadParts["store"] {
    return this.#parts.store;
  }

  get outputs(): ThreadParts["outputs"] {
    return this.#parts.outputs;
  }

  get changes(): ThreadParts["changes"] {
    return this.#parts.changes;
  }

  get isWriter(): boolean {
    return this.#keeper !== undefined;
  }

  get summary(): ThreadSummary {
    return summaryOf(this.data.listing, this.status);
  }

  get status(): ThreadStatus {
    const { state } = this.data;
    const asking = this.#recorder.isAsking;
    const isActive = this.isWriter
      ? this.turns.currentId !== null || this.#parts.session.running().length > 0
      : activeTurn(state) !== undefined ||
        state.entries.values().some(({ item, done }) => item.type === "cell" && !done);
    return isActive || asking ? { type: "active", activeFlags: asking ? ["waitingOnApproval"] : [] } : { type: "idle" };
  }

  /** Another program has removed, replaced or cut its journal, so it has to be read anew. */
  get isDisplaced(): boolean {
    return this.#keeper?.isDisplaced ?? journalSize(this.data.folder) < this.data.readTo;
  }

  /** Unloading it would stop nothing that runs, refuse no message and drop no record that can still be saved. */
  get isQuiet(): boolean {
    if (!this.isWriter) return true;
    const isWorking = this.status.type !== "idle" || this.#parts.sessions.hasBackground || this.turns.isTaking;
    return !isWorking && (!this.#recorder.hasUnsaved || this.isDisplaced);
  }

  /** Unloading it would lose nothing: it is on disk, and has no session to end. */
  get atRest(): boolean {
    return !this.turns.currentId && !this.#parts.session.isOpen && !this.data.isEmpty && !this.isEphemeral;
  }

  /** Saves and publishes all that has been recorded. */
  flush(): void {
    this.#recorder.flush();
  }

  snapshot(): Snapshot {
    this.flush();
    return toSnapshot(this.data.state);
  }

  runningCells(): CellItem[] {
    return this.#parts.session.running().map((cell) => cell.item);
  }

  /** Resolves once the thread can be worked in. Showing it needs no such wait. */
  ready(): Promise<void> {
    return (this.#ready ??= this.data.recall().then(async () => {
      if (!this.isWriter) return;
      await this.changes.log.recover();
      this.#recorder.showChanges();
      reportDamage(this.#recorder);
    }));
  }

  /** Picks up where the process that last wrote this thread left off. */
  async recover(cause: Cause): Promise<void> {
    const { state, recovery: traces } = this.data;
    const recorder = this.#recorder;
    reportDamage(recorder);
    if (traces.openEdits.length > 0) await this.ready();
    closeOpenWork(recorder, cause);
    if (traces.usedGeneration < state.session.generation) return;
    const text = `${cause.opening}. ${this.#parts.session.replaceEarlierSession()}`;
    recorder.notice("info", text, null, { generation: state.session.generation });
    recorder.note(text);
    await this.store.saved();
  }

  /** Shows what the writer has added. */
  async follow(): Promise<void> {
    const { readTo } = this.data;
    await this.#recorder.follow();
    // Records wait in memory until the past has been read.
    if (this.data.readTo > readTo) await this.ready();
  }

  /** Throws `journal_failed` if the change cannot be saved. A thread that is still empty keeps it for later. */
  relabel(change: { type: "named"; name: string } | { type: "archived"; archived: boolean }): void {
    this.#recorder.record(change);
    if (!this.data.isEmpty) this.#recorder.save();
    this.flush();
  }

  /** Ends the turn, the cells and their commands, records that, and frees the thread for another process. */
  async close(why: string): Promise<void> {
    try {
      await this.#ready?.catch(() => {});
      const turnId = this.turns.currentId;
      await this.controls.stopAll(why);
      if (turnId)
        this.#recorder.notice("warning", `${why} That stopped this turn.`, turnId, { remedy: "continueTurn" });
      await Promise.all([this.store.saved(), this.changes.idle(), this.#parts.sandbox.close()]);
    } finally {
      this.#recorder.close();
      await this.#keeper?.close();
    }
  }

  #publish(events: NumberedEvent[]): void {
    if (events.length > 0) this.#ports.publish(events);
    const [before, { listing }, { status }] = [this.#announced, this.data, this];
    this.#announced = { listing, status: JSON.stringify(status) };
    const isRelabelled = (["preview", "name", "archived"] as const).some((key) => listing[key] !== before.listing[key]);
    if (isRelabelled && (listing.preview !== "" || listing.archived) && !this.isEphemeral) {
      const method = before.listing.preview === "" && !listing.archived ? "thread/started" : "thread/updated";
      this.#ports.announce({ method, params: { thread: this.summary } });
    }
    if (this.#announced.status !== before.status)
      this.#ports.announce({ method: "thread/status/changed", params: { threadId: this.id, status } });
  }
}
