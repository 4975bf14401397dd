import { count } from "../../src/base/text.ts";
import type { CommandChanges, ReviewFile } from "../../src/protocol/app/changes.ts";
import type { CallItem } from "../../src/protocol/app/items.ts";

/** Up to this many files may lack line counts, as images do, before the total of lines is left out. */
const MAX_UNCOUNTED = 20;

export interface Totals {
  files: number;
  added: number;
  removed: number;
}

function totalsOf(changes: readonly Omit<Totals, "files">[]): Totals {
  const sum = (lines: "added" | "removed"): number => changes.reduce((all, change) => all + change[lines], 0);
  return { files: changes.length, added: sum("added"), removed: sum("removed") };
}

/** A command that changes very much has the lines of only its first files counted, and their sum would mislead. */
export function totalsOfRows(rows: readonly ReviewFile[]): Totals {
  const unmoved = rows.filter(({ partner }) => !partner);
  const uncounted = unmoved.filter(({ added, removed, isFolder, mode }) => added + removed === 0 && !isFolder && !mode);
  return { ...totalsOf(uncounted.length > MAX_UNCOUNTED ? [] : unmoved), files: rows.length };
}

/**
 * What the edits and commands among these calls have changed, or undefined if only the review can tell: where a file
 * was changed twice, and so may be as it was, or was moved, or a command names only some of its files.
 */
export function changedBy(calls: readonly CallItem[]): Totals | undefined {
  const edits = calls.flatMap((call) =>
    call.type === "fileChange" && call.status === "completed" ? call.changes : [],
  );
  const reports = calls.flatMap((call) => (call.type === "commandExecution" && call.changed) || []);
  const changes = [...edits, ...reports.flatMap(({ files }) => files)];
  const isPlain =
    new Set(changes.map(({ path }) => path)).size === changes.length &&
    !edits.some(({ kind }) => kind.type === "update" && kind.move_path) &&
    reports.every(({ files, total }) => files.length === total && !mayHoldMove(files));
  return isPlain ? totalsOf(changes) : undefined;
}

function mayHoldMove(files: CommandChanges["files"]): boolean {
  return files.some(({ kind }) => kind === "add") && files.some(({ kind }) => kind === "delete");
}

export const describeChanged = ({ files }: Totals): string => `${count(files, "file")} changed`;

/** A path as the explorer shows it: its name, and its folder within the workspace. */
export function splitPath(path: string, cwd: string): { name: string; folder: string } {
  const [own, base] = [path.split(/[\\/]/), cwd.split(/[\\/]/)];
  const name = own.pop() ?? "";
  const shared = base.findIndex((part, index) => part !== own[index]);
  // A file in another root of the workspace is shown with that root's folder name.
  return { name, folder: own.slice(shared === -1 ? base.length : shared > 1 ? shared : 0).join("/") };
}
