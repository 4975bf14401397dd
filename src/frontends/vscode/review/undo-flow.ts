import * as vscode from "vscode";
import { count, formatNumber } from "../../../base/text.ts";
import type { UndoResult } from "../../../protocol/app/changes.ts";
import type { ItemId } from "../../../protocol/ids.ts";
import { askInDialog, askWarning, confirm } from "../messages.ts";
import { nameOf } from "./versions.ts";

const KEEP = "Keep My Version";
const FORCE = "Overwrite";
const COMPARE = "Compare";
const MAX_NAMED = 10;

/** An undo, redo or restore. `stopped` is the result that met the conflicts, or the moved HEAD. */
export interface UndoOperation {
  action: "Undo" | "Redo" | "Restore";
  run(consent: { force?: true; acrossHead?: true }, stopped?: UndoResult): Promise<UndoResult>;
  compare(stopped: UndoResult): Promise<void>;
  /** Settles the conflicts and leaves the files as they are. */
  keepMine(stopped: UndoResult): Promise<unknown>;
}

export interface UndoOutcome {
  /** There are two if conflicts were overwritten. */
  undoIds: ItemId[];
  done: number;
  /** The person closed a question without answering it. */
  isDismissed: boolean;
}

function describeConflict(action: string, { conflicts, done }: UndoResult): { title: string; detail: string } {
  const names = conflicts.slice(0, MAX_NAMED).map(nameOf);
  const one = conflicts.length === 1;
  const since = action === "Redo" ? "the undo" : `Code Mode edited ${one ? "it" : "them"}`;
  const others = `The other ${done.length === 1 ? "file was" : `${count(done.length, "file")} were`} put back.`;
  const left = `The two changes overlap, so ${one ? "it was left as it is" : "they were left as they are"}.`;
  const rest = conflicts.length - names.length;
  const list = [...names, ...(rest > 0 ? [`and ${formatNumber(rest)} more`] : [])].join("\n");
  return {
    title: `${one ? `${names[0]} has` : `${count(conflicts.length, "file")} have`} changed since ${since}.`,
    detail: [done.length > 0 ? `${left} ${others}` : left, ...(one ? [] : [list])].join("\n\n"),
  };
}

async function askAboutConflicts(operation: UndoOperation, stopped: UndoResult): Promise<string | undefined> {
  const { title, detail } = describeConflict(operation.action, stopped);
  const answer = await askInDialog(title, detail, COMPARE, KEEP, FORCE);
  if (answer !== COMPARE) return answer;
  await operation.compare(stopped);
  // A dialog would stop the diff from scrolling.
  return askWarning(`${title} Overwrite writes the left side.`, KEEP, FORCE);
}

function askAcrossHead(action: string): Promise<boolean> {
  const detail =
    "There has been a commit, a checkout or a reset since. Only the files change, and not git's history, " +
    "so they may no longer fit the commit that is checked out.";
  return confirm(`Git's HEAD has moved. ${action} anyway?`, detail, `${action} Anyway`);
}

function warnNotCovered({ notCovered }: UndoResult): void {
  const [first] = notCovered;
  if (!first) return;
  const others = notCovered.length > 1 ? ` and ${count(notCovered.length - 1, "other file")}` : "";
  void askWarning(`Code Mode could not put back ${nameOf(first.path)}${others}: ${first.why}`, "OK");
}

/** Runs the operation, and asks the person before it crosses a moved HEAD or overwrites anybody's work. */
export async function runAsking(operation: UndoOperation): Promise<UndoOutcome> {
  const outcome: UndoOutcome = { undoIds: [], done: 0, isDismissed: false };
  const progress = { location: vscode.ProgressLocation.Window, title: "Code Mode: putting files back" };
  const run: UndoOperation["run"] = async (consent, stopped) => {
    const result = await vscode.window.withProgress(progress, () => operation.run(consent, stopped));
    if (result.undoId) outcome.undoIds.push(result.undoId);
    outcome.done += result.done.length;
    return result;
  };
  let result = await run({});
  if (result.headMoved) {
    if (!(await askAcrossHead(operation.action))) return { ...outcome, isDismissed: true };
    result = await run({ acrossHead: true }, result);
  }
  warnNotCovered(result);
  if (result.conflicts.length === 0) return outcome;
  const answer = await askAboutConflicts(operation, result);
  if (answer === FORCE) await run({ force: true }, result);
  if (answer === KEEP) await operation.keepMine(result);
  return { ...outcome, isDismissed: answer === undefined };
}
