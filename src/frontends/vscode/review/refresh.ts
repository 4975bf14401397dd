import * as vscode from "vscode";
import type { AppClient } from "../../../protocol/app/client.ts";
import { watchFiles } from "../documents.ts";
import { versionAt } from "./versions.ts";

/** What the person types shows as a change until the left side has it too, so that side follows quickly. */
const FILE_MS = 80;
const SIDEBAR_MS = 400;
/** A cell that writes many files changes its thread's review many times a second. */
const THREAD_MS = 500;

/** Makes the editor read a version again. */
export const versionChanged = new vscode.EventEmitter<vscode.Uri>();

function throttled(ms: number, run: () => void): (() => void) & vscode.Disposable {
  let timer: NodeJS.Timeout | undefined;
  const fire = (): void => {
    timer = undefined;
    run();
  };
  return Object.assign(() => void (timer ??= setTimeout(fire, ms)), { dispose: () => clearTimeout(timer) });
}

/** Has the editor read again the chosen sides of its open diffs, apart from history, which never changes. */
export function refreshVersions(isChosen: (uri: vscode.Uri) => boolean): void {
  for (const { uri } of vscode.workspace.textDocuments) {
    const view = isChosen(uri) ? versionAt(uri)?.view : undefined;
    if (view && view.type !== "history") versionChanged.fire(uri);
  }
}

/** Keeps the open diffs true as files and reviews change, and calls `filesChanged` so that the sidebar can follow. */
export function keepFresh(client: AppClient, filesChanged: () => void): vscode.Disposable {
  const changed = new Set<string>();
  const refreshFiles = throttled(FILE_MS, () => {
    refreshVersions(({ path }) => changed.has(path));
    changed.clear();
  });
  const refreshAll = throttled(THREAD_MS, () => refreshVersions(() => true));
  const refreshSidebar = throttled(SIDEBAR_MS, filesChanged);
  const notice = ({ scheme, path }: vscode.Uri): void => {
    if (scheme !== "file") return;
    changed.add(path);
    refreshFiles();
    refreshSidebar();
  };
  const stopListening = client.listenToEach(({ method }) => {
    if (method === "changes/updated") refreshAll();
  });
  return vscode.Disposable.from(
    watchFiles("**/*", notice),
    vscode.workspace.onDidChangeTextDocument(({ document }) => notice(document.uri)),
    { dispose: stopListening },
    refreshFiles,
    refreshAll,
    refreshSidebar,
  );
}
