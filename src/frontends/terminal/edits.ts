import { randomUUID } from "node:crypto";
import { realpath } from "node:fs/promises";
import type { InterruptedEdit } from "../../protocol/app/changes.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import { patchRequest } from "../../tools/edits/apply-patch.ts";
import type { EditJournal } from "../../tools/edits/commit.ts";
import { planEdits } from "../../tools/edits/plan.ts";
import { printMessage } from "./console.ts";
import { readInput } from "./input.ts";

/** `code-mode apply-patch`. The person runs it themselves, so it has no thread, asks nothing and keeps no undo. */
export async function applyPatchFromStdin(): Promise<boolean> {
  const context = { cwd: await realpath("."), buffers: undefined };
  const planned = await planEdits(patchRequest(await readInput("-")), context);
  const drafts = { name: `.code-mode-${randomUUID()}.tmp`, folder: undefined };
  const journal: EditJournal = { begin: () => Promise.resolve(drafts), end() {} };
  // With no journal to recover from, a signal may stop it only before the first write.
  const stop = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(name, () => stop.abort());
  process.stdout.write((await planned.run({ journal, changed() {} }, stop.signal)).summary);
  return true;
}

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
    const { done, conflicts } = await client.request("changes/undo", selection);
    process.stdout.write(`${describe(edit)} Files undone: ${done.length}.\n`);
    for (const path of conflicts) printMessage(`${path} has changed since, and was left as it is.`);
    settled &&= conflicts.length === 0;
  }
  return settled;
}
