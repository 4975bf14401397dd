import * as vscode from "vscode";
import { showProblem } from "./messages.ts";

export function workspaceFolders(): string[] {
  return (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri.fsPath);
}

/** The folder for a new thread: the only one, the active editor's, or the one that the person picks. */
export async function chooseFolder(): Promise<string | null> {
  const [first, ...others] = workspaceFolders();
  if (first === undefined) {
    const advice = "Code Mode works on the files of a folder. Open one to start a thread.";
    showProblem(advice, "Open Folder", "workbench.action.files.openFolder");
    return null;
  }
  if (others.length === 0) return first;
  const document = vscode.window.activeTextEditor?.document;
  const folder =
    (document && vscode.workspace.getWorkspaceFolder(document.uri)) ??
    (await vscode.window.showWorkspaceFolderPick({
      placeHolder: "The folder that this thread works in",
      ignoreFocusOut: true,
    }));
  return folder?.uri.fsPath ?? null;
}
