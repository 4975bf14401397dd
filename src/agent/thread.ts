import { messageOf } from "../protocol/errors.ts";
import type { ListEvent, NumberedEvent } from "../protocol/events.ts";
import type { CellItem } from "../protocol/items.ts";
import { toSnapshot } from "../protocol/reducer.ts";
import type { Snapshot, ThreadStatus, ThreadSummary } from "../protocol/thread.ts";
import { Controls } from "./controls.ts";
import type { JournalWriter } from "./journal.ts";
import { Recorder } from "./recorder.ts";
import { closeOpenWork, reportDamage } from "./recovery.ts";
import { previewOf, type SavedSummary, writeSummary } from "./summaries.ts";
import type { ThreadData } from "./thread-data.ts";
import { assembleThread, type SharedPorts, type ThreadParts } from "./thread-parts.ts";
import { Turns } from "./turns.ts";

export interface ThreadPorts extends SharedPorts {
  publish(events: NumberedEvent[]): void;
  announce(event: ListEvent): void;
}

interface ThreadSource {
  summary: SavedSummary;
  data: ThreadData;
  journal: JournalWriter;
  /** `CODE_MODE_HOME`, with symbolic links resolved. */
  home: string;
}

/** A loaded thread, from its opening to its closing. */
export class Thread {
  readonly turns: Turns;
  readonly controls: Controls;
  readonly #ports: ThreadPorts;
  readonly #folder: string;
  readonly #recorder: Recorder;
  readonly #parts: ThreadParts;
  #summary: SavedSummary;
  #announcedStatus = JSON.stringify({ type: "idle" });

  constructor({ summary, data, journal, home }: ThreadSource, ports: ThreadPorts) {
    this.#ports = ports;
    this.#summary = summary;
    this.#folder = journal.folder;
    this.#recorder = new Recorder({ threadId: summary.id, data, journal, publish: (events) => this.#publish(events) });
    this.#parts = assembleThread(ports, {
      summary,
      home,
      folder: journal.folder,
      recorder: this.#recorder,
      currentTurn: () => this.turns.currentId,
      guardianTripped: () => this.controls.stopForGuardian(),
    });
    const own = { ...ports, ...this.#parts, recorder: this.#recorder };
    this.turns = new Turns({ ...own, started: () => this.#touch({ byMessage: true }) });
    this.controls = new Controls({ ...own, turns: this.turns, started: () => this.#touch() });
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

  get summary(): ThreadSummary {
    return { ...this.#summary, status: this.status };
  }

  get status(): ThreadStatus {
    const asking = this.#recorder.data.state.approvals.size > 0;
    if (!this.turns.currentId && !asking && this.#parts.session.running().length === 0) return { type: "idle" };
    return { type: "active", activeFlags: asking ? ["waitingOnApproval"] : [] };
  }

  /** Unloading it would stop nothing that runs. */
  get isQuiet(): boolean {
    return this.status.type === "idle" && !this.#parts.sessions.hasBackground;
  }

  /** Unloading it would lose nothing: it is on disk, and has no session to end. */
  get atRest(): boolean {
    return !this.turns.currentId && !this.#parts.session.isOpen && this.#recorder.data.state.entries.size > 0;
  }

  snapshot(): Snapshot {
    this.#recorder.flush();
    return toSnapshot(this.#recorder.data.state);
  }

  runningCells(): CellItem[] {
    return this.#parts.session.running().map((cell) => cell.item);
  }

  /** Picks up where the process that last held this thread left off. */
  async recover(damagedLines: readonly number[]): Promise<void> {
    const { state } = this.#recorder.data;
    reportDamage(this.#recorder, damagedLines);
    await this.changes.log.recover();
    closeOpenWork(this.#recorder);
    const usedSession = state.entries
      .values()
      .some(({ item }) => item.type === "cell" && item.generation >= state.session.generation);
    if (!usedSession) return;
    const text = `The thread was reopened. ${this.#parts.session.replaceEarlierSession()}`;
    this.#recorder.notice("info", text, null, { generation: state.session.generation });
    this.#recorder.note(text);
    await this.store.saved();
  }

  /** Ends the turn, the cells and their commands, records that, and frees the thread for another process. */
  async close(why = "The window or terminal was closed."): Promise<void> {
    await this.controls.stopAll(why);
    await Promise.all([this.store.saved(), this.changes.idle(), this.#parts.sandbox.close()]);
    this.#recorder.close();
  }

  /** Saves what the person just asked for, and moves the thread to the top of the list. */
  #touch({ byMessage } = { byMessage: false }): void {
    const isNew = this.#summary.preview === "";
    // Only the first cell and the first message change the title, and finding it takes time in a long thread.
    const preview = isNew || byMessage ? previewOf(this.#recorder.data.state) : this.#summary.preview;
    const sameSecond = Math.floor(Date.now() / 1000) === Math.floor(this.#summary.updatedAt);
    this.#summary = { ...this.#summary, preview, updatedAt: Date.now() / 1000 };
    this.#recorder.flush();
    if (sameSecond && !isNew && !byMessage) return;
    try {
      writeSummary(this.#folder, this.#summary);
    } catch (error) {
      this.#ports.log.warn(`The thread's summary was not saved: ${messageOf(error)}`);
    }
    if (isNew) this.#ports.announce({ method: "thread/started", params: { thread: this.summary } });
  }

  #publish(events: NumberedEvent[]): void {
    if (events.length > 0) this.#ports.publish(events);
    const { status } = this;
    if (JSON.stringify(status) === this.#announcedStatus) return;
    this.#announcedStatus = JSON.stringify(status);
    this.#ports.announce({ method: "thread/status/changed", params: { threadId: this.#summary.id, status } });
  }
}
