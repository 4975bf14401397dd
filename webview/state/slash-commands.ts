// The slash commands that the sidebar carries out itself. The owner expands all others.
import { invalid } from "../../src/base/errors.ts";
import { BUILTIN_COMMANDS, parseSlashCommand, type SlashCommand } from "../../src/protocol/app/customisations.ts";
import { savedCellCall } from "../../src/protocol/app/saved-cells.ts";
import type { ThreadId } from "../../src/protocol/ids.ts";
import { chooseModel } from "./option-choices.ts";
import type { Sidebar } from "./sidebar.ts";

type Builtin = (typeof BUILTIN_COMMANDS)[number];

function threadOf(sidebar: Sidebar, verb: string): ThreadId {
  const thread = sidebar.thread.value;
  if (!thread) throw invalid(`This thread is new, so there is nothing to ${verb}.`);
  return thread.id;
}

function decideChanges(sidebar: Sidebar, action: "open" | "undo", verb: string): void {
  const selection = { threadId: threadOf(sidebar, verb), scope: { type: "thread" } } as const;
  sidebar.post({ type: "changes", request: { action, selection } });
}

const RUN: Record<Builtin["name"], (sidebar: Sidebar, typed: string) => unknown> = {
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

/** The command of ours that the text starts with, if any. */
export function builtinIn(text: string): { command: Builtin; typed: string } | undefined {
  const call = parseSlashCommand(text);
  const command = BUILTIN_COMMANDS.find(({ name }) => name === call?.name.toLowerCase());
  return call && command && { command, typed: call.typed };
}

/** Carries out one of ours, and takes it out of the draft. Gives whether the draft is then to be sent. */
export async function runBuiltin(sidebar: Sidebar, command: Builtin, typed: string): Promise<boolean> {
  const { name, argumentHint } = command;
  if (typed !== "" && argumentHint === "") {
    // `/review 123` can only mean the person's own command of that name.
    if ((await listCommands(sidebar)).some((each) => each.name.toLowerCase().endsWith(`:${name}`))) return true;
    throw invalid(`/${name} takes nothing after it.`);
  }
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

/** The cell that runs the saved cell which the text calls, if it calls one. That needs no model. */
export async function savedCellIn(sidebar: Sidebar, text: string): Promise<string | undefined> {
  const [call, cwd] = [parseSlashCommand(text), sidebar.folder.value];
  if (!call || cwd === undefined) return undefined;
  const command = (await listCommands(sidebar)).find(({ name }) => name.toLowerCase() === call.name.toLowerCase());
  if (command?.kind !== "savedCell") return undefined;
  const { cells } = await sidebar.client.request("savedCell/list", { cwd });
  const cell = cells.find(({ name }) => name === command.name.split(":").at(-1));
  return cell && savedCellCall(cell, call.typed);
}
