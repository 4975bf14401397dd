// What becomes of a thread's work when the command ends, and the summary of a turn.

import { clip, count, formatNumber } from "../../base/text.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import type { CellItem } from "../../protocol/app/items.ts";
import { isPending, movedFrom, withMovesJoined } from "../../protocol/app/review-rows.ts";
import type { BackgroundProcess, Snapshot, Turn } from "../../protocol/app/thread.ts";
import { describeCost, type Usage } from "../../protocol/app/usage.ts";
import { textOf } from "../../protocol/content.ts";
import type { ThreadId, TurnId } from "../../protocol/ids.ts";
import { describeCounts, describeFile } from "./command-changes.ts";
import { printLines, printMessage, shownPath } from "./console.ts";

const MAX_LISTED_FILES = 200;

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
  const ceiling = AbortSignal.timeout(Math.ceil(minutes * 60_000));
  ceiling.addEventListener("abort", () => wake.resolve());
  for (const { cellId } of cells)
    printMessage(`Cell ${cellId} is still running. Waiting for it, for up to ${count(minutes, "minute")}.`);
  for (; !ceiling.aborted && cells.some(({ id }) => !ended.has(id)); wake = Promise.withResolvers()) await wake.promise;
  stopListening();

  for (const { cellId, status, output } of cells.flatMap(({ id }) => ended.get(id) ?? [])) {
    const fate = status === "terminated" || status === "lost" ? `was ${status}` : status;
    const printed = textOf(output).trimEnd();
    printMessage(`Cell ${cellId} ${fate} after the answer, so the model has not seen how it ended.`);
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

export function printFailure({ status, error }: Turn): void {
  if (error) printMessage(error.message);
  if (status === "interrupted") printMessage("The turn was stopped.");
}

function describeUsage(usage: Usage): string {
  const { requests, inputTokens, cachedInputTokens, outputTokens, estimated } = usage;
  const cost = describeCost(usage);
  const tokens = `${formatNumber(inputTokens)} in (${formatNumber(cachedInputTokens)} cached), ${formatNumber(outputTokens)} out`;
  return `Tokens${estimated ? ", estimated" : ""}: ${tokens}${cost ? `, for ${cost}` : ""}, in ${count(requests, "request")}.`;
}

/** Prints the files that a turn changed, and its cost. With `quiet`, the files are only counted. */
export async function printSummary(
  client: AppClient,
  threadId: ThreadId,
  turnId: TurnId,
  quiet = false,
): Promise<void> {
  const list = await client.request("changes/list", { threadId, scope: { type: "turn", turnId }, checked: [] });
  const files = withMovesJoined(list.files.filter((file) => isPending(file) && !file.isFolder));
  const sum = (key: "added" | "removed"): number => files.reduce((total, file) => total + file[key], 0);
  const rows = files.slice(0, MAX_LISTED_FILES).map((file) => {
    const source = movedFrom(file);
    return describeFile(file) + (source ? `, moved from ${shownPath(source)}` : "");
  });
  if (files.length > rows.length) rows.push(`and ${formatNumber(files.length - rows.length)} more`);
  const heading = `Changed ${count(files.length, "file")}, ${describeCounts({ added: sum("added"), removed: sum("removed") })}`;
  if (files.length > 0) printMessage(quiet ? `${heading}.` : [`${heading}:`, ...rows].join("\n  "));

  const usage = (await snapshotOf(client, threadId)).turns.find(({ id }) => id === turnId)?.usage;
  if (usage) printMessage(describeUsage(usage));
}
