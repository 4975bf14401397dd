import { dirname, join } from "node:path";
import * as vscode from "vscode";
import type { Suggestion } from "../../../protocol/app/editor-requests.ts";
import { allTabs, fileIn } from "../documents.ts";
import { workspaceFolders } from "../folders.ts";
import { askProvider } from "../tools/services.ts";
import type { Attachments } from "./attachments.ts";
import { matchFiles } from "./file-matches.ts";
import { symbolAttachment } from "./symbols.ts";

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
  const suggestions = [...new Map(uris.map((uri) => [uri.fsPath, uri])).values()]
    .filter((uri) => !attachments.isPrivate(uri))
    .slice(0, MAX_FILES)
    .map(async (uri) => ({
      icon: "file",
      detail: dirname(vscode.workspace.asRelativePath(uri)).replace(/^\.$/, ""),
      attachment: await attachments.file(uri),
    }));
  return Promise.all(suggestions);
}

export async function suggestSymbols(query: string, attachments: Attachments): Promise<Suggestion[]> {
  const symbols = await askProvider<vscode.SymbolInformation>("WorkspaceSymbol", query);
  return symbols
    .values()
    .filter(({ location: { uri } }) => uri.scheme === "file" && !attachments.isPrivate(uri))
    .take(MAX_SYMBOLS)
    .map((symbol): Suggestion => ({
      icon: "symbol-method",
      detail: vscode.workspace.asRelativePath(symbol.location.uri),
      attachment: symbolAttachment(symbol, symbols),
    }))
    .toArray();
}
