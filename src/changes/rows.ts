// Which steps a review's rows, and a request about them, stand for.
import { CodeModeError } from "../base/errors.ts";
import { addUpToNothing, originalsOf, type Step, transitionsFor } from "../journal/state/file-history.ts";
import type { Ledger } from "../journal/state/ledger.ts";
import type { ReviewScope } from "../protocol/app/changes.ts";

/** Steps by path, oldest first. */
export type Rows = Map<string, Step[]>;

type Made = Pick<Step, "origins" | "order">;

export function scopeTest(ledger: Ledger, scope: ReviewScope): (made: Made) => boolean {
  if (scope.type === "thread") return () => true;
  if (scope.type === "turn") return ({ origins }) => origins.some(({ turnId }) => turnId === scope.turnId);
  if (scope.type === "cell") return ({ origins }) => origins.some(({ cellId }) => cellId === scope.cellId);
  if (scope.type === "item") return ({ origins }) => origins.some(({ itemId }) => itemId === scope.itemId);
  if (scope.type === "agent")
    return ({ origins }) => origins.some(({ agents }) => agents?.some(({ id }) => id === scope.agentId));
  const start = ledger.startOf(scope.turnId);
  if (start === undefined) throw new CodeModeError("not_found", "This thread has no such turn.");
  return ({ order }) => order >= start;
}

/** Oldest first. A hunk may span several turns, so what happened `since` one is told by the steps as they were made. */
export function stepsIn(ledger: Ledger, scope: ReviewScope, path?: string): Step[] {
  const isInScope = scopeTest(ledger, scope);
  return ledger
    .steps(path)
    .filter((step) => (scope.type === "since" ? !step.splitFrom : step.isShown) && isInScope(step));
}

/** The steps of a scope that wait for a decision. */
export function pendingIn(ledger: Ledger, scope: ReviewScope): Step[] {
  const isInScope = scopeTest(ledger, scope);
  const isWithin = (step: Step): boolean =>
    scope.type === "since" ? originalsOf(step).every(isInScope) : isInScope(step);
  return ledger.steps().filter((step) => step.isShown && step.status === "pending" && isWithin(step));
}

/** Of one file's steps in a scope, those that an undo could take back. */
function liveOf(steps: readonly Step[], scope: ReviewScope, kept = false): Record<"own" | "unattributed", Step[]> {
  const wanted = kept ? "kept" : "pending";
  const live = steps.filter(({ status }) => (scope.type === "since" ? status !== "undone" : status === wanted));
  return { own: live.filter((step) => !step.unattributed), unattributed: live.filter((step) => step.unattributed) };
}

/**
 * Of one file's steps in a scope, those that an undo of that file takes back. Unattributed ones count only if the others
 * add up to nothing.
 */
export function undoable(ledger: Ledger, steps: readonly Step[], scope: ReviewScope, kept = false): Step[] {
  const { own, unattributed } = liveOf(steps, scope, kept);
  const [other] = unattributed;
  return other && addUpToNothing(transitionsFor(ledger.historyOf(other.path), own)) ? unattributed : own;
}

/** Of one file's steps in a scope, those that its row stands for. */
export function shownOf(ledger: Ledger, steps: readonly Step[], scope: ReviewScope): readonly Step[] {
  return (
    [undoable(ledger, steps, scope), undoable(ledger, steps, scope, true)].find(({ length }) => length > 0) ?? steps
  );
}

/** The files that a request names, with the other halves of their moves. With no names, all but unattributed ones. */
export function selectRows(
  ledger: Ledger,
  { scope, paths, kept }: { scope: ReviewScope; paths?: readonly string[] | undefined; kept?: boolean | undefined },
): Rows {
  const all = Map.groupBy(stepsIn(ledger, scope), ({ path }) => path);
  const selected: Rows = new Map();
  const wanted = new Set(paths ?? all.keys());
  const named = new Set(paths);
  for (const path of wanted) {
    const ofFile = all.get(path);
    if (!ofFile) throw new CodeModeError("not_found", `${path} is not in this review.`);
    const { own, unattributed } = liveOf(ofFile, scope, kept);
    // A move that only passed through this name must not take somebody else's file there with it.
    const unnamed = paths && own.length === 0 ? unattributed : own;
    const steps = named.has(path) ? undoable(ledger, ofFile, scope, kept) : unnamed;
    if (steps.length > 0) selected.set(path, steps);
    for (const { partner } of steps) if (partner && all.has(partner)) wanted.add(partner);
  }
  return selected;
}
