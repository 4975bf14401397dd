import * as vscode from "vscode";
import { CodeModeError } from "../../../base/errors.ts";
import type { SidebarView } from "../sidebar-view.ts";
import { type Attachments, selectionLabel } from "./attachments.ts";

interface Ports {
  sidebar: SidebarView;
  attachments: Attachments;
}

/** Attaches the selection, or with none the active file. */
async function addToMessage(ports: Ports): Promise<void> {
  if (!selectionLabel()) return addFilesToMessage(ports, vscode.window.activeTextEditor?.document.uri);
  const attachments = [ports.attachments.selection()];
  await ports.sidebar.reveal({ type: "attach", attachments }, { preserveFocus: false });
}

/** The Explorer passes the file that was clicked, then all that are selected. */
async function addFilesToMessage(ports: Ports, clicked: unknown, selected?: unknown): Promise<void> {
  const uris = [selected, clicked].flat().filter((uri) => uri instanceof vscode.Uri);
  const attachments = uris.filter(({ scheme }) => scheme === "file").map((uri) => ports.attachments.file(uri));
  if (attachments.length === 0)
    throw new CodeModeError("invalid_input", "Open a saved file or select some text, then add it to the message.");
  await ports.sidebar.reveal({ type: "attach", attachments }, { preserveFocus: false });
}

export const ATTACH_COMMANDS = { addToMessage, addFilesToMessage };
