import { dirname, join } from "node:path";
import * as vscode from "vscode";
import type { Suggestion } from "../../../protocol/app/editor-requests.ts";
import { allTabs, fileIn, realPathOf } from "../documents.ts";
import { workspaceFolders } from "../folders.ts";
import { plainName } from "../tools/outline.ts";
import { type Attachments, linesOf } from "./attachments.ts";
import { matchFiles } from "./file-matches.ts";

const MAX_FILES = 12;
const MAX_SYMBOLS = 8;

/** The files and symbols that the composer suggests after `@`. */
export class Suggestions {
  readonly #attachments: Attachments;
  readonly #ripgrep: string;
  #search = new AbortController();

  constructor(attachments: Attachments, ripgrep: string) {
    this.#attachments = attachments;
    this.#ripgrep = ripgrep;
  }

  /** For an empty query, the open files come first. Each search cancels the one before it. */
  async files(query: string): Promise<Suggestion[]> {
    this.#search.abort();
    this.#search = new AbortController();
    const search = { program: this.#ripgrep, folders: workspaceFolders(), query, most: MAX_FILES * 2 };
    const matches = await matchFiles(search, this.#search.signal);
    const tabs = query === "" ? allTabs().toSorted((a, b) => Number(b.isActive) - Number(a.isActive)) : [];
    const uris = [
      ...tabs.flatMap((tab) => fileIn(tab) ?? []),
      ...matches.map(({ folder, path }) => vscode.Uri.file(join(folder, path))),
    ];
    return [...new Map(uris.map((uri) => [uri.fsPath, uri])).values()]
      .filter((uri) => !this.#attachments.isPrivate(uri))
      .slice(0, MAX_FILES)
      .map((uri) => ({
        icon: "file",
        detail: dirname(vscode.workspace.asRelativePath(uri)).replace(/^\.$/, ""),
        attachment: this.#attachments.file(uri),
      }));
  }

  async symbols(query: string): Promise<Suggestion[]> {
    const command = "vscode.executeWorkspaceSymbolProvider";
    const symbols = await vscode.commands.executeCommand<vscode.SymbolInformation[]>(command, query);
    return symbols
      .values()
      .filter(({ location: { uri } }) => uri.scheme === "file" && !this.#attachments.isPrivate(uri))
      .take(MAX_SYMBOLS)
      .map(({ name, location: { uri, range } }): Suggestion => ({
        icon: "symbol-method",
        detail: vscode.workspace.asRelativePath(uri),
        attachment: { kind: "file", label: plainName(name), path: realPathOf(uri), lines: linesOf(range) },
      }))
      .toArray();
  }
}
