import { existsSync } from "node:fs";
import type * as vscode from "vscode";
import { CodeModeError } from "../../../base/errors.ts";
import { displayPath } from "../../../os/paths.ts";
import { editsAgainst, type FileEdit, type TextEdit } from "../../../tools/edits/file-edit.ts";
import type { ToolContext } from "../../../tools/tool.ts";
import { realPathOf } from "../documents.ts";
import { currentText } from "./files.ts";

/** One step of a service's edit, with real paths. */
export type Step = { path: string; edit: TextEdit } | { from: string | undefined; to: string | undefined };

/** How the editor keeps a step. `entries()` hides those that create, move or delete a file. */
interface Entry {
  uri?: vscode.Uri;
  edit?: Partial<vscode.TextEdit>;
  from?: vscode.Uri;
  to?: vscode.Uri;
  options?: { contents?: unknown; overwrite?: boolean };
}

const unsupported = (): CodeModeError =>
  new CodeModeError("tool_failed", "This edit needs the editor's own interface. Make it with apply_patch.");

function fileOf(uri: vscode.Uri): string {
  if (uri.scheme !== "file") throw unsupported();
  return realPathOf(uri);
}

export function textStep(uri: vscode.Uri, { range: { start, end }, newText }: vscode.TextEdit): Step {
  return { path: fileOf(uri), edit: { start, end, text: newText } };
}

export function stepsOf(edit: vscode.WorkspaceEdit | undefined): Step[] {
  if (!edit) return [];
  const entries = (edit as { _allEntries?(): Entry[] })._allEntries?.();
  if (!entries) throw unsupported();
  return entries.map(({ uri, edit: change, from, to, options }) => {
    if (uri && typeof change?.newText === "string") return textStep(uri, change as vscode.TextEdit);
    if ((!from && !to) || options?.contents) throw unsupported();
    if (!from && to && options?.overwrite && existsSync(fileOf(to))) throw unsupported();
    return { from: from && fileOf(from), to: to && fileOf(to) };
  });
}

/** The existing files whose text the steps count positions in. */
export function filesOf(steps: readonly Step[]): string[] {
  return [...new Set(steps.flatMap((step) => ("edit" in step ? step.path : (step.from ?? []))))];
}

/** The steps as edits against the files' present text. One that changes before the write makes it a conflict. */
export async function fileEditsOf(steps: readonly Step[], { cwd, buffers }: ToolContext): Promise<FileEdit[]> {
  /** By each file's name after the steps so far. `from` is its name now, if it exists. */
  const files = new Map<string, { from: string | undefined; edits: TextEdit[]; editedBeforeMove?: boolean }>();
  const deleted: FileEdit[] = [];
  for (const step of steps) {
    if ("edit" in step) {
      const file = files.get(step.path) ?? { from: step.path, edits: [] };
      // These positions count in the text that the earlier edits leave.
      if (file.editedBeforeMove) throw unsupported();
      file.edits.push(step.edit);
      files.set(step.path, file);
    } else if (step.from === undefined) {
      // Services ask for a file to be created even where it exists, and mean "if need be".
      if (step.to && !existsSync(step.to)) files.set(step.to, { from: undefined, edits: [] });
    } else {
      const file = files.get(step.from) ?? { from: step.from, edits: [] };
      files.delete(step.from);
      if (step.to === undefined) deleted.push({ kind: "delete", path: step.from });
      else if (!existsSync(step.to)) files.set(step.to, { ...file, editedBeforeMove: file.edits.length > 0 });
      else throw new CodeModeError("conflict", `Nothing was changed: ${displayPath(cwd, step.to)} already exists.`);
    }
  }
  const changed: FileEdit[] = [];
  for (const [path, { from, edits }] of files) {
    const known = (from && (await currentText(from, buffers))) ?? "";
    const change = editsAgainst(displayPath(cwd, path), known, edits);
    if (from === undefined) changed.push({ kind: "write", path, text: change("") });
    else
      changed.push(from === path ? { kind: "update", path, change } : { kind: "move", path: from, to: path, change });
  }
  return [...deleted, ...changed];
}
