import { randomUUID } from "node:crypto";
import type { Catalog } from "../cells/catalog.ts";
import type { Cell } from "../cells/cell.ts";
import type { HostLink } from "../cells/link.ts";
import { describeObservation } from "../cells/results.ts";
import { CellSession } from "../cells/session.ts";
import { Approvals } from "../gate/approvals.ts";
import { Gate } from "../gate/gate.ts";
import type { Model, ModelResolver } from "../models/model.ts";
import type { Decision } from "../protocol/approvals.ts";
import type { TextContent } from "../protocol/content.ts";
import { CodeModeError, failureOf, messageOf } from "../protocol/errors.ts";
import type { ListEvent, NumberedEvent } from "../protocol/events.ts";
import type { CellId, ItemId, RequestId, TurnId } from "../protocol/ids.ts";
import type { CellItem } from "../protocol/items.ts";
import type { Log } from "../protocol/log.ts";
import { toSnapshot } from "../protocol/reducer.ts";
import type { Settings } from "../protocol/settings.ts";
import type { Snapshot, ThreadStatus, ThreadSummary, Turn } from "../protocol/thread.ts";
import { truncate } from "../protocol/truncate.ts";
import type { JournalWriter } from "./journal.ts";
import { Recorder } from "./recorder.ts";
import { closeOpenWork, reportDamage } from "./recovery.ts";
import { previewOf, type SavedSummary, writeSummary } from "./summaries.ts";
import type { ThreadData } from "./thread-data.ts";
import { ThreadStore } from "./thread-store.ts";
import { Toolbox } from "./toolbox.ts";
import { runTurn } from "./turn.ts";

/** How much the model is told of a cell that the person ran: this for its source, and again for its output. */
const HAND_CELL_TOKENS = 500;

/** What all threads of an owner share. */
export interface ThreadPorts {
  link: HostLink;
  catalog: Catalog;
  settings(): Settings;
  resolveModel: ModelResolver;
  log: Log;
  publish(events: NumberedEvent[]): void;
  announce(event: ListEvent): void;
}

export interface ThreadParts {
  summary: SavedSummary;
  data: ThreadData;
  journal: JournalWriter;
  /** `CODE_MODE_HOME`, with symbolic links resolved. */
  home: string;
}

interface RunningTurn {
  id: TurnId;
  stop: AbortController;
  ended: Promise<void>;
}

/** A loaded thread: what a client can do to it. */
export class Thread {
  readonly store: ThreadStore;
  readonly #ports: ThreadPorts;
  readonly #folder: string;
  readonly #recorder: Recorder;
  readonly #approvals: Approvals;
  readonly #session: CellSession;
  readonly #toolbox: Toolbox;
  readonly #closing = new AbortController();
  readonly #handCells = new Set<Promise<void>>();
  #summary: SavedSummary;
  #announcedStatus = JSON.stringify({ type: "idle" });
  #turn: RunningTurn | undefined;

  constructor({ summary, data, journal, home }: ThreadParts, ports: ThreadPorts) {
    const { link, catalog } = ports;
    const settings = (): Settings => ports.settings();
    const recorder = new Recorder({ threadId: summary.id, data, journal, publish: (events) => this.#publish(events) });
    const announce = (text: string): void => {
      recorder.notice("warning", text, this.#turn?.id ?? null);
      recorder.note(text);
    };
    this.#ports = ports;
    this.#summary = summary;
    this.#folder = journal.folder;
    this.#recorder = recorder;
    this.store = new ThreadStore(recorder, journal.folder, announce);
    this.#approvals = new Approvals(recorder, {
      has: (action) => data.isGranted(action),
      add: (action) => recorder.record({ type: "grant", action }),
    });
    const boundaries = { workspace: summary.cwd, home };
    const gate = new Gate({ boundaries, settings, approvals: this.#approvals, events: recorder });
    this.#session = new CellSession(data.state.session, {
      link,
      catalog,
      gate,
      events: recorder,
      store: this.store,
      restoresStore: () => settings()["store.restore"],
      announce,
      note: (text) => recorder.note(text),
    });
    this.#toolbox = new Toolbox({ catalog, link, session: this.#session, gate, recorder, settings });
  }

  get summary(): ThreadSummary {
    return { ...this.#summary, status: this.status };
  }

  get status(): ThreadStatus {
    if (!this.#turn && this.#session.running().length === 0) return { type: "idle" };
    return { type: "active", activeFlags: this.#recorder.data.state.approvals.size > 0 ? ["waitingOnApproval"] : [] };
  }

  /** Unloading it would lose nothing: it is on disk, and has no session to end. */
  get atRest(): boolean {
    return !this.#turn && !this.#session.isOpen && this.#recorder.data.state.entries.size > 0;
  }

  snapshot(): Snapshot {
    this.#recorder.flush();
    return toSnapshot(this.#recorder.data.state);
  }

  runningCells(): CellItem[] {
    return this.#session.running().map((cell) => cell.item);
  }

  /** Picks up where the process that last held this thread left off. */
  async recover(damagedLines: readonly number[]): Promise<void> {
    const { state } = this.#recorder.data;
    reportDamage(this.#recorder, damagedLines);
    closeOpenWork(this.#recorder);
    const usedSession = state.entries
      .values()
      .some(({ item }) => item.type === "cell" && item.generation >= state.session.generation);
    if (!usedSession) return;
    const text = `The thread was reopened. ${this.#session.replaceEarlierSession()}`;
    this.#recorder.notice("info", text, null);
    this.#recorder.note(text);
    await this.store.saved();
  }

  async startTurn(content: TextContent[]): Promise<Turn> {
    if (content.every(({ text }) => text.trim() === ""))
      throw new CodeModeError("invalid_input", "The message is empty.");
    const model = await this.#ports.resolveModel(this.#ports.settings().model);
    this.#closing.signal.throwIfAborted();
    if (this.#turn) throw new CodeModeError("conflict", "A turn is already running. Wait for it to end, or stop it.");
    const recorder = this.#recorder;
    recorder.save();

    const turn: Turn = { id: randomUUID() as TurnId, status: "inProgress", error: null };
    const params = { turnId: turn.id, item: { type: "userMessage", id: randomUUID() as ItemId, content } } as const;
    recorder.emit({ method: "turn/started", params: { turn } });
    recorder.emit({ method: "item/started", params });
    recorder.emit({ method: "item/completed", params });
    if (recorder.data.history.hasNotes) recorder.record({ type: "notesGiven" });
    recorder.record({ type: "message", message: { role: "user", content } });

    const stop = new AbortController();
    this.#turn = { id: turn.id, stop, ended: this.#runTurn(turn, model, stop.signal) };
    this.#touch();
    return turn;
  }

  /** Resolves once the turn, and the cells that go with it, have ended. */
  async interrupt(turnId: TurnId | undefined = this.#turn?.id): Promise<void> {
    const turn = this.#turn;
    if (!turn || turn.id !== turnId) return;
    const doomed = this.#ports.settings()["interrupt.terminatesCells"] ? this.#session.running() : [];
    const terminations = doomed.map((cell) => cell.terminate("The user interrupted the turn."));
    turn.stop.abort(new CodeModeError("cancelled", "The user interrupted the turn."));
    await Promise.all([turn.ended, ...terminations]);
  }

  async runCell(source: string): Promise<CellItem> {
    if (source.trim() === "") throw new CodeModeError("invalid_input", "The cell is empty.");
    const cell = await this.#session.start({ source, author: "user", turnId: null }, this.#closing.signal);
    const told = this.#tellModelOf(cell).finally(() => this.#handCells.delete(told));
    this.#handCells.add(told);
    this.#touch();
    return cell.item;
  }

  async terminateCell(cellId: CellId): Promise<void> {
    const running = this.#session.running().find((cell) => cell.item.cellId === cellId);
    if (running) await running.terminate("The user terminated the cell.");
    else this.#session.refuseIfStale(cellId);
  }

  answer(requestId: RequestId, decision: Decision, reason: string | undefined): boolean {
    const applied = this.#approvals.answer(requestId, decision, reason);
    if (applied && decision === "cancel") void this.interrupt();
    return applied;
  }

  /** Ends the turn, the cells and their commands, records that, and frees the thread for another process. */
  async close(): Promise<void> {
    const cause = new CodeModeError("cancelled", "The window or terminal was closed.");
    const sessionClosed = this.#session.close(cause.message);
    this.#closing.abort(cause);
    this.#turn?.stop.abort(cause);
    await Promise.all([sessionClosed, this.#turn?.ended, ...this.#handCells]);
    await this.store.saved();
    this.#recorder.close();
  }

  async #runTurn(turn: Turn, model: Model, signal: AbortSignal): Promise<void> {
    const recorder = this.#recorder;
    const { id: threadId, cwd } = this.#summary;
    let ended: Turn = { ...turn, status: "completed" };
    try {
      await runTurn({ threadId, turnId: turn.id, cwd, model, recorder, toolbox: this.#toolbox }, signal);
    } catch (error) {
      ended = signal.aborted
        ? { ...turn, status: "interrupted" }
        : { ...turn, status: "failed", error: failureOf(error) };
      if (signal.aborted) recorder.note(messageOf(signal.reason));
      else this.#ports.log.error(`A turn failed: ${messageOf(error)}`);
    }
    this.#turn = undefined;
    recorder.emit({ method: "turn/completed", params: { turn: ended } });
    recorder.flush();
  }

  /** The person and the model share the store and the workspace, so the model hears what the person ran. */
  async #tellModelOf(cell: Cell): Promise<void> {
    const item = await cell.ended;
    this.#session.forget(cell);
    const [result] = describeObservation(item, item.durationMs ?? 0, HAND_CELL_TOKENS);
    this.#recorder.note(
      `The user ran cell ${item.cellId} by hand:\n${truncate(item.source, HAND_CELL_TOKENS)}\n\n${result.text}`,
    );
  }

  /** Saves what the person just asked for, and moves the thread to the top of the list. */
  #touch(): void {
    const isNew = this.#summary.preview === "";
    this.#summary = { ...this.#summary, preview: previewOf(this.#recorder.data.state), updatedAt: Date.now() / 1000 };
    this.#recorder.flush();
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
