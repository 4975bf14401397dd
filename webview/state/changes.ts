import { count } from "../../src/base/text.ts";
import type { FileChange, ReviewFile } from "../../src/protocol/app/changes.ts";
import type { CallItem } from "../../src/protocol/app/items.ts";

/** A few files with no lines are usual: images, say. */
const MAX_UNCOUNTED = 20;

export interface Totals {
  files: number;
  added: number;
  removed: number;
}

/** Several edits may change one file. A move counts as the two files that its review lists. */
function totalsOf(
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

/** A command that changes very much has the lines of only its first files counted, and their sum would mislead. */
export function totalsOfRows(rows: readonly ReviewFile[]): Totals {
  const unmoved = rows.filter(({ partner }) => !partner);
  const uncounted = unmoved.filter(({ added, removed, isFolder, mode }) => added + removed === 0 && !isFolder && !mode);
  return { ...totalsOf(uncounted.length > MAX_UNCOUNTED ? [] : unmoved), files: rows.length };
}

/** What the edits and commands among these calls have changed. A command that changes many files names only some. */
export function changedBy(calls: readonly CallItem[]): Totals & { isExact: boolean } {
  const edits = calls.flatMap((call) => (call.type === "fileChange" && call.status === "completed" ? call : []));
  const reports = calls.flatMap((call) =>
    call.type === "commandExecution" && call.changed?.total ? call.changed : [],
  );
  // Commands that ran together each report all that they changed between them.
  const commands = [...new Map(reports.map((one, at) => [one.shared ? JSON.stringify(one) : at, one])).values()];
  const totals = totalsOf([...edits.flatMap(({ changes }) => changes), ...commands.flatMap(({ files }) => files)]);
  if (commands.every(({ files, total }) => files.length === total)) return { ...totals, isExact: true };
  const files = commands.reduce((most, { total }) => Math.max(most, total), totals.files);
  return { files, added: 0, removed: 0, isExact: edits.length + commands.length === 1 };
}

export function describeChanged({ files, isExact }: ReturnType<typeof changedBy>): string {
  return `${isExact ? "" : "at least "}${count(files, "file")} changed`;
}

/** A path as the explorer shows it: its name, and its folder within the workspace. */
export function splitPath(path: string, cwd: string): { name: string; folder: string } {
  const [own, base] = [path.split(/[\\/]/), cwd.split(/[\\/]/)];
  const name = own.pop() ?? "";
  const shared = base.findIndex((part, index) => part !== own[index]);
  // A file in another root of the workspace is shown with that root's folder name.
  return { name, folder: own.slice(shared === -1 ? base.length : shared > 1 ? shared : 0).join("/") };
}
