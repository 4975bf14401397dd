// Waiting for a thread's running work, or stopping it, on Ctrl+C and when the command ends.

import { clip, count } from "../../base/text.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import type { CellItem } from "../../protocol/app/items.ts";
import type { BackgroundProcess, Snapshot } from "../../protocol/app/thread.ts";
import { textOf } from "../../protocol/content.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import { printLines, printMessage } from "./console.ts";

export async function snapshotOf(client: AppClient, threadId: ThreadId): Promise<Snapshot> {
  return (await client.request("thread/read", { threadId })).snapshot;
}

const runningCellsIn = ({ entries }: Snapshot): CellItem[] =>
  entries.flatMap(({ item, done }) => (item.type === "cell" && !done ? item : []));

/** Waits for the cells that the model left running, for at most `minutes`. Returns whether they all completed. */
export async function awaitCells(client: AppClient, threadId: ThreadId, minutes: number): Promise<boolean> {
  const ended = new Map<string, CellItem>();
  let wake = Promise.withResolvers<void>();
  // Listening starts first, so that no end is missed while the snapshot is on its way.
  const stopListening = client.listenToEach(({ method, params }) => {
    if (method !== "item/completed" || params.item.type !== "cell") return;
    ended.set(params.item.id, params.item);
    wake.resolve();
  });
  const cells = runningCellsIn(await snapshotOf(client, threadId));
  const deadline = AbortSignal.timeout(Math.ceil(minutes * 60_000));
  deadline.addEventListener("abort", () => wake.resolve());
  for (const { cellId } of cells)
    printMessage(`Cell ${cellId} is still running. Waiting for it, for up to ${count(minutes, "minute")}.`);
  for (; !deadline.aborted && cells.some(({ id }) => !ended.has(id)); wake = Promise.withResolvers())
    await wake.promise;
  stopListening();

  for (const { cellId, status, output } of cells.flatMap(({ id }) => ended.get(id) ?? [])) {
    const outcome = status === "terminated" || status === "lost" ? `was ${status}` : status;
    const printed = textOf(output).trimEnd();
    printMessage(`Cell ${cellId} ${outcome} after the answer, so the model has not seen how it ended.`);
    if (printed) printLines(printed, "dim");
  }
  return cells.every(({ id }) => ended.get(id)?.status === "completed");
}

/** Stops the turn and every cell, as the person asked. Returns whether there was any. */
export async function stopWork(client: AppClient, threadId: ThreadId): Promise<boolean> {
  const snapshot = await snapshotOf(client, threadId);
  const [hadTurn, cells] = [await interrupt(client, threadId, snapshot), runningCellsIn(snapshot)];
  for (const { cellId } of cells) await client.request("cell/terminate", { threadId, cellId });
  const left = new Set((await snapshotOf(client, threadId)).processes.map(({ sessionId }) => sessionId));
  mentionStopped(
    cells,
    snapshot.processes.filter(({ sessionId }) => !left.has(sessionId)),
  );
  return hadTurn || cells.length > 0;
}

/** Nothing outlives `code-mode`, though the model may have said that a server is running. This names what ends with it. */
export async function stopAtExit(client: AppClient, threadId: ThreadId): Promise<void> {
  const snapshot = await snapshotOf(client, threadId);
  await interrupt(client, threadId, snapshot);
  mentionStopped(runningCellsIn(snapshot), snapshot.processes);
}

async function interrupt(client: AppClient, threadId: ThreadId, { turns }: Snapshot): Promise<boolean> {
  const turn = turns.find(({ status }) => status === "inProgress");
  if (turn) await client.request("turn/interrupt", { threadId, turnId: turn.id });
  return turn !== undefined;
}

function mentionStopped(cells: readonly CellItem[], processes: readonly BackgroundProcess[]): void {
  for (const { cellId } of cells) printMessage(`Stopped cell ${cellId}, which had not finished.`);
  for (const { command } of processes)
    printMessage(`Stopped ${JSON.stringify(clip(command, 200))}, which was still running in the background.`);
}
