import * as vscode from "vscode";
import { CodeModeError } from "../../../base/errors.ts";
import type { AppClient } from "../../../protocol/app/client.ts";
import { isPending, withMovesJoined } from "../../../protocol/app/review-rows.ts";
import type { ChangeSelection } from "../../../protocol/app/sidebar.ts";
import type { Page } from "../../../protocol/app/thread.ts";
import { textOf } from "../../../protocol/content.ts";
import type { ThreadId, TurnId } from "../../../protocol/ids.ts";
import { uriOf } from "../documents.ts";
import { showStatus, withoutIcons } from "../messages.ts";
import { pickMany, pickOne } from "../quick-input.ts";
import { NOTHING_WAITS } from "./listing.ts";
import type { ChangeReview } from "./review.ts";
import { nameOf, versionAt } from "./versions.ts";

export function wholeThread(threadId: ThreadId | null): ChangeSelection {
  if (threadId) return { threadId, scope: { type: "thread" } };
  throw new CodeModeError("not_found", "Open a thread in the Code Mode sidebar to review its changes.");
}

/** Lets the person tick files of the active diff, or else of the open thread, and keeps or undoes those. */
export async function decideFiles(
  action: "keep" | "undo",
  changes: ChangeReview,
  openThread: ThreadId | null,
): Promise<void> {
  const { threadId, scope, paths } = changes.activeDiff ?? wholeThread(openThread);
  const pending = withMovesJoined((await changes.list({ threadId, scope, paths })).filter(isPending));
  if (pending.length === 0) return showStatus(NOTHING_WAITS);
  const items = pending.map(({ path, added, removed, outOfDate, unattributed }) => ({
    label: withoutIcons(nameOf(path)),
    description: `+${added} −${removed}${outOfDate ? "  $(warning) out of date" : ""}${unattributed ? "  $(question) may be yours" : ""}`,
    path,
  }));
  const picked = await pickMany(items, { placeHolder: `The files to ${action}` });
  if (picked?.length) await changes[action]({ threadId, scope, paths: picked.map(({ path }) => path) });
}

/** Lets the person pick a turn by its first message, newest first. Earlier pages are fetched on request. */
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
    const picked = labels.size === 0 ? items[0] : await pickOne(items, { placeHolder });
    if (!picked || picked.turnId || page.earlier === null) return picked?.turnId;
    page = await client.request("thread/items", { threadId, before: page.earlier });
  }
}

export async function restoreToTurn(
  client: AppClient,
  changes: ChangeReview,
  { threadId }: ChangeSelection,
): Promise<void> {
  const { snapshot } = await client.request("thread/read", { threadId });
  const turnId = await pickTurn(client, threadId, snapshot);
  if (turnId) await changes.handle({ action: "restore", threadId, turnId });
}

export async function openChangedFile(changes: ChangeReview): Promise<void> {
  const { document, selection } = vscode.window.activeTextEditor ?? {};
  const path = (document && versionAt(document.uri)?.path) ?? changes.activeDiff?.paths[0];
  if (!path) return showStatus("the active editor shows none of its changes.");
  await vscode.commands.executeCommand("vscode.open", uriOf(path), { selection });
}
