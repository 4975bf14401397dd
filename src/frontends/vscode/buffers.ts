import { readFileSync } from "node:fs";
import * as vscode from "vscode";
import { attempt, CodeModeError } from "../../base/errors.ts";
import { utf16EncodingOf } from "../../base/text.ts";
import type { Buffers } from "../../tools/edits/buffers.ts";
import { withoutBom } from "../../tools/edits/encoding.ts";
import { allTabs, documentAt, fileDocuments, fileIn, pathOf, uriOf } from "./documents.ts";
import { SaveWatcher } from "./saves.ts";
import { editsBetween, rebaseEdits } from "./text-edits.ts";

/** VS Code refuses an edit that races a keystroke. Each try takes one round trip to the window. */
const MAX_TRIES = 20;
/** After a pause this long, the person no longer counts as typing. */
const TYPING_PAUSE_MS = 3000;

async function editDocument(document: vscode.TextDocument, before: string, after: string): Promise<boolean> {
  const planned = editsBetween(before, after);
  for (let tries = 0; tries < MAX_TRIES && !document.isClosed; tries++) {
    const edits = rebaseEdits(planned, before, document.getText());
    if (!edits) break;
    const edit = new vscode.WorkspaceEdit();
    for (const { start, end, text } of edits)
      edit.replace(document.uri, new vscode.Range(document.positionAt(start), document.positionAt(end)), text);
    if (await vscode.workspace.applyEdit(edit)) return true;
  }
  return false;
}

/** The person's unsaved text, as VS Code's documents hold it. */
export function editorBuffers(
  written: (paths: readonly string[]) => void,
  subscriptions: vscode.Disposable[],
): Buffers {
  const saves = new SaveWatcher();
  const typedAt = new WeakMap<vscode.TextDocument, number>();
  const editing = new Set<vscode.TextDocument>();
  subscriptions.push(
    vscode.workspace.onDidChangeTextDocument(({ document }) => {
      if (document.isDirty && !editing.has(document)) typedAt.set(document, performance.now());
    }),
  );
  return {
    written,
    unsavedText(path) {
      const document = documentAt(path);
      return document && isUnsaved(document) ? document.getText() : undefined;
    },
    unsavedPaths: () => [...new Set(unsavedDocuments().map(pathOf))],
    textBeingTyped(path) {
      const document = documentAt(path);
      if (!document || performance.now() - (typedAt.get(document) ?? -Infinity) > TYPING_PAUSE_MS) return undefined;
      // The editor may not have loaded what a command has just written.
      const text = document.getText();
      return attempt(() => withoutBom(readFileSync(path, "utf8"))) === text ? text : undefined;
    },
    async edit(path, before, after) {
      const document = documentAt(path);
      if (!document) return false;
      const wasSaved = !isUnsaved(document);
      editing.add(document);
      const applied = await editDocument(document, before, after).finally(() => editing.delete(document));
      if (applied && wasSaved) await saves.save(document);
      return applied;
    },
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

/** After a save VS Code tells extensions that the document is clean, even if it changed meanwhile. Its tab is right. */
function isUnsaved({ isDirty, uri }: vscode.TextDocument): boolean {
  const shownIn = (tab: vscode.Tab): vscode.Uri | undefined =>
    tab.input instanceof vscode.TabInputTextDiff ? tab.input.modified : fileIn(tab);
  return isDirty || allTabs().some((tab) => tab.isDirty && shownIn(tab)?.toString() === uri.toString());
}

function unsavedDocuments(): vscode.TextDocument[] {
  return fileDocuments().filter(isUnsaved);
}

/** The encoding of the file's byte order mark, or else of its open document, or else of the person's settings. */
function encodingOf(path: string, bytes: Uint8Array): { encoding: string } {
  // VS Code spells these names with no hyphen.
  const marked = utf16EncodingOf(bytes)?.replace("-", "");
  const setting = (): string => vscode.workspace.getConfiguration("files", uriOf(path)).get("encoding", "utf8");
  return { encoding: marked ?? documentAt(path)?.encoding ?? setting() };
}
