import * as vscode from "vscode";
import { invalid } from "../../../base/errors.ts";
import type { SidebarView } from "../sidebar-view.ts";
import { type Attachments, selectionLabel } from "./attachments.ts";

/** Attaches the selection or, if nothing is selected, the active file. */
export async function addToMessage(sidebar: SidebarView, attachments: Attachments): Promise<void> {
  if (!selectionLabel()) return addFilesToMessage(sidebar, attachments, [vscode.window.activeTextEditor?.document.uri]);
  await sidebar.reveal({ type: "attach", attachments: [attachments.selection()] });
}

export async function addFilesToMessage(
  sidebar: SidebarView,
  attachments: Attachments,
  given: unknown[],
): Promise<void> {
  const uris = given.filter((uri) => uri instanceof vscode.Uri);
  const files = uris.filter(({ scheme }) => scheme === "file").map((uri) => attachments.file(uri));
  if (files.length === 0) throw invalid("Open a saved file or select some text, then add it to the message.");
  await sidebar.reveal({ type: "attach", attachments: await Promise.all(files) });
}
