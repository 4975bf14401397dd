import * as vscode from "vscode";
import { CodeModeError } from "../../../base/errors.ts";
import type { AppClient } from "../../../protocol/app/client.ts";
import type { ChangeSelection } from "../../../protocol/app/sidebar.ts";
import type { Page } from "../../../protocol/app/thread.ts";
import { textOf } from "../../../protocol/content.ts";
import type { ThreadId, TurnId } from "../../../protocol/ids.ts";
import { uriOf } from "../documents.ts";
import { showRemark, withoutIcons } from "../messages.ts";
import type { ShownChanges } from "./diffs.ts";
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

function onShow({ changes }: PalettePorts): ShownChanges {
  if (changes.onShow) return changes.onShow;
  throw new CodeModeError(
    "not_found",
    "The active editor shows none of Code Mode's changes. Run Review Changes first.",
  );
}

/** The files of the review on show, or else of the thread, to tick and then keep or undo. */
async function decideFiles(action: "keep" | "undo", ports: PalettePorts): Promise<void> {
  const { threadId, scope, paths } = ports.changes.onShow ?? wholeThread(ports);
  const pending = (await ports.changes.list({ threadId, scope, paths })).filter(({ status }) => status === "pending");
  if (pending.length === 0) return showRemark("no change is waiting for review.");
  const items = pending.map(({ path, added, removed, outOfDate }) => ({
    label: withoutIcons(nameOf(path)),
    description: `+${added} −${removed}${outOfDate ? "  $(warning) out of date" : ""}`,
    path,
  }));
  const picked = await vscode.window.showQuickPick(items, { canPickMany: true, placeHolder: `The files to ${action}` });
  if (picked?.length) await ports.changes[action]({ threadId, scope, paths: picked.map(({ path }) => path) });
}

/** The message that began each turn, newest first. A long thread's earlier ones are fetched when asked for. */
async function pickTurn(client: AppClient, threadId: ThreadId, newest: Page): Promise<TurnId | undefined> {
  const labels = new Map<TurnId, string>();
  for (let page = newest; ;) {
    for (const { turnId, item } of page.entries.toReversed()) {
      if (item.type === "userMessage" && turnId)
        labels.set(turnId, withoutIcons(textOf(item.content).slice(0, 200).replace(/\s+/g, " ")));
    }
    const items = Array.from(labels, ([turnId, label]): { label: string; turnId?: TurnId } => ({ label, turnId }));
    if (page.earlier !== null) items.push({ label: "$(history) Earlier Messages…" });
    if (items.length === 0) throw new CodeModeError("not_found", "This thread has no message to go back to.");
    const placeHolder = "Restore the files to before this message";
    const picked = labels.size === 0 ? items[0] : await vscode.window.showQuickPick(items, { placeHolder });
    if (!picked || picked.turnId || page.earlier === null) return picked?.turnId;
    page = await client.request("thread/items", { threadId, before: page.earlier });
  }
}

async function restoreToTurn(ports: PalettePorts): Promise<void> {
  const { threadId } = wholeThread(ports);
  const { snapshot } = await ports.client.request("thread/read", { threadId });
  const turnId = await pickTurn(ports.client, threadId, snapshot);
  if (turnId) await ports.changes.handle({ action: "restore", threadId, turnId });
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
  keepShown: (ports) => ports.changes.decideShown("keep", onShow(ports)),
  undoShown: (ports) => ports.changes.decideShown("undo", onShow(ports)),
  keepFiles: (ports) => decideFiles("keep", ports),
  undoFiles: (ports) => decideFiles("undo", ports),
  redoChanges: ({ changes }) => changes.redo(),
  restoreToTurn,
  openChangedFile,
};
