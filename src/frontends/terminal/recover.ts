// Edits that a crash left half written.

import type { InterruptedEdit } from "../../protocol/app/changes.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import { printMessage } from "./console.ts";
import { confirmAcrossHead, mentionNotCovered } from "./review.ts";

const describe = ({ written, total }: InterruptedEdit): string =>
  `An earlier edit in this folder was cut short after ${written} of its ${total} files.`;

export async function mentionInterruptedEdits(client: AppClient): Promise<void> {
  const { data } = await client.request("changes/interrupted", { cwd: process.cwd() });
  for (const edit of data) printMessage(`${describe(edit)} Run "code-mode recover undo" or "code-mode recover keep".`);
}

/** `code-mode recover`. Returns whether every such edit is settled. */
export async function recoverEdits(client: AppClient, keep: boolean): Promise<boolean> {
  const { data } = await client.request("changes/interrupted", { cwd: process.cwd() });
  if (data.length === 0) process.stdout.write("No edit in this folder was cut short.\n");
  let settled = true;
  for (const edit of data) {
    const selection = { threadId: edit.threadId, scope: { type: "item", itemId: edit.itemId } } as const;
    if (keep) {
      await client.request("changes/keep", selection);
      process.stdout.write(`${describe(edit)} Those were kept.\n`);
      continue;
    }
    let result = await client.request("changes/undo", selection);
    if (result.headMoved) {
      if (!(await confirmAcrossHead("undo", "run this on a terminal"))) {
        settled = false;
        continue;
      }
      result = await client.request("changes/undo", { ...selection, acrossHead: true });
    }
    const { done, conflicts, notCovered } = result;
    process.stdout.write(`${describe(edit)} Files undone: ${done.length}.\n`);
    for (const path of conflicts) printMessage(`${path} has changed since, and was left as it is.`);
    mentionNotCovered(notCovered);
    settled &&= conflicts.length + notCovered.length === 0;
  }
  return settled;
}
