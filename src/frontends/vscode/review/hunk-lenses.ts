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

const CONFLICT = "$(warning) Changed again since";

/** The line that stands for a hunk on the right side. Lines removed at the very end have no line below them. */
const lineOf = (hunk: Hunk, document: vscode.TextDocument): number =>
  Math.min(hunk.after.start, document.lineCount - 1);

const withoutSpace = (lines: readonly string[]): string => lines.join("").replace(/\s+/g, "");

/** The row of buttons above each hunk. A file that is decided whole, such as a new one, has one row at its top. */
export function lensesFor(
  file: Pick<HunkButton, "threadId" | "scope" | "path">,
  preview: Preview,
  document: vscode.TextDocument,
): vscode.CodeLens[] {
  const { hunks } = preview;
  const row = (button: HunkButton, what: string, place: string, remark: string | undefined): vscode.CodeLens[] =>
    [
      { title: `$(check) Keep${what}`, command: "codeMode.keepHunk" },
      { title: `$(discard) Undo${what}`, command: "codeMode.undoHunk" },
      { title: `$(arrow-down) Next${place}`, command: "codeMode.nextHunk" },
      ...(remark ? [{ title: remark, command: "" }] : []),
    ].map(
      (command) =>
        new vscode.CodeLens(new vscode.Range(button.line, 0, button.line, 0), { ...command, arguments: [button] }),
    );
  if (hunks.length === 0) return row({ ...file, line: 0 }, " File", "", preview.conflict ? CONFLICT : undefined);
  const [before = [], after = []] = [preview.before, preview.after].map((side) =>
    side.type === "text" ? side.text.split("\n") : [],
  );
  // By default VS Code does not colour a change to the space around a line, so such a hunk would look empty.
  const isOnlySpace = (hunk: Hunk): boolean =>
    withoutSpace(before.slice(hunk.before.start, hunk.before.end)) ===
    withoutSpace(after.slice(hunk.after.start, hunk.after.end));
  return hunks.flatMap((hunk, index) => {
    const place = hunks.length > 1 ? ` (${index + 1} of ${hunks.length})` : "";
    const remark = hunk.conflict ? CONFLICT : isOnlySpace(hunk) ? "Whitespace only" : undefined;
    return row({ ...file, hunk: hunk.id, line: lineOf(hunk, document) }, "", place, remark);
  });
}
