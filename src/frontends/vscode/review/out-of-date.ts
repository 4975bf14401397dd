import * as vscode from "vscode";
import type { AppClient } from "../../../protocol/app/client.ts";
import { allTabs, watchFiles } from "../documents.ts";
import { SCHEMES } from "./tabs.ts";
import { versionAt } from "./versions.ts";

const THROTTLE_MS = 400;
const OUT_OF_DATE = new vscode.FileDecoration(
  "!",
  "Out of date: the file has changed since this edit",
  new vscode.ThemeColor("list.warningForeground"),
);

/** Marks the tab of a diff whose file has changed since, and calls `filesChanged` so that the sidebar can refresh. */
export function markOutOfDate(client: AppClient, filesChanged: () => void): vscode.Disposable {
  const changed = new vscode.EventEmitter<vscode.Uri[]>();
  let timer: NodeJS.Timeout | undefined;
  function announce(): void {
    timer = undefined;
    const diffs = allTabs().flatMap(({ input }) => (input instanceof vscode.TabInputTextDiff ? input.modified : []));
    changed.fire(diffs.filter(versionAt));
    filesChanged();
  }
  const notice = ({ scheme }: vscode.Uri): void => {
    if (scheme === "file") timer ??= setTimeout(announce, THROTTLE_MS);
  };
  return vscode.Disposable.from(
    changed,
    watchFiles("**/*", notice),
    vscode.workspace.onDidChangeTextDocument(({ document }) => notice(document.uri)),
    vscode.window.registerFileDecorationProvider({
      onDidChangeFileDecorations: changed.event,
      async provideFileDecoration(uri) {
        const version = uri.scheme === SCHEMES.diff && versionAt(uri);
        if (!version) return undefined;
        const { files } = await client.request("changes/list", { threadId: version.threadId, scope: version.scope });
        const file = files.find(({ path }) => path === version.path);
        const hasNewerEdit = version.lastEdit !== undefined && version.lastEdit !== file?.lastEdit;
        return file?.outOfDate || hasNewerEdit ? OUT_OF_DATE : undefined;
      },
    }),
    { dispose: () => clearTimeout(timer) },
  );
}
