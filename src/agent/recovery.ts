import { changesSomething, reportCalls } from "../cells/call-report.ts";
import type { ItemId } from "../protocol/ids.ts";
import { type CallItem, type CellItem, isCall, type Item } from "../protocol/items.ts";
import { activeTurn } from "../protocol/reducer.ts";
import type { Recorder } from "./recorder.ts";

const CAUSE = "Code Mode stopped unexpectedly";

/** Closes, truthfully, whatever a killed owner left open. Nothing is run again. */
export function closeOpenWork(recorder: Recorder): void {
  const { state } = recorder.data;
  const open = [...state.entries.values()].filter((entry) => !entry.done);
  const unanswered = new Set<ItemId>();
  for (const { requestId, calls } of state.approvals.values()) {
    for (const { itemId } of calls) unanswered.add(itemId);
    recorder.emit({ method: "serverRequest/resolved", params: { requestId } });
  }

  // Calls come after their cell, and are closed before it: its error tells what became of them.
  for (const { turnId, item } of open.toReversed()) {
    let closed: Item = item;
    if (isCall(item)) closed = closeCall(item, unanswered.has(item.id) || item.review?.status === "inProgress");
    else if (item.type === "cell") closed = closeCell(item, recorder);
    recorder.emit({ method: "item/completed", params: { turnId, item: closed } });
  }

  for (const { sessionId, command } of state.processes.values()) {
    recorder.emit({ method: "process/ended", params: { sessionId } });
    recorder.note(`${CAUSE}, which ended the background process ${JSON.stringify(command)}.`);
  }

  const turn = activeTurn(state);
  if (!turn) return;
  recorder.notice("warning", `${CAUSE} during this turn. Send a message to go on.`, turn.id);
  recorder.note(`${CAUSE} during the last turn.`);
  recorder.emit({ method: "turn/completed", params: { turn: { ...turn, status: "interrupted" } } });
}

function closeCall(call: CallItem, wasAsking: boolean): CallItem {
  // A command that asks for a host is already running.
  return wasAsking && !(call.type === "commandExecution" && call.allowedBecause)
    ? {
        ...call,
        status: "declined",
        error: { code: "cancelled", message: `Not run: ${CAUSE} before it was approved.` },
      }
    : {
        ...call,
        status: "failed",
        error: { code: "outcome_unknown", message: `${CAUSE} while it ran. Its outcome is unknown.` },
      };
}

function closeCell(cell: CellItem, recorder: Recorder): CellItem {
  const items = [...recorder.data.state.entries.values()].map((entry) => entry.item);
  const calls = items.filter(isCall).filter((call) => call.cellId === cell.cellId);
  const effects = calls.filter(changesSomething);
  const error = `${CAUSE} while the cell ran.\n\n${reportCalls(effects, calls.length - effects.length)}`;
  recorder.note(`Cell ${cell.cellId} was lost. ${error}`);
  return { ...cell, status: "lost", error };
}

/** Mentions each damaged line once in the thread's life. */
export function reportDamage(recorder: Recorder, damagedLines: readonly number[]): void {
  const id = `damage-${damagedLines.length}` as ItemId;
  if (damagedLines.length === 0 || recorder.data.state.entries.has(id)) return;
  const lines = `line ${damagedLines.slice(0, 10).join(", ")}${damagedLines.length > 10 ? " and more" : ""}`;
  recorder.notice(
    "warning",
    `Part of this thread's journal is damaged and was skipped (${lines}). The rest is here.`,
    null,
    { id },
  );
}
