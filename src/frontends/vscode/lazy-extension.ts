// Every window loads this file and what it imports, so none of that may import a library.

import * as vscode from "vscode";
import { someEditMayBeInterrupted } from "../../changes/marker.ts";
import { codeModeHome } from "../../os/home.ts";
import { CHAT_TOOLS } from "./chat-tool-names.ts";
import type { LoadedExtension } from "./editor.ts";
import { listTabs, SCHEMES } from "./review/tabs.ts";
import { VIEW_ID } from "./view-id.ts";

export type ExtensionContext = vscode.ExtensionContext;

interface Manifest {
  contributes: { commands: { command: string }[] };
}

/** Registers the view, the commands, the chat tools and the diff provider, and loads the rest of the extension at their first use. */
export class LazyExtension {
  readonly #context: ExtensionContext;
  readonly #versionChanged = new vscode.EventEmitter<vscode.Uri>();
  #started: Promise<LoadedExtension> | undefined;

  constructor(context: ExtensionContext) {
    this.#context = context;
    const { commands } = (context.extension.packageJSON as Manifest).contributes;
    context.subscriptions.push(
      ...commands.map(({ command }) =>
        vscode.commands.registerCommand(command, async (...args: unknown[]) =>
          (await this.#start()).run(command, args),
        ),
      ),
      ...Object.entries(CHAT_TOOLS).map(([id, name]) =>
        vscode.lm.registerTool(id, {
          invoke: async ({ input }, token) => (await this.#start()).callChatTool(name, input, token),
        }),
      ),
      vscode.window.registerWebviewViewProvider(
        VIEW_ID,
        { resolveWebviewView: async (view) => (await this.#start()).showView(view) },
        { webviewOptions: { retainContextWhenHidden: true } },
      ),
      vscode.workspace.registerTextDocumentContentProvider(SCHEMES.diff, {
        onDidChange: this.#versionChanged.event,
        provideTextDocumentContent: async (uri) => (await this.#start()).readVersion(uri),
      }),
    );
    void this.#startIfRecoveryNeeded();
  }

  async close(): Promise<void> {
    await (await this.#started)?.close();
  }

  /** Starting the extension closes review tabs that a reload brought back, and offers to undo an interrupted edit. */
  async #startIfRecoveryNeeded(): Promise<void> {
    if (listTabs().length > 0 || (await someEditMayBeInterrupted(codeModeHome()))) await this.#start();
  }

  #start(): Promise<LoadedExtension> {
    return (this.#started ??= import("./editor.ts").then(async ({ start }) => {
      const loaded = await start(this.#context);
      this.#context.subscriptions.push(loaded.onDidChangeVersion((uri) => this.#versionChanged.fire(uri)));
      return loaded;
    }));
  }
}
