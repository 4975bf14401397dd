// Every window loads this file and what it imports, so none of that may import a library.

import * as vscode from "vscode";
import { someEditMayBeInterrupted } from "../../changes/marker.ts";
import { codeModeHome } from "../../os/home.ts";
import { Bundles } from "./bundles.ts";
import type * as Main from "./editor.ts";
import { listTabs, SCHEMES } from "./review/tabs.ts";
import { VIEW_ID } from "./view-id.ts";

export type ExtensionContext = vscode.ExtensionContext;

interface Manifest {
  contributes: { commands: { command: string }[] };
}

/** Answers for the view, the commands and the diffs, and loads the rest of the extension when one is first used. */
export class Standby {
  readonly #context: ExtensionContext;
  readonly #bundles: Bundles;
  #started: Promise<Main.Started> | undefined;

  constructor(context: ExtensionContext) {
    this.#context = context;
    this.#bundles = new Bundles(context.asAbsolutePath("dist"), context.globalStorageUri.fsPath);
    const { commands } = (context.extension.packageJSON as Manifest).contributes;
    context.subscriptions.push(
      ...commands.map(({ command }) =>
        vscode.commands.registerCommand(command, async (...args: unknown[]) =>
          (await this.#start()).run(command, args),
        ),
      ),
      vscode.window.registerWebviewViewProvider(
        VIEW_ID,
        { resolveWebviewView: async (view) => (await this.#start()).showView(view) },
        { webviewOptions: { retainContextWhenHidden: true } },
      ),
      vscode.workspace.registerTextDocumentContentProvider(SCHEMES.diff, {
        provideTextDocumentContent: async (uri) => (await this.#start()).readVersion(uri),
      }),
    );
    void this.#startIfLeftOver();
  }

  async close(): Promise<void> {
    await (await this.#started)?.close();
    await this.#bundles.saveCompiled();
  }

  /** A start closes the reviews that a reload brought back, and offers to undo an edit that was cut short. */
  async #startIfLeftOver(): Promise<void> {
    if (listTabs().length > 0 || (await someEditMayBeInterrupted(codeModeHome()))) await this.#start();
  }

  #start(): Promise<Main.Started> {
    return (this.#started ??= this.#bundles
      .load("editor.cjs")
      .then((main) => (main as typeof Main).start(this.#context)));
  }
}
