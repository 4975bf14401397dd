import * as vscode from "vscode";
import { invalid } from "../../base/errors.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import { titleOf } from "../../protocol/app/sidebar.ts";
import { DoubleClicks } from "./double-clicks.ts";
import { showStatus, withoutIcons } from "./messages.ts";
import { pickOne } from "./quick-input.ts";
import type { SidebarView } from "./sidebar-view.ts";

const clicks = new DoubleClicks();

export async function runCell(sidebar: SidebarView, source: string): Promise<void> {
  if (!clicks.isRepeat(source)) await sidebar.reveal({ type: "runCell", source });
}

export async function runSelection(sidebar: SidebarView): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  const inOrder = editor?.selections.toSorted((a, b) => a.start.compareTo(b.start));
  const source = inOrder?.map((selection) => editor?.document.getText(selection)).join("\n") ?? "";
  if (source.trim() === "") {
    throw invalid("Select some JavaScript in an editor, then run it as a cell.");
  }
  await runCell(sidebar, source);
}

export async function runFile(sidebar: SidebarView): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (!editor?.selection.isEmpty) return runSelection(sidebar);
  await runCell(sidebar, editor.document.getText());
}

export async function terminateCell(client: AppClient): Promise<void> {
  const { data } = await client.request("cell/list", {});
  if (data.length === 0) return showStatus("no cell is running.");
  const items = data.map(({ thread, cell }) => ({
    label: `Cell ${cell.cellId}`,
    description: withoutIcons(titleOf(thread)),
    detail: withoutIcons(cell.source.slice(0, 200).replace(/\s+/g, " ")),
    target: { threadId: thread.id, cellId: cell.cellId },
  }));
  const options = { placeHolder: "The cell to terminate", matchOnDescription: true, matchOnDetail: true };
  const picked = await pickOne(items, options);
  if (picked) await client.request("cell/terminate", picked.target);
}
