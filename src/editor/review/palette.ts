import * as vscode from "vscode";
import type { AppClient } from "../../protocol/app-client.ts";
import { textOf } from "../../protocol/content.ts";
import { CodeModeError } from "../../protocol/errors.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import type { ChangeSelection } from "../../protocol/sidebar.ts";
import { uriOf } from "../documents.ts";
import { showRemark, withoutIcons } from "../messages.ts";
import type { ChangeReview } from "./review.ts";
import { nameOf, versionAt } from "./versions.ts";

interface PalettePorts {
  client: AppClient;
  changes: ChangeReview;
  sidebar: { threadId: ThreadId | null };
}

function wholeThread({ sidebar: { threadId } }: PalettePorts): ChangeSelection {
  if (threadId) return { threadId, scope: { type: "thread" } };
  throw new CodeModeError("not_found", "Open a thread in the Code Mode sidebar to review its changes.");
}

function onShow({ changes }: PalettePorts): ChangeSelection {
  if (changes.onShow) return changes.onShow;
  throw new CodeModeError(
    "not_found",
    "The active editor shows none of Code Mode's changes. Run Review Changes first.",
  );
}

/** The files of the review on show, or else of the thread, to tick and then keep or undo. */
async function decideFiles(action: "keep" | "undo", ports: PalettePorts): Promise<void> {
  const selection = ports.changes.onShow ?? wholeThread(ports);
  const pending = (await ports.changes.list(selection)).filter(({ status }) => status === "pending");
  if (pending.length === 0) return showRemark("no change is waiting for review.");
  const items = pending.map(({ path, added, removed, outOfDate }) => ({
    label: withoutIcons(nameOf(path)),
    description: `+${added} −${removed}${outOfDate ? "  $(warning) out of date" : ""}`,
    path,
  }));
  const picked = await vscode.window.showQuickPick(items, { canPickMany: true, placeHolder: `The files to ${action}` });
  if (picked?.length) await ports.changes[action]({ ...selection, paths: picked.map(({ path }) => path) });
}

async function restoreToTurn(ports: PalettePorts): Promise<void> {
  const { threadId } = wholeThread(ports);
  const { snapshot } = await ports.client.request("thread/resume", { threadId });
  await ports.client.request("thread/unsubscribe", { threadId });
  const items = snapshot.entries.flatMap(({ turnId, item }) => {
    if (item.type !== "userMessage" || !turnId) return [];
    return { label: withoutIcons(textOf(item.content).slice(0, 200).replace(/\s+/g, " ")), turnId };
  });
  if (items.length === 0) return showRemark("this thread has no message to go back to.");
  const picked = await vscode.window.showQuickPick(items.reverse(), {
    placeHolder: "Restore the files to before this message",
  });
  if (picked) await ports.changes.handle({ action: "restore", threadId, turnId: picked.turnId });
}

async function openChangedFile(): Promise<void> {
  const { document, selection } = vscode.window.activeTextEditor ?? {};
  const version = document && versionAt(document.uri);
  if (!version) return showRemark("the active editor shows none of its changes.");
  await vscode.commands.executeCommand("vscode.open", uriOf(version.path), { selection });
}

export const REVIEW_COMMANDS: Record<string, (ports: PalettePorts) => Promise<void>> = {
  reviewChanges: (ports) => ports.changes.open(wholeThread(ports)),
  keepChanges: (ports) => ports.changes.keep(wholeThread(ports)),
  undoChanges: (ports) => ports.changes.undo(wholeThread(ports)),
  keepShown: (ports) => ports.changes.keep(onShow(ports)),
  undoShown: (ports) => ports.changes.undo(onShow(ports)),
  keepFiles: (ports) => decideFiles("keep", ports),
  undoFiles: (ports) => decideFiles("undo", ports),
  redoChanges: ({ changes }) => changes.redo(),
  restoreToTurn,
  openChangedFile,
};
