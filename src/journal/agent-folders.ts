// A child agent's journal lies in its root thread's folder, at whatever depth the agent is. So it is in no list, needs
// no lock of its own, and is deleted with the thread.
import { constants, existsSync } from "node:fs";
import { cp, rm } from "node:fs/promises";
import path from "node:path";
import type { ThreadId } from "../protocol/ids.ts";
import { namesIn } from "./directory.ts";
import { journalIn, readLines } from "./reading.ts";

const ROW = /"agent":\s*\{\s*"id":\s*"([0-9a-f-]{36})"/;

const agentsIn = (rootFolder: string): string => path.join(rootFolder, "agents");

export const agentFolder = (rootFolder: string, id: ThreadId): string => path.join(agentsIn(rootFolder), id);

export const hasAgent = (rootFolder: string, id: ThreadId): boolean =>
  existsSync(journalIn(agentFolder(rootFolder, id)));

/** The agents of `rootFolder` that the journal in `folder` has a row for, and theirs in turn. */
async function agentsShownBy(folder: string, rootFolder: string, found = new Set<ThreadId>()): Promise<Set<ThreadId>> {
  for await (const lines of readLines(folder, { from: 0 })) {
    for (const { text } of lines) {
      const id = ROW.exec(text)?.[1] as ThreadId | undefined;
      if (!id || found.has(id) || !hasAgent(rootFolder, id)) continue;
      await agentsShownBy(agentFolder(rootFolder, id), rootFolder, found.add(id));
    }
  }
  return found;
}

/** Gives a fork, whose journal is written, the transcripts that it shows. */
export async function copyAgents(source: string, target: string): Promise<void> {
  if (!existsSync(agentsIn(source))) return;
  // A running agent may be replacing its checkpoint, which the copy can do without.
  const filter = (file: string): boolean => !path.basename(file).startsWith("checkpoint");
  for (const id of await agentsShownBy(target, source))
    await cp(agentFolder(source, id), agentFolder(target, id), {
      recursive: true,
      filter,
      mode: constants.COPYFILE_FICLONE,
    });
}

/** Removes the transcripts that a rewind has left without a row. */
export async function pruneAgents(folder: string): Promise<void> {
  const ids = namesIn(agentsIn(folder)) as ThreadId[];
  if (ids.length === 0) return;
  const shown = await agentsShownBy(folder, folder);
  for (const id of ids) if (!shown.has(id)) await rm(agentFolder(folder, id), { recursive: true, force: true });
}
