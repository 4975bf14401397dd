import { reportCalls } from "../cells/session/call-report.ts";
import type { Recorder } from "../journal/recorder.ts";
import type { Approval } from "../protocol/app/approvals.ts";
import {
  type CallItem,
  type CellItem,
  changesSomething,
  isCall,
  isQueuedAgent,
  type Item,
} from "../protocol/app/items.ts";
import type { ItemId } from "../protocol/ids.ts";

/** Why a thread's journal has open work that no process is running, in the words that the person and model are told. */
export interface RecoveryCause {
  /** A sentence with no full stop. */
  summary: string;
  /** What that did to a background process. */
  processFate: string;
  /** Why the generation rises. */
  newGenerationReason: string;
  /** Whose writes the store has, if not those of every cell that had finished. */
  storeWriters?: string;
  offersToContinue: boolean;
}

export const CRASH: RecoveryCause = {
  summary: "Code Mode stopped unexpectedly",
  processFate: "ended",
  newGenerationReason: "The thread was reopened",
  offersToContinue: true,
};
export const FORK: RecoveryCause = {
  summary: "The thread was forked",
  processFate: "left behind",
  newGenerationReason: "This is a fork",
  offersToContinue: false,
};
export const REWIND: RecoveryCause = {
  summary: "The thread was rewound",
  processFate: "ended",
  newGenerationReason: "The thread was rewound",
  storeWriters: "the cells that had finished by this point",
  offersToContinue: false,
};

/** For a child agent's transcript, which nobody can go on with. */
export const AGENT_CUT_OFF: RecoveryCause = { ...CRASH, summary: "The agent was cut off", offersToContinue: false };

/** Records an end for each open question, call, cell, process and turn. Nothing is run again. */
export function closeOpenWork(recorder: Recorder, cause: RecoveryCause, questions: readonly Approval[]): void {
  const { state } = recorder;
  // There is more than one only where the end of a turn was damaged.
  const turns = [...state.turns.values()].filter(({ status }) => status === "inProgress");
  const turn = turns.at(-1);
  const open = [...state.entries.values()].filter((entry) => !entry.done);
  const unanswered = new Set<ItemId>();
  for (const { requestId, calls } of questions) {
    // A server that asks has begun the call.
    for (const { itemId, action } of calls) if (!(action.kind === "question" && action.server)) unanswered.add(itemId);
    recorder.emit({ method: "serverRequest/resolved", params: { requestId } });
  }

  const told: string[] = [];
  // A cell's calls are closed before it: its error tells what became of them.
  const { cells = [], others = [] } = Object.groupBy(open, ({ item }) => (item.type === "cell" ? "cells" : "others"));
  for (const { turnId, item } of [...others, ...cells]) {
    const closed = closeItem(item, unanswered.has(item.id), recorder, cause);
    recorder.emit({ method: "item/completed", params: { turnId, item: closed } });
  }
  if (cells.length > 0) {
    const ids = cells.map(({ item }) => (item as CellItem).cellId).join(", ");
    told.push(cells.length > 1 ? `Cells ${ids} were lost.` : `Cell ${ids} was lost.`);
  }
  for (const { sessionId, command } of state.processes.values()) {
    recorder.emit({ method: "process/ended", params: { sessionId } });
    const process = `the background process ${JSON.stringify(command)}`;
    recorder.note(`${cause.summary}, which ${cause.processFate} ${process}.`);
    told.push(`That ${cause.processFate} ${process}.`);
  }
  if (unanswered.size > 0) told.push("What was waiting for your approval was not run.");

  if (!turn)
    return told.length > 0 ? recorder.notice("warning", `${cause.summary}. ${told.join(" ")}`, null) : undefined;
  const text = [
    `${cause.summary} during this turn.`,
    ...told,
    ...(cause === AGENT_CUT_OFF ? [] : ["Send a message to go on."]),
  ].join(" ");
  recorder.notice("warning", text, turn.id, cause.offersToContinue ? { remedy: "continueTurn" } : {});
  recorder.note(`${cause.summary} during the last turn.`);
  for (const each of turns)
    recorder.emit({ method: "turn/completed", params: { turn: { ...each, status: "interrupted" } } });
}

function closeItem(item: Item, wasAsking: boolean, recorder: Recorder, { summary: what }: RecoveryCause): Item {
  if (isCall(item)) {
    const closed = closeCall(item, wasAsking || item.review?.status === "inProgress", what);
    if (item.cellId === null && changesSomething(item)) recorder.note(`${what}.\n${reportCalls([closed], 0)}`);
    return closed;
  }
  if (item.type === "cell") return closeCell(item, recorder, what);
  if (item.type === "contextCompaction") return { ...item, status: "failed" };
  return item.type === "userMessage" && item.steering === "queued" ? { ...item, steering: "returned" } : item;
}

function closeCall(call: CallItem, wasAsking: boolean, what: string): CallItem {
  if (isQueuedAgent(call))
    return { ...call, status: "declined", error: { code: "cancelled", message: `Not run. ${what} before it began.` } };
  // A call that was waiting for approval never ran, unless it is a running command that was asking for a host.
  return wasAsking && !(call.type === "commandExecution" && call.allowedBecause)
    ? { ...call, status: "declined", error: { code: "cancelled", message: `Not run. ${what} before it was approved.` } }
    : {
        ...call,
        status: "failed",
        error: { code: "outcome_unknown", message: `${what} while it ran. Its outcome is unknown.` },
      };
}

function closeCell(cell: CellItem, recorder: Recorder, what: string): CellItem {
  const items = [...recorder.state.entries.values()].map((entry) => entry.item);
  const calls = items.filter(isCall).filter((call) => call.cellId === cell.cellId);
  const effects = calls.filter(changesSomething);
  const error = `${what} while the cell ran.\n\n${reportCalls(effects, calls.length - effects.length)}`;
  recorder.note(`Cell ${cell.cellId} was lost. ${error}`);
  return { ...cell, status: "lost", error };
}

/** Mentions each damaged line once in the thread's life. */
export function reportDamage(recorder: Recorder): void {
  const { damagedLines, damagedLinesTold } = recorder.view.recovery;
  const count = damagedLines - damagedLinesTold;
  if (count <= 0) return;
  const records = count > 1 ? `${count} records of this thread are` : "One record of this thread is";
  recorder.notice("warning", `${records} damaged and could not be read. The rest is here.`, null);
  recorder.record({ type: "damageTold", lines: damagedLines });
}
