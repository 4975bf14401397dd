import * as vscode from "vscode";
import type { AppClient } from "../../protocol/app/client.ts";
import { type SavedCell, savedCellCall } from "../../protocol/app/saved-cells.ts";
import { identifierOf } from "../../protocol/host/names.ts";
import { runCell } from "./cell-commands.ts";
import { threadFolder } from "./folders.ts";
import { showInfo, showStatus, withoutIcons } from "./messages.ts";
import { askText, pickOne, validateWith } from "./quick-input.ts";
import type { SidebarView } from "./sidebar-view.ts";

const SAVE_TITLE = "Save as Tool";

/** Asks for a name and a description, writes the cell to the workspace's saved cells, and opens the file. */
export async function saveAsTool(client: AppClient, cwd: string, source: string): Promise<null> {
  const name = await askText({
    title: `${SAVE_TITLE}: Name`,
    prompt: "Cells will call it as tools.NAME(input).",
    placeHolder: "count_files",
    validateInput: async (typed) =>
      typed === "" ? undefined : (await client.request("savedCell/checkName", { cwd, name: typed })).problem,
  });
  if (!name) return null;
  const description = await askText({
    title: `${SAVE_TITLE}: Description`,
    prompt: "What it does. The model reads this to decide when to call it.",
    value: /^\s*\/\/(?!\s*@exec:)\s*(.+)/.exec(source)?.[1] ?? "",
    validateInput: (typed) => (typed.trim() === "" ? "Say in a sentence what it does." : undefined),
  });
  if (description === undefined) return null;
  const { file } = await client.request("savedCell/save", { cwd, name, description: description.trim(), source });
  await vscode.window.showTextDocument(vscode.Uri.file(file), { preview: false });
  showStatus(`saved as tools.${identifierOf(name)}.`);
  return null;
}

function askForInput(cell: SavedCell): Promise<string | undefined> {
  const { name, hint, bareField } = cell;
  return askText({
    title: `Input of ${name}`,
    prompt: bareField === undefined ? "JSON" : `${bareField || "Text"}, or all of the input as JSON`,
    placeHolder: hint,
    validateInput: validateWith((typed) => savedCellCall(cell, typed)),
  });
}

/** Runs the saved cell that the person picks in the open thread. Picking a file that was left out opens it. */
export async function runSavedCell(client: AppClient, sidebar: SidebarView): Promise<void> {
  const cwd = await threadFolder(client, sidebar.threadId);
  if (cwd === null) return;
  const { cells, skipped } = await client.request("savedCell/list", { cwd });
  if (cells.length + skipped.length === 0)
    return showInfo("There are no saved cells yet. Choose Save as Tool on a cell's card to make one.");
  const items: (vscode.QuickPickItem & { file: string; cell?: SavedCell })[] = [
    ...cells.map((cell) => {
      const { name, file, hint, description } = cell;
      return { label: name, description: withoutIcons(hint), detail: withoutIcons(description), file, cell };
    }),
    ...skipped.map(({ name, file, why }) => ({ label: `$(warning) ${name}`, detail: withoutIcons(why), file })),
  ];
  const picked = await pickOne(items, { placeHolder: "The saved cell to run", matchOnDetail: true });
  if (!picked) return;
  const { cell, file } = picked;
  if (!cell) {
    await vscode.window.showTextDocument(vscode.Uri.file(file));
    return;
  }
  const typed = cell.hint === "" ? "" : await askForInput(cell);
  if (typed !== undefined) await runCell(sidebar, savedCellCall(cell, typed));
}
