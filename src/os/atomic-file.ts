// A file is written under another name and renamed into place, so that a reader or a crash sees the old bytes or the
// new, never a part. A draft that fails is removed, since it may hold the last free space of a full disk.

import { randomUUID } from "node:crypto";
import { renameSync, rmSync, writeFileSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";

const PRIVATE = 0o600;

const draftOf = (file: string): string => `${file}.${randomUUID()}.tmp`;

/** `fill` creates the file or link at `draft`, which must be on the same disk as `file`. */
export async function replaceFromDraft(file: string, draft: string, fill: () => Promise<void>): Promise<void> {
  try {
    await fill();
    // Synchronous, so that nothing runs between the last check of `fill` and the change.
    renameSync(draft, file);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  }
}

/** Only the user can read the file. */
export function writeAtomically(file: string, content: string | Buffer, draft = draftOf(file)): Promise<void> {
  return replaceFromDraft(file, draft, () => writeFile(draft, content, { mode: PRIVATE }));
}

export function writeAtomicallySync(file: string, content: string | Buffer, mode = PRIVATE): void {
  const draft = draftOf(file);
  try {
    writeFileSync(draft, content, { mode });
    renameSync(draft, file);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}
