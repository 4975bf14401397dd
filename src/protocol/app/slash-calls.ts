// The slash commands that a client carries out itself: its built-in ones, and saved cells. The owner expands all others.
import type { AppClient } from "./client.ts";
import { answersTo, parseSlashCommand, type SlashCommand } from "./customisations.ts";
import { savedCellCall } from "./saved-cells.ts";

/** Undefined for `/review 123`, if that command takes nothing: it can only mean the person's own of that name. */
export function builtinIn<Builtin extends Pick<SlashCommand, "name" | "argumentHint">>(
  text: string,
  builtins: readonly Builtin[],
): { command: Builtin; typed: string } | undefined {
  const call = parseSlashCommand(text);
  const command = builtins.find(({ name }) => name === call?.name.toLowerCase());
  return call && command && (call.typed === "" || command.argumentHint !== "")
    ? { command, typed: call.typed }
    : undefined;
}

/** The source of a cell that runs the saved cell which the text calls, if it calls one. That needs no model. */
export async function savedCellIn(text: string, client: AppClient, cwd: string): Promise<string | undefined> {
  const call = parseSlashCommand(text);
  if (!call) return undefined;
  const { data } = await client.request("slashCommand/list", { cwd });
  const command = data.find((each) => answersTo(each, call.name));
  if (command?.kind !== "savedCell") return undefined;
  const { cells } = await client.request("savedCell/list", { cwd });
  const cell = cells.find(({ name }) => name === command.name.split(":").at(-1));
  return cell && savedCellCall(cell, call.typed);
}
