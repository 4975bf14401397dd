// A file is written under another name and renamed into place, so that a reader or a crash sees the old bytes or the
// new, never a part. Where the system keeps refusing the rename, the file is written in place: Windows does that for a
// file that another program holds open, and Linux for one that is mounted by itself, as in a container.
// A draft that fails is removed, since it may hold the last free space of a full disk.

import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { attempt } from "../base/errors.ts";
import { retryWhileHeld, retryWhileHeldSync } from "./held-files.ts";

const PRIVATE = 0o600;
const { O_WRONLY, O_NOFOLLOW, O_NONBLOCK, COPYFILE_EXCL } = fs.constants;

const draftOf = (file: string): string => `${file}.${randomUUID()}.tmp`;

/** The part that needs new space goes first, so that a full disk leaves the old bytes as they were. */
export function overwrite(file: string, bytes: Buffer, mode?: number): void {
  // A link or a pipe that has just taken the file's place is neither followed nor waited for.
  const descriptor = fs.openSync(file, O_WRONLY | O_NOFOLLOW | O_NONBLOCK);
  const writeRange = (start: number, end: number): void => {
    for (let at = start; at < end;) at += fs.writeSync(descriptor, bytes, at, end - at, at);
  };
  try {
    const old = fs.fstatSync(descriptor);
    if (mode !== undefined && mode !== old.mode) fs.fchmodSync(descriptor, mode);
    let size = old.size;
    try {
      writeRange(old.size, bytes.length);
      writeRange(0, Math.min(old.size, bytes.length));
      size = bytes.length;
    } finally {
      fs.ftruncateSync(descriptor, size);
    }
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Has the effect of renaming `draft` to `file`, but leaves the draft. */
function copyInPlace(draft: string, file: string): void {
  const [source, old] = [fs.lstatSync(draft), fs.lstatSync(file, { throwIfNoEntry: false })];
  // Only a rename can make or replace a link, or leave a file's other names as they are.
  if (!source.isFile() || (old && (!old.isFile() || old.nlink > 1))) fs.renameSync(draft, file);
  else if (old) overwrite(file, fs.readFileSync(draft), source.mode);
  else fs.copyFileSync(draft, file, COPYFILE_EXCL);
}

/** The two ways into place. Each is synchronous, so that nothing runs between `confirm` and the change. */
function waysIntoPlace(file: string, draft: string, confirm?: () => void): [() => void, () => void] {
  const way = (move: (from: string, to: string) => void) => (): void => {
    confirm?.();
    move(draft, file);
  };
  return [way(fs.renameSync), way(copyInPlace)];
}

/** A draft that cannot be removed must not turn a write that has happened into a failure, nor hide another error. */
function discard(draft: string): void {
  attempt(() => fs.lstatSync(draft, { throwIfNoEntry: false }) && retryWhileHeldSync(() => fs.unlinkSync(draft)));
}

/**
 * `fill` creates the file or link at `draft`, which must be on the same disk as `file`. `confirm` is called just before
 * each try to change `file`, and throws to prevent it.
 */
export async function replaceFromDraft(
  file: string,
  draft: string,
  fill: () => Promise<void>,
  confirm?: () => void,
): Promise<void> {
  try {
    await fill();
    await retryWhileHeld(...waysIntoPlace(file, draft, confirm));
  } finally {
    discard(draft);
  }
}

export function replaceFromDraftSync(file: string, draft: string, fill: () => void): void {
  try {
    fill();
    retryWhileHeldSync(...waysIntoPlace(file, draft));
  } finally {
    discard(draft);
  }
}

/** Only the user can read the file. */
export function writeAtomically(file: string, content: string | Buffer, draft = draftOf(file)): Promise<void> {
  return replaceFromDraft(file, draft, () => fs.promises.writeFile(draft, content, { mode: PRIVATE }));
}

export function writeAtomicallySync(file: string, content: string | Buffer, mode = PRIVATE): void {
  const draft = draftOf(file);
  replaceFromDraftSync(file, draft, () => fs.writeFileSync(draft, content, { mode }));
}
