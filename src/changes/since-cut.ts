import { addUpToNothing, originalsOf, type Step, transitionsFor } from "../journal/state/file-history.ts";
import type { Ledger } from "../journal/state/ledger.ts";

/** How the files differ from what a rewound conversation knows of them. Each list has sorted paths. */
export interface FilesSinceCut {
  /** These have changes that they lacked at the cut. */
  ahead: string[];
  /** These lack changes that they had. */
  behind: string[];
  /** Later commands changed these, or may have, and undo does not cover them. */
  notCovered: string[];
}

/** `before` is the same thread's ledger at the cut. */
export function filesSinceCut(before: Ledger, now: Ledger): FilesSinceCut {
  const isEarlier = (step: Step): boolean => originalsOf(step).some((each) => before.find(each));
  const isUndone = (step: Step | undefined): boolean => step?.status === "undone";
  const [ahead, behind] = [[], []] as [string[], string[]];
  for (const [path, steps] of Map.groupBy(now.steps(), (step) => step.path)) {
    const flipped = steps.filter((step) => isEarlier(step) && isUndone(step) !== isUndone(before.find(step)));
    const later = steps.filter((step) => !step.splitFrom && !isEarlier(step) && !isUndone(step));
    if (flipped.some(isUndone)) behind.push(path);
    if (!flipped.every(isUndone) || !addUpToNothing(transitionsFor(now.historyOf(path), later))) ahead.push(path);
  }
  const gaps = now.gaps().slice(before.gaps().length);
  return { ahead: ahead.sort(), behind: behind.sort(), notCovered: [...new Set(gaps.map(({ path }) => path))].sort() };
}
