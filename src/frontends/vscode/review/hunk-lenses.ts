import * as vscode from "vscode";
import * as z from "zod";
import { type Hunk, type Preview, ReviewScope } from "../../../protocol/app/changes.ts";
import { ThreadId } from "../../../protocol/ids.ts";

/** What a click on a hunk's button passes to its command. With no `hunk`, the button stands for the whole file. */
export const HunkButton = z.object({
  threadId: ThreadId,
  scope: ReviewScope,
  path: z.string(),
  hunk: z.string().optional(),
  line: z.int(),
});
export type HunkButton = z.infer<typeof HunkButton>;

/** The line that stands for a hunk on the right side. Lines removed at the very end have no line below them. */
export const lineOf = (hunk: Hunk, document: vscode.TextDocument): number =>
  Math.min(hunk.after.start, document.lineCount - 1);

/** The row of buttons above each hunk. A file that is decided whole, such as a new one, has one row at its top. */
export function lensesFor(
  file: Pick<HunkButton, "threadId" | "scope" | "path">,
  { hunks, conflict }: Preview,
  document: vscode.TextDocument,
): vscode.CodeLens[] {
  const row = (button: HunkButton, what: string, place: string, isConflict: boolean): vscode.CodeLens[] =>
    [
      { title: `$(check) Keep${what}`, command: "codeMode.keepHunk" },
      { title: `$(discard) Undo${what}`, command: "codeMode.undoHunk" },
      { title: `$(arrow-down) Next${place}`, command: "codeMode.nextHunk" },
      ...(isConflict ? [{ title: "$(warning) Changed again since", command: "" }] : []),
    ].map(
      (command) =>
        new vscode.CodeLens(new vscode.Range(button.line, 0, button.line, 0), { ...command, arguments: [button] }),
    );
  if (hunks.length === 0) return row({ ...file, line: 0 }, " File", "", conflict);
  return hunks.flatMap((hunk, index) => {
    const place = hunks.length > 1 ? ` (${index + 1} of ${hunks.length})` : "";
    return row({ ...file, hunk: hunk.id, line: lineOf(hunk, document) }, "", place, hunk.conflict);
  });
}
