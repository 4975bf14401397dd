// Commands that run at once share a step. Where they are different agents', undoing one must not undo the others.
import { escapeRegExp } from "../base/text.ts";
import type { CommandStep } from "../journal/change-records.ts";
import type { Step } from "../journal/state/file-history.ts";
import { displayPath } from "../os/paths.ts";
import type { NotCovered, Origin } from "../protocol/app/changes.ts";
import type { ItemId, ThreadId } from "../protocol/ids.ts";
import type { Rows } from "./rows.ts";

const SHARED = "Other commands ran at the same time, so it may not be this agent's change. Undo that file by itself.";

/** The text of each command that is still running. */
export type Commands = ReadonlyMap<ItemId, string>;

/** The agent that made the call, or undefined for the thread itself. */
export const agentOf = ({ agents }: Origin): ThreadId | undefined => agents?.at(-1)?.id;

/** The agents that may have made the step, and those above them. */
export const agentsOf = ({ origins }: Step): ThreadId[] =>
  origins.flatMap(({ agents = [] }) => agents.map(({ id }) => id));

/** Whether nobody but these agents, and their own agents, can have made the step. */
export function isOnlyBy(ids: readonly ThreadId[], { origins }: Step): boolean {
  return origins.every(({ agents }) => agents?.some(({ id }) => ids.includes(id)));
}

/** Whether the text of a command names the file. */
function mentions(command: string, file: string, cwd: string): boolean {
  const name = displayPath(cwd, file);
  if (!command.includes(name)) return false;
  const folder = `(\\./|${escapeRegExp(cwd)}/)?`;
  return new RegExp(`(?<![\\w./-])${folder}${escapeRegExp(name)}(?![\\w./-])`).test(command);
}

/** Marks each file that the commands of just one agent name as those commands' change. A move counts whole. */
export function divideAmongAgents({ origins, files }: CommandStep, commands: Commands, cwd: string): void {
  if (new Set(origins.map(agentOf)).size < 2) return;
  for (const file of files) {
    const names = file.partner ? [file.path, file.partner] : [file.path];
    const naming = origins.filter(({ itemId }) =>
      names.some((name) => mentions(commands.get(itemId) ?? "", name, cwd)),
    );
    if (new Set(naming.map(agentOf)).size === 1) file.by = naming.map(({ itemId }) => itemId);
  }
}

/** Takes the files that may be another's work out of an agent's rows, and gives them. */
export function leaveShared(rows: Rows, agentId: ThreadId): NotCovered[] {
  const shared = new Set(rows.keys().filter((path) => rows.get(path)?.some((step) => !isOnlyBy([agentId], step))));
  // Undoing half of a move could remove the only copy, so both halves are left. The loop sees what it adds.
  for (const path of shared) {
    for (const { partner } of rows.get(path) ?? []) if (partner && rows.has(partner)) shared.add(partner);
    rows.delete(path);
  }
  return Array.from(shared, (path) => ({ path, why: SHARED }));
}
