// The owner names a file by its real path. VS Code keeps the path that it was opened by, symbolic links included.

import { join } from "node:path";
import * as vscode from "vscode";
import { namesBelow, realPath } from "../../os/paths.ts";
import { diskFolders } from "./folders.ts";

/** Works for a file that no longer exists, too. */
export function realPathOf(uri: vscode.Uri): string {
  return realPath(uri.fsPath);
}

const realPaths = new WeakMap<vscode.TextDocument | vscode.WorkspaceFolder, string>();

/** The real path, cached because resolving links takes system calls. */
export function pathOf(opened: vscode.TextDocument | vscode.WorkspaceFolder): string {
  const path = realPaths.get(opened) ?? realPathOf(opened.uri);
  realPaths.set(opened, path);
  return path;
}

export function fileDocuments(): vscode.TextDocument[] {
  return vscode.workspace.textDocuments.filter(({ uri, isClosed }) => uri.scheme === "file" && !isClosed);
}

let documentsByPath: Map<string, vscode.TextDocument[]> | undefined;

/** Cached until a document opens or closes: a review leaves hundreds open, and a patch looks up thousands of files. */
function indexDocuments(): Map<string, vscode.TextDocument[]> {
  const forget = (): void => {
    documentsByPath = undefined;
    listeners.dispose();
  };
  const listeners = vscode.Disposable.from(
    vscode.workspace.onDidOpenTextDocument(forget),
    vscode.workspace.onDidCloseTextDocument(forget),
  );
  return Map.groupBy(fileDocuments(), pathOf);
}

/** A file may be open under two paths. This prefers the document with unsaved text. */
export function documentAt(path: string): vscode.TextDocument | undefined {
  const documents = (documentsByPath ??= indexDocuments()).get(path) ?? [];
  return documents.find(({ isDirty }) => isDirty) ?? documents[0];
}

/** The name under which the editor, and so a language service, knows the file. */
export function uriOf(path: string): vscode.Uri {
  const document = documentAt(path);
  if (document) return document.uri;
  for (const folder of diskFolders()) {
    const below = namesBelow(pathOf(folder), path);
    if (below) return vscode.Uri.file(join(folder.uri.fsPath, ...below));
  }
  return vscode.Uri.file(path);
}

/** Calls `listener` for each matching file that is created, changed or deleted. */
export function watchFiles(pattern: vscode.GlobPattern, listener: (uri: vscode.Uri) => void): vscode.Disposable {
  const watcher = vscode.workspace.createFileSystemWatcher(pattern);
  const events = [watcher.onDidCreate, watcher.onDidChange, watcher.onDidDelete];
  return vscode.Disposable.from(watcher, ...events.map((event) => event(listener)));
}

export function allTabs(): vscode.Tab[] {
  return vscode.window.tabGroups.all.flatMap((group) => group.tabs);
}

/** The file of a plain text tab. */
export function fileIn({ input }: vscode.Tab): vscode.Uri | undefined {
  return input instanceof vscode.TabInputText && input.uri.scheme === "file" ? input.uri : undefined;
}
