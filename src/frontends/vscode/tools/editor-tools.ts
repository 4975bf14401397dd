import type * as vscode from "vscode";
import type { AppClient } from "../../../protocol/app/client.ts";
import { ripgrepIn } from "../../../tools/files/ripgrep.ts";
import type { Tool } from "../../../tools/tool.ts";
import { codeActionTools } from "./code-actions.ts";
import { diagnostics } from "./diagnostics.ts";
import { format } from "./format.ts";
import { navigationTools } from "./navigation.ts";
import { openFiles } from "./open-files.ts";
import { PublishedDiagnostics } from "./published.ts";
import { rename } from "./rename.ts";
import { LanguageServices } from "./services.ts";
import { documentSymbols, workspaceSymbols } from "./symbols.ts";

/** The tools that cells have only inside the editor. */
export class EditorTools implements vscode.Disposable {
  readonly services: LanguageServices;
  readonly #published = new PublishedDiagnostics();
  readonly all: Tool[];

  constructor(binDir: string) {
    this.services = new LanguageServices(ripgrepIn(binDir));
    this.all = [
      diagnostics(this.services, this.#published),
      ...navigationTools(this.services),
      documentSymbols(this.services),
      workspaceSymbols(this.services),
      rename(this.services),
      ...codeActionTools(this.services, this.#published),
      format(this.services),
      openFiles(this.services),
    ];
  }

  filesWritten(paths: readonly string[]): void {
    this.services.files.wereWritten(paths);
  }

  /** `client` must have asked for `allThreads`. */
  watchCommands(client: AppClient): void {
    client.listen((notifications) => {
      const ran = notifications.some(({ params }) => "item" in params && params.item.type === "commandExecution");
      if (ran) this.services.files.mayHaveChanged();
    });
  }

  dispose(): void {
    this.#published.dispose();
    this.services.files.dispose();
  }
}
