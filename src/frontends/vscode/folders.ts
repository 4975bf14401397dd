import * as vscode from "vscode";
import type { AppClient } from "../../protocol/app/client.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import { showWarningWithFix, withoutIcons } from "./messages.ts";
import { pickOne } from "./quick-input.ts";

/** A workspace may also hold virtual folders, whose paths would name unrelated places on the disk. */
export function diskFolders(): vscode.WorkspaceFolder[] {
  return (vscode.workspace.workspaceFolders ?? []).filter(({ uri }) => uri.scheme === "file");
}

export function workspaceFolders(): string[] {
  return diskFolders().map(({ uri }) => uri.fsPath);
}

/** The folder for a new thread: the only one, the active editor's, or the one that the person picks. */
export async function chooseFolder(): Promise<string | null> {
  const items = diskFolders().map(({ name, uri: { fsPath } }) => ({
    label: withoutIcons(name),
    description: withoutIcons(fsPath),
    path: fsPath,
  }));
  const [first, ...others] = items;
  if (!first) {
    const advice = "Code Mode works on the files of a folder. Open one to start a thread.";
    showWarningWithFix(advice, "Open Folder", "workbench.action.files.openFolder");
    return null;
  }
  if (others.length === 0) return first.path;
  const uri = vscode.window.activeTextEditor?.document.uri;
  const active = uri?.scheme === "file" ? vscode.workspace.getWorkspaceFolder(uri) : undefined;
  const options = { placeHolder: "The folder that this thread works in" };
  return active?.uri.fsPath ?? (await pickOne(items, options))?.path ?? null;
}

/** The thread's folder or, with no thread, the folder for a new one. */
export async function threadFolder(client: AppClient, threadId: ThreadId | null): Promise<string | null> {
  return threadId ? (await client.request("thread/read", { threadId })).thread.cwd : chooseFolder();
}
