// What the built-in slash commands do in the sidebar.
import { invalid } from "../../src/base/errors.ts";
import type { BuiltinName, SlashCommand } from "../../src/protocol/app/customisations.ts";
import type { ThreadId } from "../../src/protocol/ids.ts";
import { chooseModel } from "./option-choices.ts";
import type { Sidebar } from "./sidebar.ts";

function threadOf(sidebar: Sidebar, verb: string): ThreadId {
  const thread = sidebar.thread.value;
  if (!thread) throw invalid(`This thread is new, so there is nothing to ${verb}.`);
  return thread.id;
}

function decideChanges(sidebar: Sidebar, action: "open" | "undo", verb: string): void {
  const selection = { threadId: threadOf(sidebar, verb), scope: { type: "thread" } } as const;
  sidebar.post({ type: "changes", request: { action, selection } });
}

const RUN: Record<BuiltinName, (sidebar: Sidebar, typed: string) => unknown> = {
  new: (sidebar) => sidebar.show(null),
  plan: (sidebar, typed) =>
    sidebar.configure({ ...sidebar.options.value, plan: typed !== "" || !sidebar.inEffect.value.plan }),
  compact: (sidebar) => sidebar.client.request("thread/compact/start", { threadId: threadOf(sidebar, "compact") }),
  model: (sidebar) => chooseModel(sidebar),
  undo: (sidebar) => decideChanges(sidebar, "undo", "undo"),
  review: (sidebar) => decideChanges(sidebar, "open", "review"),
};

export async function listCommands({ client, folder }: Sidebar): Promise<SlashCommand[]> {
  return folder.value === undefined ? [] : (await client.request("slashCommand/list", { cwd: folder.value })).data;
}

/** Runs a built-in command, and removes it from the draft. Returns whether the rest of the draft is to be sent. */
export async function runBuiltin(sidebar: Sidebar, name: BuiltinName, typed: string): Promise<boolean> {
  const [key, { text }] = [sidebar.draftKey, sidebar.draft.value];
  sidebar.drafts.edit(key, { text: typed });
  try {
    await RUN[name](sidebar, typed);
  } catch (error) {
    if (sidebar.drafts.of(key).text === typed) sidebar.drafts.edit(key, { text });
    throw error;
  }
  return typed !== "" && key === sidebar.draftKey;
}
