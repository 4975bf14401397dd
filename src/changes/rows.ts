import { CodeModeError } from "../base/errors.ts";
import { inScope, type Step } from "../journal/state/ledger.ts";
import type { ReviewFile, ReviewScope } from "../protocol/app/changes.ts";

/** The steps that each row of a review stands for, oldest first, by path. */
type Rows = Map<string, Step[]>;

/** A file's row stands for its pending steps. If it has none, then for its kept steps, or else for its undone steps. */
export function rowsOf(steps: readonly Step[], scope: ReviewScope): Rows {
  const byPath = Map.groupBy(
    steps.filter((step) => inScope(scope, step)),
    ({ path }) => path,
  );
  for (const [path, all] of byPath) {
    const { pending, kept } = Object.groupBy(all, ({ status }) => status);
    byPath.set(path, pending ?? kept ?? all);
  }
  return byPath;
}

/** The named rows, with the other halves of their moves. With no names, every pending row. */
export function selectRows(rows: Rows, paths: readonly string[] | undefined): Rows {
  if (!paths) return new Map(rows.entries().filter(([, [first]]) => first?.status === "pending"));
  const selected: Rows = new Map();
  const wanted = new Set(paths);
  for (const path of wanted) {
    const steps = rows.get(path);
    if (!steps) throw new CodeModeError("not_found", `${path} is not in this review.`);
    selected.set(path, steps);
    for (const { id, partner } of steps)
      if (partner && rows.get(partner)?.some((other) => other.id === id)) wanted.add(partner);
  }
  return selected;
}

/** What the journal alone says of a row. */
export function rowOf(steps: readonly Step[]): Omit<ReviewFile, "outOfDate" | "unsaved"> {
  const [first, last] = [steps[0], steps.at(-1)] as [Step, Step];
  const sum = (count: "added" | "removed"): number => steps.reduce((all, { lines }) => all + (lines?.[count] ?? 0), 0);
  return {
    path: first.path,
    kind: last.after.type === "absent" ? "delete" : first.before.type === "absent" ? "add" : "update",
    partner: steps.findLast(({ partner }) => partner)?.partner ?? null,
    status: first.status,
    lastEdit: last.id,
    added: sum("added"),
    removed: sum("removed"),
  };
}
