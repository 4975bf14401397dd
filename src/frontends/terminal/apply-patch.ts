import { randomUUID } from "node:crypto";
import { realpath } from "node:fs/promises";
import { patchRequest } from "../../tools/edits/apply-patch.ts";
import type { EditJournal } from "../../tools/edits/commit.ts";
import { planEdits } from "../../tools/edits/plan.ts";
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
