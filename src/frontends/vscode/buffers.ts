import { diffLines } from "diff";
import * as vscode from "vscode";
import { CodeModeError } from "../../base/errors.ts";
import { utf16EncodingOf } from "../../base/text.ts";
import type { Buffers } from "../../tools/edits/buffers.ts";
import { documentAt, fileDocuments, pathOf, uriOf } from "./documents.ts";
import { FormatOnSaveDetector } from "./formatting.ts";
import { SaveWatcher } from "./saves.ts";

const DIFF_TIMEOUT_MS = 40;

/** An edit of only the lines that differ, so that the person's cursor, folds and breakpoints stay in place. */
function editBetween(document: vscode.TextDocument, before: string, after: string): vscode.WorkspaceEdit {
  const whole = [
    { value: before, removed: true, added: false },
    { value: after, removed: false, added: true },
  ];
  const edit = new vscode.WorkspaceEdit();
  let at = 0;
  for (const { value, added, removed } of diffLines(before, after, { timeout: DIFF_TIMEOUT_MS }) ?? whole) {
    const start = document.positionAt(at);
    if (added) edit.insert(document.uri, start, value);
    else at += value.length;
    if (removed) edit.delete(document.uri, new vscode.Range(start, document.positionAt(at)));
  }
  return edit;
}

/** The person's unsaved text, as VS Code's documents hold it. */
export function editorBuffers(written: (paths: readonly string[]) => void): Buffers {
  const formatting = new FormatOnSaveDetector();
  const saves = new SaveWatcher();
  return {
    written,
    unsavedText(path) {
      const document = documentAt(path);
      return document?.isDirty ? document.getText() : undefined;
    },
    unsavedPaths: () => [...new Set(unsavedDocuments().map(pathOf))],
    /** Returns false if the document no longer holds `before`. VS Code refuses an edit that races a keystroke. */
    async edit(path, before, after) {
      const document = documentAt(path);
      if (document?.getText() !== before) return false;
      const applied = await vscode.workspace.applyEdit(editBetween(document, before, after));
      if (applied) formatting.edited(document, after);
      return applied;
    },
    watchFormatting: (listener) => formatting.watch(listener),
    watchSaves: (claim) => saves.watch(claim),
    async save(paths) {
      for (const document of unsavedDocuments().filter((unsaved) => paths.includes(pathOf(unsaved)))) {
        const name = vscode.workspace.asRelativePath(document.uri);
        if (!(await saves.save(document))) throw new CodeModeError("tool_failed", `The editor could not save ${name}.`);
      }
    },
    decode: async (path, bytes) => vscode.workspace.decode(bytes, encodingOf(path, bytes)),
    encode: async (path, text, like) => vscode.workspace.encode(text, encodingOf(path, like)),
  };
}

function unsavedDocuments(): vscode.TextDocument[] {
  return fileDocuments().filter(({ isDirty }) => isDirty);
}

/** The encoding of the file's byte order mark, or else of its open document, or else of the person's settings. */
function encodingOf(path: string, bytes: Uint8Array): { encoding: string } {
  // VS Code spells these names with no hyphen.
  const marked = utf16EncodingOf(bytes)?.replace("-", "");
  const setting = (): string => vscode.workspace.getConfiguration("files", uriOf(path)).get("encoding", "utf8");
  return { encoding: marked ?? documentAt(path)?.encoding ?? setting() };
}
