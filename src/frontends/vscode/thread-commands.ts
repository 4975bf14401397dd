import * as vscode from "vscode";
import * as z from "zod";
import { CodeModeError } from "../../base/errors.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import { titleOf } from "../../protocol/app/sidebar.ts";
import { ThreadId, type TurnId } from "../../protocol/ids.ts";
import { confirm, showRemark, withoutIcons } from "./messages.ts";
import { openText } from "./opening.ts";
import type { SidebarView } from "./sidebar-view.ts";

interface Ports {
  client: AppClient;
  sidebar: SidebarView;
}
type Command = (ports: Ports, argument: unknown) => Promise<void>;

/** What a thread's menu in the sidebar passes. With its title, a thread that cannot be read can still be deleted. */
const Target = z.object({ threadId: ThreadId, title: z.string() });
type Target = z.infer<typeof Target>;

/** From the palette, a command acts on the thread on show. */
async function shownThread({ client, sidebar: { threadId } }: Ports): Promise<Target> {
  if (!threadId) throw new CodeModeError("invalid_input", "No thread is on show. Open one in the Code Mode view.");
  return { threadId, title: titleOf((await client.request("thread/read", { threadId })).thread) };
}

function onThread(run: (ports: Ports, target: Target) => Promise<void>): Command {
  return async (ports, argument) => run(ports, Target.safeParse(argument).data ?? (await shownThread(ports)));
}

export const THREAD_COMMANDS: Record<string, Command> = {
  renameThread: onThread(async ({ client }, { threadId, title }) => {
    const name = await vscode.window.showInputBox({
      title: "Rename Thread",
      prompt: "Leave it empty to use the first message.",
      value: title,
      ignoreFocusOut: true,
      validateInput: (text) => (text.length > 200 ? "A name has at most 200 characters." : undefined),
    });
    if (name !== undefined) await client.request("thread/name/set", { threadId, name: name.trim() });
  }),

  forkThread: onThread(async ({ client, sidebar }, target) => {
    const threadId = (await client.request("thread/fork", { threadId: target.threadId })).thread.id;
    await sidebar.reveal({ type: "showThread", threadId }, { preserveFocus: false });
    await client.request("thread/unsubscribe", { threadId });
    showRemark("this is the fork. It shares its files with the first thread.");
  }),

  exportThread: onThread(async ({ client }, { threadId }) => {
    await openText((await client.request("thread/export", { threadId })).markdown, "markdown");
  }),

  archiveThread: onThread(async ({ client }, { threadId }) => {
    await client.request("thread/archive", { threadId });
    showRemark("the thread is archived. The thread list can bring it back.");
  }),

  unarchiveThread: onThread(async ({ client, sidebar }, { threadId }) => {
    await client.request("thread/unarchive", { threadId });
    await sidebar.reveal({ type: "showThread", threadId }, { preserveFocus: false });
  }),

  deleteThread: onThread(async ({ client }, { threadId, title }) => {
    const detail = "What runs in it is stopped. Your files stay as they are, and its edits can no longer be undone.";
    if (await confirm(`Delete “${title}” for good?`, detail, "Delete"))
      await client.request("thread/delete", { threadId });
  }),
};

/** Interrupts the thread on show. Any other is interrupted only once the person has picked it. */
export async function interruptTurn({
  client,
  runningTurns,
  sidebar,
}: Ports & { runningTurns: ReadonlyMap<ThreadId, TurnId> }): Promise<void> {
  const turns = [...runningTurns].map(([threadId, turnId]) => ({ threadId, turnId }));
  if (turns.length === 0) return showRemark("no turn is running.");
  let turn = turns.find(({ threadId }) => threadId === sidebar.threadId);
  if (!turn) {
    const { data } = await client.request("thread/list", { limit: 1000 });
    const titles = new Map(data.map((thread) => [thread.id, titleOf(thread)]));
    const items = turns.map((running) => ({
      label: withoutIcons(titles.get(running.threadId) ?? running.threadId),
      running,
    }));
    turn = (await vscode.window.showQuickPick(items, { placeHolder: "The thread to interrupt" }))?.running;
  }
  if (turn) await client.request("turn/interrupt", turn);
}
