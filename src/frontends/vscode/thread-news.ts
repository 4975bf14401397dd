import * as vscode from "vscode";
import { clip } from "../../base/text.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import { titleOf } from "../../protocol/app/sidebar.ts";
import type { Turn } from "../../protocol/app/thread.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import type { Activity } from "./activity.ts";
import { withoutLinks } from "./messages.ts";
import type { SidebarView } from "./sidebar-view.ts";

const MAX_TITLE_CHARS = 60;
const MAX_CAUSE_CHARS = 300;

/** Notifies the person of what happened while they were not looking: a turn's end, or a background process's. */
export function notifyOfThreadNews(client: AppClient, activity: Activity, sidebar: SidebarView): vscode.Disposable {
  async function notify(threadId: ThreadId, isBad: boolean, wording: (title: string) => string): Promise<void> {
    const read = await client.request("thread/read", { threadId }).catch(() => undefined);
    // It was deleted meanwhile.
    if (!read) return;
    const text = withoutLinks(wording(`“${clip(titleOf(read.thread), MAX_TITLE_CHARS)}”`));
    const pressed = await (isBad
      ? vscode.window.showWarningMessage(text, "Show Thread")
      : vscode.window.showInformationMessage(text, "Show Thread"));
    if (pressed) await sidebar.reveal({ type: "showThread", threadId });
  }

  function turnEnded(threadId: ThreadId, { status, error }: Turn): void {
    if (vscode.window.state.focused || status === "interrupted") return;
    const cause = error && clip(error.message, MAX_CAUSE_CHARS);
    void notify(threadId, cause !== null, (title) =>
      cause === null ? `Code Mode has finished in ${title}.` : `Code Mode stopped in ${title}. ${cause}`,
    );
  }

  function processEnded(threadId: ThreadId, news: string): void {
    // The thread has a notice of it. During a turn the model is told too, and may have caused it.
    const isSeen = vscode.window.state.focused && sidebar.isShowing(threadId);
    if (!isSeen && !activity.turns.has(threadId)) void notify(threadId, true, (title) => `${news} It ran in ${title}.`);
  }

  return vscode.Disposable.from(
    activity.onDidEndTurn(({ threadId, turn }) => turnEnded(threadId, turn)),
    activity.onDidLoseProcess(({ threadId, news }) => processEnded(threadId, news)),
  );
}
