import { dirname, join } from "node:path";
import * as vscode from "vscode";
import type { Suggestion } from "../../../protocol/app/editor-requests.ts";
import { allTabs, fileIn, realPathOf } from "../documents.ts";
import { workspaceFolders } from "../folders.ts";
import { plainName } from "../tools/outline.ts";
import { askProvider } from "../tools/services.ts";
import { type Attachments, linesOf } from "./attachments.ts";
import { matchFiles } from "./file-matches.ts";

const MAX_FILES = 12;
const MAX_SYMBOLS = 8;

/** The files that the composer suggests after `@`. For an empty query, the open files come first. */
export async function suggestFiles(
  query: string,
  attachments: Attachments,
  ripgrep: string,
  signal: AbortSignal,
): Promise<Suggestion[]> {
  const search = { program: ripgrep, folders: workspaceFolders(), query, most: MAX_FILES * 2 };
  const matches = await matchFiles(search, signal);
  const tabs = query === "" ? allTabs().toSorted((a, b) => Number(b.isActive) - Number(a.isActive)) : [];
  const uris = [
    ...tabs.flatMap((tab) => fileIn(tab) ?? []),
    ...matches.map(({ folder, path }) => vscode.Uri.file(join(folder, path))),
  ];
  return [...new Map(uris.map((uri) => [uri.fsPath, uri])).values()]
    .filter((uri) => !attachments.isPrivate(uri))
    .slice(0, MAX_FILES)
    .map((uri) => ({
      icon: "file",
      detail: dirname(vscode.workspace.asRelativePath(uri)).replace(/^\.$/, ""),
      attachment: attachments.file(uri),
    }));
}

export async function suggestSymbols(query: string, attachments: Attachments): Promise<Suggestion[]> {
  const symbols = await askProvider<vscode.SymbolInformation>("WorkspaceSymbol", query);
  return symbols
    .values()
    .filter(({ location: { uri } }) => uri.scheme === "file" && !attachments.isPrivate(uri))
    .take(MAX_SYMBOLS)
    .map(({ name, location: { uri, range } }): Suggestion => ({
      icon: "symbol-method",
      detail: vscode.workspace.asRelativePath(uri),
      attachment: { kind: "file", label: plainName(name), path: realPathOf(uri), lines: linesOf(range) },
    }))
    .toArray();
}
