import { CodeModeError } from "../base/errors.ts";
import type { Item } from "../protocol/app/items.ts";
import type { ThreadState } from "../protocol/app/reducer.ts";
import type { UserContent } from "../protocol/content.ts";
import type { TurnId } from "../protocol/ids.ts";

/** What a retry of a turn has to do. */
export interface UnfinishedWork {
  /** The turn was only to compact the history, and got no further. */
  compacts: boolean;
  /** What the person said during the turn, and the model was never given. */
  unsent: UserContent[][];
}

const isUnsent = (item: Item): item is Extract<Item, { type: "userMessage" }> =>
  item.type === "userMessage" && item.steering === "returned";

/** Throws `conflict` unless this is the thread's last turn, and it failed or was interrupted. */
export function unfinishedWork({ turns, entries }: ThreadState, turnId: TurnId): UnfinishedWork {
  const turn = [...turns.values()].at(-1);
  if (turn?.id !== turnId || (turn.status !== "failed" && turn.status !== "interrupted")) {
    throw new CodeModeError(
      "conflict",
      "Only the last turn can be tried again, and only if it failed or was interrupted. Send a message instead.",
    );
  }
  const items = [...entries.values()].flatMap((entry) => (entry.turnId === turnId ? entry.item : []));
  const gotNoFurther = items.every(
    (item) => item.type === "notice" || item.type === "contextCompaction" || isUnsent(item),
  );
  return {
    compacts: turn.compacts === true && gotNoFurther,
    unsent: items.filter(isUnsent).map(({ content }) => content),
  };
}
