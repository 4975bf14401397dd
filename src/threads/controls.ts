import type { Turns } from "../agent/turns.ts";
import { CodeModeError } from "../base/errors.ts";
import type { Cell } from "../cells/session/cell.ts";
import type { Recorder } from "../journal/recorder.ts";
import type { Decision } from "../protocol/app/approvals.ts";
import { type CellItem, isCall } from "../protocol/app/items.ts";
import type { ThreadOptions } from "../protocol/app/thread-options.ts";
import type { CellId, ItemId, RequestId } from "../protocol/ids.ts";
import type { ThreadParts } from "./thread-parts.ts";

export interface ControlPorts extends ThreadParts {
  recorder: Recorder;
  turns: Turns;
}

/** What the person can do in a thread, apart from talking to its model. */
export class Controls {
  readonly #ports: ControlPorts;
  readonly #closing = new AbortController();

  constructor(ports: ControlPorts) {
    this.#ports = ports;
  }

  configure(options: ThreadOptions): void {
    this.#ports.recorder.emit({ method: "thread/options/changed", params: { options } });
    this.#ports.recorder.flush();
  }

  async runCell(source: string): Promise<CellItem> {
    if (source.trim() === "") throw new CodeModeError("invalid_input", "The cell is empty.");
    return (await this.#start(source)).item;
  }

  /** The host holds the store, so a cell deletes the key. That also leaves a record, and tells the model. */
  async deleteKey(key: string): Promise<void> {
    const { error } = await (await this.#start(`store.delete(${JSON.stringify(key)});`)).ended;
    if (error !== null) throw new CodeModeError("tool_failed", `The key was not deleted. ${error}`);
  }

  async terminateCell(cellId: CellId): Promise<void> {
    const { session, sessions } = this.#ports;
    const why = "The user terminated the cell.";
    const running = session.running().find((cell) => cell.item.cellId === cellId);
    if (!running) return session.refuseIfStale(cellId);
    await Promise.all([running.terminate(why), sessions.stop(({ ports }) => ports.origin.cellId === cellId, why)]);
  }

  async stopProcess(sessionId: number): Promise<void> {
    const listed = this.#ports.recorder.data.state.processes.get(sessionId);
    if (!listed) return;
    this.#ports.recorder.note(`The user stopped the background process ${JSON.stringify(listed.command)}.`);
    await this.#ports.sessions.stop(({ id }) => id === sessionId, "The user stopped it.");
  }

  /** Returns false, having done nothing, if the question is no longer open. */
  async answer(requestId: RequestId, decision: Decision, reason?: string, only?: ItemId): Promise<boolean> {
    const question = this.#ports.recorder.data.state.approvals.get(requestId);
    if (!question?.calls.some(({ itemId }) => itemId === (only ?? itemId))) return false;
    // Stopped first, so that the cell never sees the denial and runs no `catch`.
    const stopping =
      decision === "cancel"
        ? [question.cellId && this.terminateCell(question.cellId).catch(() => {}), this.#ports.turns.interrupt()]
        : [];
    const applied = await this.#ports.approvals.answer(requestId, decision, reason, only);
    await Promise.all(stopping.filter((each) => each !== null));
    return applied || decision === "cancel";
  }

  async overrideGuardian(itemId: ItemId): Promise<void> {
    const { turnId = null, item } = (await this.#ports.recorder.data.find(itemId)) ?? {};
    const action = this.#ports.guardian.override(itemId);
    if (!action || !item || !isCall(item) || !item.review) {
      throw new CodeModeError("not_found", "That call is no longer waiting on Guardian's verdict. Ask for it again.");
    }
    this.#ports.grants.allowExactly(action);
    const overridden = { ...item, review: { ...item.review, status: "overridden" } } as const;
    this.#ports.recorder.emit({
      method: item.status === "inProgress" ? "item/updated" : "item/completed",
      params: { turnId, item: overridden },
    });
    const subject = item.type === "commandExecution" ? item.command : `${item.tool} ${item.subject}`;
    this.#ports.recorder.note(`The user overrode Guardian, and allows this call. You may make it again: ${subject}`);
  }

  stopForGuardian(): void {
    const { recorder, session, turns } = this.#ports;
    const why = "Guardian denied too many actions, so the work was stopped.";
    recorder.notice("warning", why, turns.currentId);
    for (const cell of session.running()) void cell.terminate(why);
    void turns.interrupt(turns.currentId, why);
  }

  /** Ends the turn, the cells and their commands, and records that. */
  async stopAll(why: string): Promise<void> {
    const { recorder, session, sessions, turns, cellReports } = this.#ports;
    const cause = new CodeModeError("cancelled", why);
    const sessionClosed = session.close(why);
    this.#closing.abort(cause);
    const turnEnded = turns.close(cause);
    for (const { command } of recorder.data.state.processes.values())
      recorder.note(`${why} That ended the background process ${JSON.stringify(command)}.`);
    await Promise.all([sessionClosed, turnEnded, sessions.stop(() => true, why)]);
    await cellReports.written();
  }

  async #start(source: string): Promise<Cell> {
    const cell = await this.#ports.session.start({ source, author: "user", turnId: null }, this.#closing.signal);
    this.#ports.cellReports.ranByHand(cell);
    return cell;
  }
}
