// What is printed when a turn ends.

import { count, formatNumber } from "../../base/text.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import { isPending, movedFrom, withMovesJoined } from "../../protocol/app/review-rows.ts";
import type { Turn } from "../../protocol/app/thread.ts";
import { describeCost, type Usage } from "../../protocol/app/usage.ts";
import type { ThreadId, TurnId } from "../../protocol/ids.ts";
import { describeCounts, describeFile } from "./command-changes.ts";
import { printMessage, shownPath } from "./console.ts";
import { snapshotOf } from "./running-work.ts";

const MAX_LISTED_FILES = 200;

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
