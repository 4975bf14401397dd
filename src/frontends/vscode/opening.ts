import { resolve } from "node:path";
import * as vscode from "vscode";
import { invalid } from "../../base/errors.ts";
import type { FilePlace } from "../../protocol/app/sidebar.ts";
import { uriOf } from "./documents.ts";

/** The path comes from a model, so it is never parsed as a URI, and may not lead to another machine's network share. */
export async function openFile(folder: string, { path, line, column }: FilePlace): Promise<void> {
  const uri = uriOf(resolve(folder, path));
  const isLocal = uri.authority === vscode.Uri.file(folder).authority;
  const stat = isLocal && (await vscode.workspace.fs.stat(uri).then(undefined, () => undefined));
  if (!stat) throw invalid(`There is no file ${path} in ${folder}.`);
  if (stat.type & vscode.FileType.Directory) return vscode.commands.executeCommand("revealInExplorer", uri);
  const at = new vscode.Position(Math.max(0, (line ?? 1) - 1), Math.max(0, (column ?? 1) - 1));
  const options = line === undefined ? {} : { selection: new vscode.Range(at, at) };
  await vscode.commands.executeCommand("vscode.open", uri, options);
}

/** Opens the text in a new, unsaved editor. An unknown language gives plain text. */
export async function openText(content: string, language: string): Promise<void> {
  await vscode.window.showTextDocument(await vscode.workspace.openTextDocument({ content, language }));
}

/** The manifest turns word wrap on for this language, so that no part of a long line is hidden. */
export async function openWrapped(uri: vscode.Uri): Promise<vscode.TextDocument> {
  return vscode.languages.setTextDocumentLanguage(await vscode.workspace.openTextDocument(uri), "code-mode-approval");
}
