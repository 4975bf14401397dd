// Most services publish diagnostics only for a file that has a tab, and never say when they are done.

import * as vscode from "vscode";
import { allTabs, fileIn } from "../documents.ts";
import { until } from "./waiting.ts";

/** How long a service gets for its first report, and how long it must then be quiet. */
const FIRST_REPORT_MS = 3000;
const QUIET_MS = 600;
const TIMEOUT_MS = 20_000;

const tabsOf = (uri: vscode.Uri): vscode.Tab[] => allTabs().filter((tab) => fileIn(tab)?.path === uri.path);

/** Runs `job` while each file has a tab. New tabs open behind the person's own, and are closed again. */
export async function withTabs<Result>(uris: readonly vscode.Uri[], job: () => Promise<Result>): Promise<Result> {
  const borrowed = uris.filter((uri) => tabsOf(uri).length === 0);
  const behind = { background: true, preserveFocus: true, preview: false };
  try {
    for (const uri of borrowed) await vscode.commands.executeCommand("vscode.open", uri, behind);
    return await job();
  } finally {
    const untouched = borrowed.flatMap(tabsOf).filter(({ isDirty }) => !isDirty);
    await vscode.window.tabGroups.close(untouched, true);
  }
}

export interface Published {
  diagnostics: vscode.Diagnostic[];
  /** False if no service published anything, or if one was still publishing at the timeout. */
  confirmed: boolean;
}

/** Tracks when services publish diagnostics, to tell whether they have done so since a file last changed. */
export class PublishedDiagnostics implements vscode.Disposable {
  readonly #publishedAt = new WeakMap<vscode.TextDocument, { version: number; at: number }>();
  readonly #listener = vscode.languages.onDidChangeDiagnostics(({ uris }) => {
    const paths = new Set(uris.map(({ path }) => path));
    for (const document of vscode.workspace.textDocuments.filter(({ uri }) => paths.has(uri.path))) {
      this.#publishedAt.set(document, { version: document.version, at: performance.now() });
    }
  });

  async of(documents: readonly vscode.TextDocument[], signal: AbortSignal): Promise<Published[]> {
    const began = performance.now();
    const hadTab = new Set(documents.filter(({ uri }) => tabsOf(uri).length > 0));
    const publishedAt = (document: vscode.TextDocument): number | undefined => {
      const last = this.#publishedAt.get(document);
      // For a file with no tab, the last report may only have cleared its diagnostics as its tab closed.
      return last?.version === document.version && (hadTab.has(document) || last.at > began) ? last.at : undefined;
    };
    const isQuiet = (document: vscode.TextDocument): boolean => {
      const at = publishedAt(document);
      return performance.now() > (at === undefined ? began + FIRST_REPORT_MS : Math.max(at, began) + QUIET_MS);
    };
    const uris = documents.map(({ uri }) => uri);
    return withTabs(uris, async () => {
      await until(() => documents.every(isQuiet), TIMEOUT_MS, signal);
      return documents.map((document) => ({
        diagnostics: vscode.languages.getDiagnostics(document.uri),
        confirmed: publishedAt(document) !== undefined && isQuiet(document),
      }));
    });
  }

  dispose(): void {
    this.#listener.dispose();
  }
}
