import * as vscode from "vscode";
import { CodeModeError } from "../../base/errors.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import { SAMPLE_CELL } from "../../protocol/app/sample-cell.ts";
import { titleOf } from "../../protocol/app/sidebar.ts";
import { chooseFolder } from "./folders.ts";
import { showRemark, withoutIcons } from "./messages.ts";
import { openScratchCell } from "./scratch-cell.ts";
import type { SidebarView } from "./sidebar-view.ts";

interface Ports {
  client: AppClient;
  sidebar: SidebarView;
  context: vscode.ExtensionContext;
}

async function runSelection({ sidebar }: Ports): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  const inOrder = editor?.selections.toSorted((a, b) => a.start.compareTo(b.start));
  const source = inOrder?.map((selection) => editor?.document.getText(selection)).join("\n") ?? "";
  if (source.trim() === "") {
    throw new CodeModeError("invalid_input", "Select some JavaScript in an editor, then run it as a cell.");
  }
  await sidebar.reveal({ type: "runCell", source }, { preserveFocus: true });
}

async function runFile(ports: Ports): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (!editor?.selection.isEmpty) return runSelection(ports);
  await ports.sidebar.reveal({ type: "runCell", source: editor.document.getText() }, { preserveFocus: true });
}

async function terminateCell({ client }: Ports): Promise<void> {
  const { data } = await client.request("cell/list", {});
  if (data.length === 0) return showRemark("no cell is running.");
  const items = data.map(({ thread, cell }) => ({
    label: `Cell ${cell.cellId}`,
    description: withoutIcons(titleOf(thread)),
    detail: withoutIcons(cell.source.slice(0, 200).replace(/\s+/g, " ")),
    target: { threadId: thread.id, cellId: cell.cellId },
  }));
  const options = { placeHolder: "The cell to terminate", matchOnDescription: true, matchOnDetail: true };
  const picked = await vscode.window.showQuickPick(items, options);
  if (picked) await client.request("cell/terminate", picked.target);
}

export const CELL_COMMANDS: Record<string, (ports: Ports) => Promise<void>> = {
  terminateCell,
  runSelection,
  runFile,
  runSampleCell: ({ sidebar }) => sidebar.reveal({ type: "runCell", source: SAMPLE_CELL }, { preserveFocus: true }),
  async openScratchCell({ client, context, sidebar: { threadId } }) {
    const cwd = threadId ? (await client.request("thread/read", { threadId })).thread.cwd : await chooseFolder();
    if (cwd !== null) await openScratchCell(client, context.globalStorageUri, cwd);
  },
};
