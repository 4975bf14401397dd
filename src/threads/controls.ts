import type { CellReports } from "../agent/cell-reports.ts";
import type { Turns } from "../agent/turns.ts";
import { CodeModeError } from "../base/errors.ts";
import type { Cell } from "../cells/session/cell.ts";
import type { CellSession } from "../cells/session/session.ts";
import type { Approvals } from "../gate/approvals/approvals.ts";
import type { Guardian } from "../gate/guardian/guardian.ts";
import type { Recorder } from "../journal/recorder.ts";
import type { Grants } from "../policy/grants.ts";
import type { Decision } from "../protocol/app/approvals.ts";
import { type CellItem, isCall } from "../protocol/app/items.ts";
import type { ThreadOptions } from "../protocol/app/thread-options.ts";
import type { CellId, ItemId, RequestId } from "../protocol/ids.ts";
import type { ShellSessions } from "../tools/shell/sessions.ts";

interface ControlledParts {
  turns: Turns;
  session: CellSession;
  shellSessions: ShellSessions;
  cellReports: CellReports;
  approvals: Approvals;
  guardian: Guardian;
  grants: Grants;
}

/** What the person can do in a thread, apart from talking to its model. */
export class Controls {
  readonly #recorder: Recorder;
  readonly #parts: ControlledParts;
  readonly #closing: AbortSignal;

  /** `closing` aborts when the thread closes. */
  constructor(recorder: Recorder, parts: ControlledParts, closing: AbortSignal) {
    this.#recorder = recorder;
    this.#parts = parts;
    this.#closing = closing;
  }

  configure(options: ThreadOptions): void {
    this.#recorder.emit({ method: "thread/options/changed", params: { options } });
    this.#recorder.flush();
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

  async terminateCell(cellId: CellId, why = "The user terminated the cell."): Promise<void> {
    const { session, shellSessions } = this.#parts;
    const running = session.running().find((cell) => cell.item.cellId === cellId);
    if (!running) return session.refuseIfStale(cellId);
    await Promise.all([running.terminate(why), shellSessions.stop(({ origin }) => origin.cellId === cellId, why)]);
  }

  async stopProcess(sessionId: number): Promise<void> {
    const listed = this.#recorder.state.processes.get(sessionId);
    if (!listed) return;
    this.#recorder.note(`The user stopped the background process ${JSON.stringify(listed.command)}.`);
    await this.#parts.shellSessions.stop(({ id }) => id === sessionId, "The user stopped it.");
  }

  /** Returns false, having done nothing, if the question is no longer open. */
  async answer(requestId: RequestId, decision: Decision, reason?: string, onlyItemId?: ItemId): Promise<boolean> {
    const question = this.#recorder.state.approvals.get(requestId);
    if (!question?.calls.some(({ itemId }) => itemId === (onlyItemId ?? itemId))) return false;
    // Stopped first, so that the cell never sees the denial and runs no `catch`.
    const stopping =
      decision === "cancel"
        ? [question.cellId && this.terminateCell(question.cellId).catch(() => {}), this.#parts.turns.interrupt()]
        : [];
    const applied = await this.#parts.approvals.answer(requestId, decision, reason, onlyItemId);
    await Promise.all(stopping.filter((each) => each !== null));
    return applied || decision === "cancel";
  }

  async overrideGuardian(itemId: ItemId): Promise<void> {
    const { turnId = null, item } = (await this.#recorder.view.find(itemId)) ?? {};
    const action = this.#parts.guardian.override(itemId);
    if (!action || !item || !isCall(item) || !item.review) {
      throw new CodeModeError("not_found", "That call is no longer waiting on Guardian's verdict. Ask for it again.");
    }
    this.#parts.grants.allowExactly(action);
    const overridden = { ...item, review: { ...item.review, status: "overridden" } } as const;
    this.#recorder.emit({
      method: item.status === "inProgress" ? "item/updated" : "item/completed",
      params: { turnId, item: overridden },
    });
    const subject = item.type === "commandExecution" ? item.command : `${item.tool} ${item.subject}`;
    this.#recorder.note(`The user overrode Guardian, and allows this call. You may make it again: ${subject}`);
  }

  /** Ends the turn and every cell, for Guardian or a hook. */
  stopWork(why: string): void {
    const { session, turns } = this.#parts;
    this.#recorder.notice("warning", why, turns.currentId);
    for (const cell of session.running()) void cell.terminate(why);
    void turns.interrupt(turns.currentId, why);
  }

  async #start(source: string): Promise<Cell> {
    const cell = await this.#parts.session.start({ source, author: "user", turnId: null }, this.#closing);
    this.#parts.cellReports.ranByHand(cell);
    return cell;
  }
}
