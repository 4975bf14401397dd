import * as z from "zod";
import { invalid } from "../../base/errors.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import { titleOf } from "../../protocol/app/sidebar.ts";
import { ThreadId, type TurnId } from "../../protocol/ids.ts";
import { confirm, showStatus, withoutIcons } from "./messages.ts";
import { openText } from "./opening.ts";
import { askText, pickOne } from "./quick-input.ts";
import type { SidebarView } from "./sidebar-view.ts";

/** What a thread's menu in the sidebar passes. With its title, a thread that cannot be read can still be deleted. */
const Target = z.object({ threadId: ThreadId, title: z.string() });
export type Target = z.infer<typeof Target>;

/** The thread whose row in the sidebar was clicked or, from the palette, the thread that is open there. */
export async function targetThread(client: AppClient, { threadId }: SidebarView, row: unknown): Promise<Target> {
  const clicked = Target.safeParse(row).data;
  if (clicked) return clicked;
  if (!threadId) throw invalid("No thread is open. Open one in the Code Mode view.");
  return { threadId, title: titleOf((await client.request("thread/read", { threadId })).thread) };
}

export async function renameThread({ threadId, title }: Target, client: AppClient): Promise<void> {
  const name = await askText({
    title: "Rename Thread",
    prompt: "Leave it empty to use the first message.",
    value: title,
    validateInput: (text) => (text.length > 200 ? "A name has at most 200 characters." : undefined),
  });
  if (name !== undefined) await client.request("thread/name/set", { threadId, name: name.trim() });
}

export async function forkThread(target: Target, client: AppClient, sidebar: SidebarView): Promise<void> {
  const threadId = (await client.request("thread/fork", { threadId: target.threadId })).thread.id;
  await sidebar.reveal({ type: "showThread", threadId });
  await client.request("thread/unsubscribe", { threadId });
  showStatus("this is the fork. It shares its files with the first thread.");
}

export async function exportThread({ threadId }: Target, client: AppClient): Promise<void> {
  await openText((await client.request("thread/export", { threadId })).markdown, "markdown");
}

export async function archiveThread({ threadId }: Target, client: AppClient): Promise<void> {
  await client.request("thread/archive", { threadId });
  showStatus("the thread is archived. The thread list can bring it back.");
}

export async function unarchiveThread({ threadId }: Target, client: AppClient, sidebar: SidebarView): Promise<void> {
  await client.request("thread/unarchive", { threadId });
  await sidebar.reveal({ type: "showThread", threadId });
}

export async function deleteThread({ threadId, title }: Target, client: AppClient): Promise<void> {
  const detail = "What runs in it is stopped. Your files stay as they are, and its edits can no longer be undone.";
  if (await confirm(`Delete “${title}” for good?`, detail, "Delete"))
    await client.request("thread/delete", { threadId });
}

/** Interrupts the thread that is open in the sidebar. Any other is interrupted only once the person has picked it. */
export async function interruptTurn(
  client: AppClient,
  runningTurns: ReadonlyMap<ThreadId, TurnId>,
  openThread: ThreadId | null,
): Promise<void> {
  const turns = [...runningTurns].map(([threadId, turnId]) => ({ threadId, turnId }));
  if (openThread && !runningTurns.has(openThread)) {
    // Another window may be running it. The owner's refusal then says so.
    const { snapshot } = await client.request("thread/read", { threadId: openThread });
    const followed = snapshot.turns.find(({ status }) => status === "inProgress");
    if (followed) turns.push({ threadId: openThread, turnId: followed.id });
  }
  if (turns.length === 0) return showStatus("no turn is running.");
  let turn = turns.find(({ threadId }) => threadId === openThread);
  if (!turn) {
    const { data } = await client.request("thread/list", { limit: 1000 });
    const titles = new Map(data.map((thread) => [thread.id, titleOf(thread)]));
    const items = turns.map((running) => ({
      label: withoutIcons(titles.get(running.threadId) ?? running.threadId),
      running,
    }));
    turn = (await pickOne(items, { placeHolder: "The thread to interrupt" }))?.running;
  }
  if (turn) await client.request("turn/interrupt", turn);
}
