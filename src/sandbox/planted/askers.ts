// A program that belongs to no thread, such as an MCP server, has its questions put by a thread of its workspace.
import { EventEmitter, once } from "node:events";
import type { KeepQuestion } from "../launch/launcher.ts";

export type Asker = (question: KeepQuestion, withdrawn?: AbortSignal) => Promise<boolean>;

/** Each with its workspace, the newest last. */
const askers = new Map<Asker, string>();
const arrivals = new EventEmitter().setMaxListeners(0);

/** Gives the function that takes it away again. */
export function addAsker(workspace: string, asker: Asker): () => void {
  askers.set(asker, workspace);
  arrivals.emit("added");
  return () => void askers.delete(asker);
}

/** The newest thread's, as soon as there is one. Undefined if the signal aborts first. */
export async function askerOf(workspace: string, signal: AbortSignal): Promise<Asker | undefined> {
  while (!signal.aborted) {
    const found = [...askers].findLast(([, folder]) => folder === workspace);
    if (found) return found[0];
    await once(arrivals, "added", { signal }).catch(() => {});
  }
  return undefined;
}
