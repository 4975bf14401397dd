import { randomUUID } from "node:crypto";
import type { Cell } from "../cells/cell.ts";
import { describeObservation } from "../cells/results.ts";
import type { Model } from "../models/model.ts";
import type { Decision } from "../protocol/approvals.ts";
import type { UserContent } from "../protocol/content.ts";
import { CodeModeError, failureOf, messageOf } from "../protocol/errors.ts";
import type { ListEvent, NumberedEvent } from "../protocol/events.ts";
import type { CellId, ItemId, RequestId, TurnId } from "../protocol/ids.ts";
import { type CellItem, isCall } from "../protocol/items.ts";
import { toSnapshot } from "../protocol/reducer.ts";
import type { ThreadOptions } from "../protocol/thread-options.ts";
import type { Snapshot, ThreadStatus, ThreadSummary, Turn } from "../protocol/thread.ts";
import { truncate } from "../protocol/truncate.ts";
import type { JournalWriter } from "./journal.ts";
import { Recorder } from "./recorder.ts";
import { closeOpenWork, reportDamage } from "./recovery.ts";
import { previewOf, type SavedSummary, writeSummary } from "./summaries.ts";
import type { ThreadData } from "./thread-data.ts";
import { assembleThread, type SharedPorts, type ThreadParts } from "./thread-parts.ts";
import { runTurn } from "./turn.ts";

/** How much the model is told of a cell that the person ran: this for its source, and again for its output. */
const HAND_CELL_TOKENS = 500;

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

interface RunningTurn {
  id: TurnId;
  stop: AbortController;
  ended: Promise<void>;
}

/** A loaded thread: what a client can do to it. */
export class Thread {
  readonly #ports: ThreadPorts;
  readonly #folder: string;
  readonly #recorder: Recorder;
  readonly #parts: ThreadParts;
  readonly #closing = new AbortController();
  readonly #handCells = new Set<Promise<void>>();
  #summary: SavedSummary;
  #announcedStatus = JSON.stringify({ type: "idle" });
  #turn: RunningTurn | undefined;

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
      currentTurn: () => this.#turn?.id ?? null,
      guardianTripped: () => this.#stopForGuardian(),
    });
  }

  get store(): ThreadParts["store"] {
    return this.#parts.store;
  }

  get changes(): ThreadParts["changes"] {
    return this.#parts.changes;
  }

  get summary(): ThreadSummary {
    return { ...this.#summary, status: this.status };
  }

  get status(): ThreadStatus {
    const asking = this.#recorder.data.state.approvals.size > 0;
    if (!this.#turn && !asking && this.#parts.session.running().length === 0) return { type: "idle" };
    return { type: "active", activeFlags: asking ? ["waitingOnApproval"] : [] };
  }

  /** Unloading it would stop nothing that runs. */
  get isQuiet(): boolean {
    return this.status.type === "idle" && !this.#parts.sessions.hasBackground;
  }

  /** Unloading it would lose nothing: it is on disk, and has no session to end. */
  get atRest(): boolean {
    return !this.#turn && !this.#parts.session.isOpen && this.#recorder.data.state.entries.size > 0;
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
    this.#recorder.notice("info", text, null);
    this.#recorder.note(text);
    await this.store.saved();
  }

  configure(options: ThreadOptions): void {
    this.#recorder.emit({ method: "thread/options/changed", params: { options } });
  }

  async startTurn(content: UserContent[]): Promise<Turn> {
    if (content.every((piece) => piece.type === "text" && piece.text.trim() === ""))
      throw new CodeModeError("invalid_input", "The message is empty.");
    const model = await this.#ports.resolveModel(this.#parts.settings().model);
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

    this.#parts.guardian.resetBreaker();
    const stop = new AbortController();
    this.#turn = { id: turn.id, stop, ended: this.#runTurn(turn, model, stop.signal) };
    this.#touch({ byMessage: true });
    return turn;
  }

  /** Resolves once the turn, the cells that go with it and the processes that it started have ended. */
  async interrupt(turnId: TurnId | undefined = this.#turn?.id, why = "The user interrupted the turn."): Promise<void> {
    const turn = this.#turn;
    if (!turn || turn.id !== turnId) return;
    const running = this.#parts.session.running();
    const terminates = this.#ports.settings()["interrupt.terminatesCells"];
    const spared = new Set<CellId | null>(terminates ? [] : running.map((cell) => cell.item.cellId));
    const terminations = terminates ? running.map((cell) => cell.terminate(why)) : [];
    const stopped = this.#parts.sessions.stop(
      ({ ports: { origin } }) => origin.turnId === turnId && !spared.has(origin.cellId),
      why,
    );
    turn.stop.abort(new CodeModeError("cancelled", why));
    await Promise.all([turn.ended, stopped, ...terminations]);
  }

  async runCell(source: string): Promise<CellItem> {
    if (source.trim() === "") throw new CodeModeError("invalid_input", "The cell is empty.");
    const cell = await this.#parts.session.start({ source, author: "user", turnId: null }, this.#closing.signal);
    const told = this.#tellModelOf(cell).finally(() => this.#handCells.delete(told));
    this.#handCells.add(told);
    this.#touch();
    return cell.item;
  }

  async terminateCell(cellId: CellId): Promise<void> {
    const { session, sessions } = this.#parts;
    const why = "The user terminated the cell.";
    const running = session.running().find((cell) => cell.item.cellId === cellId);
    if (!running) return session.refuseIfStale(cellId);
    await Promise.all([running.terminate(why), sessions.stop(({ ports }) => ports.origin.cellId === cellId, why)]);
  }

  async stopProcess(sessionId: number): Promise<void> {
    const listed = this.#recorder.data.state.processes.get(sessionId);
    if (!listed) return;
    this.#recorder.note(`The user stopped the background process ${JSON.stringify(listed.command)}.`);
    await this.#parts.sessions.stop(({ id }) => id === sessionId, "The user stopped it.");
  }

  /** Returns false, having done nothing, if the question is no longer open. */
  async answer(requestId: RequestId, decision: Decision, reason: string | undefined): Promise<boolean> {
    const question = this.#recorder.data.state.approvals.get(requestId);
    if (!question) return false;
    // Stopped first, so that the cell never sees the denial and runs no `catch`.
    const stopping =
      decision === "cancel"
        ? [question.cellId && this.terminateCell(question.cellId).catch(() => {}), this.interrupt()]
        : [];
    const applied = await this.#parts.approvals.answer(requestId, decision, reason);
    await Promise.all(stopping.filter((each) => each !== null));
    return applied || decision === "cancel";
  }

  overrideGuardian(itemId: ItemId): void {
    const { turnId = null, item } = this.#recorder.data.state.entries.get(itemId) ?? {};
    const action = this.#parts.guardian.override(itemId);
    if (!action || !item || !isCall(item) || !item.review) {
      throw new CodeModeError("not_found", "That call is no longer waiting on Guardian's verdict. Ask for it again.");
    }
    this.#parts.grants.allowInThread(action);
    const overridden = { ...item, review: { ...item.review, status: "overridden" } } as const;
    this.#recorder.emit({
      method: item.status === "inProgress" ? "item/updated" : "item/completed",
      params: { turnId, item: overridden },
    });
    const subject = item.type === "commandExecution" ? item.command : `${item.tool} ${item.subject}`;
    this.#recorder.note(`The user overrode Guardian, and allows this call. You may make it again: ${subject}`);
  }

  /** Ends the turn, the cells and their commands, records that, and frees the thread for another process. */
  async close(): Promise<void> {
    const cause = new CodeModeError("cancelled", "The window or terminal was closed.");
    const sessionClosed = this.#parts.session.close(cause.message);
    this.#closing.abort(cause);
    this.#turn?.stop.abort(cause);
    for (const { command } of this.#recorder.data.state.processes.values()) {
      this.#recorder.note(`${cause.message} That ended the background process ${JSON.stringify(command)}.`);
    }
    const processesStopped = this.#parts.sessions.stop(() => true, cause.message);
    await Promise.all([sessionClosed, processesStopped, this.#turn?.ended, ...this.#handCells]);
    await Promise.all([this.store.saved(), this.changes.idle(), this.#parts.sandbox.close()]);
    this.#recorder.close();
  }

  async #runTurn(turn: Turn, model: Model, signal: AbortSignal): Promise<void> {
    const recorder = this.#recorder;
    const { conversation, toolbox } = this.#parts;
    let ended: Turn = { ...turn, status: "completed" };
    try {
      await runTurn({ turnId: turn.id, model, conversation, recorder, toolbox }, signal);
    } catch (error) {
      ended = signal.aborted
        ? { ...turn, status: "interrupted" }
        : { ...turn, status: "failed", error: failureOf(error) };
      if (signal.aborted) recorder.note(messageOf(signal.reason));
      else this.#ports.log.error(`A turn failed: ${messageOf(error)}`);
    }
    this.#turn = undefined;
    recorder.emit({
      method: "turn/completed",
      params: { turn: { ...recorder.data.state.turns.get(turn.id), ...ended } },
    });
    recorder.flush();
  }

  #stopForGuardian(): void {
    const why = "Guardian denied too many actions, so the work was stopped.";
    this.#recorder.notice("warning", why, this.#turn?.id ?? null);
    for (const cell of this.#parts.session.running()) void cell.terminate(why);
    void this.interrupt(this.#turn?.id, why);
  }

  /** The person and the model share the store and the workspace, so the model hears what the person ran. */
  async #tellModelOf(cell: Cell): Promise<void> {
    const item = await cell.ended;
    this.#parts.session.forget(cell);
    const [result] = describeObservation(item, item.durationMs ?? 0, HAND_CELL_TOKENS);
    this.#recorder.note(
      `The user ran cell ${item.cellId} by hand:\n${truncate(item.source, HAND_CELL_TOKENS)}\n\n${result.text}`,
    );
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
