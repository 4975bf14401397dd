// Reads a thread's edits for the person to review. It changes nothing, so it also works in a thread that is followed.

import type { Version } from "../journal/change-records.ts";
import type { ThreadContents } from "../journal/contents.ts";
import { inScope, type Step } from "../journal/state/ledger.ts";
import type { FileSide, ReviewFile, ReviewScope } from "../protocol/app/changes.ts";
import type { Buffers } from "../tools/edits/buffers.ts";
import { textOf } from "../tools/edits/encoding.ts";
import { rowOf, rowsOf, selectRows } from "./rows.ts";
import { Versions } from "./versions.ts";

/** Handing the editor more than this for a diff would stall it. */
const MAX_SHOWN_BYTES = 16 * 1024 * 1024;

export async function listChanges(
  { ledger, editOrder, blobs }: ThreadContents,
  scope: ReviewScope,
  buffers: Buffers | undefined,
): Promise<{ files: ReviewFile[]; commandsRan: boolean }> {
  const versions = new Versions(blobs, buffers);
  const files: ReviewFile[] = [];
  for (const [path, steps] of rowsOf(ledger.steps(), scope)) {
    const row = rowOf(steps);
    const current = await versions.current(path);
    const outOfDate = row.status !== "undone" && !(await versions.accountFor(steps, current));
    files.push({ ...row, outOfDate, unsaved: current?.type === "buffer" });
  }
  const commandsRan = editOrder.commands.some((command) => inScope(scope, command));
  return { files: files.sort((a, b) => (a.path < b.path ? -1 : 1)), commandsRan };
}

/** The two sides of one file's diff. */
export async function readChange(
  { ledger, blobs }: ThreadContents,
  scope: ReviewScope,
  path: string,
  buffers: Buffers | undefined,
): Promise<{ before: FileSide; after: FileSide }> {
  async function sideOf(version: Version): Promise<FileSide> {
    if (version.type === "absent") return version;
    const state = await new Versions(blobs, buffers).load(version);
    if (state.type === "file" && state.bytes.length > MAX_SHOWN_BYTES) return { type: "large" };
    const text = await textOf(path, state, buffers);
    return text === undefined ? { type: "binary" } : { type: "text", text };
  }
  const steps = selectRows(rowsOf(ledger.stepsOf(path), scope), [path]).get(path) as Step[];
  const [first, last] = [steps[0], steps.at(-1)] as [Step, Step];
  return { before: await sideOf(first.before), after: await sideOf(last.after) };
}
