import { randomUUID } from "node:crypto";
import { clip, count, listSome } from "../base/text.ts";
import { filesSinceCut } from "../changes/since-cut.ts";
import type { JournalRecord } from "../journal/records.ts";
import type { ThreadView } from "../journal/view.ts";
import type { ThreadEvent } from "../protocol/app/events.ts";
import { activeTurn, type ThreadState } from "../protocol/app/reducer.ts";
import { NO_USAGE } from "../protocol/app/usage.ts";
import type { ItemId, ThreadId } from "../protocol/ids.ts";

const MAX_NAMED_FILES = 100;

export interface Rewind {
  /** The thread just before the message. */
  before: ThreadView;
  now: ThreadView;
  /** The fork that has the conversation as it is now. */
  branch: ThreadId;
  /** See `runningWork`. */
  stopped: string[];
  /** See `fileNamer`. */
  nameOf: (path: string) => string;
}

const recordOf = (event: ThreadEvent): JournalRecord => ({ type: "event", event });

/** What a rewind would stop, in words for the person. */
export function runningWork(state: ThreadState): string[] {
  const cells = state.entries.values().flatMap(({ item, done }) => (item.type === "cell" && !done ? [item] : []));
  return [
    ...(activeTurn(state) ? ["the running turn"] : []),
    ...cells.map(({ cellId }) => `cell ${cellId}`),
    ...state.processes.values().map(({ command }) => `the background process ${JSON.stringify(clip(command, 200))}`),
  ];
}

/** The records that follow the cut: what stays as it is now, and what the person and the model are told. */
export async function recordsAfterRewind({ before, now, branch, stopped, nameOf }: Rewind): Promise<JournalRecord[]> {
  const { changes, options, usage } = now.state;
  const { ahead, behind, notCovered } = filesSinceCut((await before.contents()).ledger, (await now.contents()).ledger);
  const text = [
    "The conversation was rewound to here.",
    ahead.length > 0 && `Later changes are still in ${count(ahead.length, "file")}.`,
    notCovered.length > 0 && `Undo does not cover what later commands did to ${listSome(notCovered.map(nameOf))}.`,
    stopped.length > 0 && `The rewind stopped ${listSome(stopped)}.`,
  ];
  const id = randomUUID() as ItemId;
  const notice = { type: "notice", id, level: "info", text: text.filter(Boolean).join(" "), branch } as const;
  const noteOn = (paths: string[], what: string): JournalRecord[] => {
    const names = paths.map(nameOf);
    return paths.length > 0 ? [{ type: "note", text: `${what}: ${listSome(names, MAX_NAMED_FILES)}.` }] : [];
  };
  // What was spent stays spent.
  const thread = { ...usage, context: before.state.usage.context };
  return [
    recordOf({ method: "changes/updated", params: { changes } }),
    recordOf({ method: "thread/options/changed", params: { options } }),
    recordOf({ method: "thread/usage/updated", params: { turnId: null, turn: NO_USAGE, thread } }),
    ...sessionRecords(before, now),
    recordOf({ method: "item/completed", params: { turnId: null, item: notice } }),
    ...noteOn(
      ahead,
      "The user rewound the conversation to here. These files still have later changes, so read them again",
    ),
    ...noteOn(notCovered, "The user rewound the conversation to here. Later commands may have changed these paths"),
    ...noteOn(behind, "The user undid changes of yours to these files. Do not make them again unless asked"),
  ];
}

/**
 * The review knows changes by their cell, so no cell id is ever given out twice. If the kept conversation has cells,
 * recovery ends the generation in the open. If it has none, there is nothing to tell.
 */
function sessionRecords(before: ThreadView, now: ThreadView): JournalRecord[] {
  const { session } = now.state;
  const hasCells = before.recovery.usedGeneration > 0;
  const generation = session.generation + Number(now.recovery.usedGeneration >= session.generation);
  const fresh = { ...before.state.session, generation };
  const usedGeneration = hasCells ? session.generation : 0;
  return [
    recordOf({ method: "session/changed", params: { session: hasCells ? session : fresh } }),
    { type: "rewound", atMs: Date.now(), preview: now.listing.preview, usedGeneration },
  ];
}
