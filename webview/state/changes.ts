import type { FileChange } from "../../src/protocol/app/changes.ts";
import type { CallItem } from "../../src/protocol/app/items.ts";

export interface Totals {
  files: number;
  added: number;
  removed: number;
}

/** Several edits may change one file. A move counts as the two files that its review lists. */
export function totalsOf(
  changes: readonly (Pick<FileChange, "path" | "added" | "removed"> & { kind: FileChange["kind"] | string })[],
): Totals {
  const paths = new Set<string>();
  const totals = { added: 0, removed: 0 };
  for (const { path, kind, added, removed } of changes) {
    paths.add(path);
    if (typeof kind === "object" && kind.type === "update" && kind.move_path) paths.add(kind.move_path);
    totals.added += added;
    totals.removed += removed;
  }
  return { files: paths.size, ...totals };
}

/** What the edits among these calls have written. */
export function changedBy(calls: readonly CallItem[]): Totals {
  const edits = calls.filter((call) => call.type === "fileChange");
  return totalsOf(edits.flatMap(({ status, changes }) => (status === "completed" ? changes : [])));
}

/** A path as the explorer shows it: its name, and its folder within the workspace. */
export function splitPath(path: string, cwd: string): { name: string; folder: string } {
  const [own, base] = [path.split(/[\\/]/), cwd.split(/[\\/]/)];
  const name = own.pop() ?? "";
  const shared = base.findIndex((part, index) => part !== own[index]);
  // A file in another root of the workspace is shown with that root's folder name.
  return { name, folder: own.slice(shared === -1 ? base.length : shared > 1 ? shared : 0).join("/") };
}
