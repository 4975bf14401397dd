import * as vscode from "vscode";
import { askWarning } from "../messages.ts";
import { nameOf } from "./versions.ts";
import { describeConflict } from "./wording.ts";

const KEEP = "Keep My Version";
const FORCE = "Overwrite";
const COMPARE = "Compare";

/** Asks what to do with files that an undo left alone. Gives undefined if the person leaves it for later. */
export async function resolveConflicts(
  paths: readonly string[],
  done: number,
  compare: () => Promise<void>,
): Promise<"keep" | "force" | undefined> {
  const { title, detail } = describeConflict(paths.map(nameOf), done);
  let answer: string | undefined = await vscode.window.showWarningMessage(
    title,
    { modal: true, detail },
    COMPARE,
    KEEP,
    FORCE,
  );
  if (answer === COMPARE) {
    await compare();
    // A dialog would stop the diff from scrolling.
    answer = await askWarning(title, KEEP, FORCE);
  }
  return answer === KEEP ? "keep" : answer === FORCE ? "force" : undefined;
}
