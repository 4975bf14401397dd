import { lstatSync } from "node:fs";
import { dirname } from "node:path";
import { CodeModeError, failureOf } from "../../base/errors.ts";
import { KeyedMutex } from "../../base/mutex.ts";
import { cannot } from "../../os/file-errors.ts";
import { confirmUnmoved } from "../../os/paths.ts";
import { stampOf } from "../../os/stamp.ts";
import type { Buffers } from "./buffers.ts";
import { type FileState, readState, sameContent } from "./file-state.ts";
import { type Drafts, removeEmptyFolders, save } from "./save.ts";

/** One path's step from one state to another. Either both are buffers, or neither is. */
export interface Write {
  path: string;
  /** The path as errors give it. */
  name: string;
  before: FileState;
  after: FileState;
  /** The folders that it makes. */
  folders: string[];
  /** The folders to remove just before it, if they are empty. */
  clears?: string[];
  /** The other half of a move. */
  partner?: string | undefined;
  lines?: { added: number; removed: number } | undefined;
}

/** Where an edit is recorded, so that it can be undone even if it never ends. */
export interface EditJournal {
  /** Saves both states of each file, and the intent to write them. If it rejects, nothing may be written. */
  begin(writes: readonly Write[]): Promise<Drafts>;
  /** `written` is all of them, or none, unless taking a failed edit back has failed too. */
  end(written: readonly Write[]): void;
}

/** Held for the paths of each edit or undo. It is shared by every thread, as the files are. */
export const pathLocks = new KeyedMutex<string>();

const overtaken = (name: string): CodeModeError =>
  new CodeModeError("conflict", `${name} changed while it was being edited. Read it and try again.`);

async function step(
  { path, name, before, after, clears = [] }: Write,
  drafts: Drafts,
  buffers?: Buffers,
): Promise<void> {
  if (after.type === "buffer") {
    if (before.type === "buffer" && (await buffers?.edit(path, before.text, after.text))) return;
    throw overtaken(name);
  }
  const stampNow = (): string => stampOf(lstatSync(path, { throwIfNoEntry: false }));
  try {
    removeEmptyFolders(clears);
    const stamp = stampNow();
    if (!sameContent(await readState(path, name, buffers), before)) throw overtaken(name);
    await save(path, after, drafts, () => {
      confirmUnmoved(dirname(path));
      if (stampNow() !== stamp || buffers?.unsavedText(path) !== undefined) throw overtaken(name);
    });
  } catch (error) {
    cannot("write", name)(error);
  }
}

/** Gives the writes that could not be taken back. */
async function rollBack(written: readonly Write[], drafts: Drafts, buffers?: Buffers): Promise<Write[]> {
  const left: Write[] = [];
  for (const write of written.toReversed()) {
    await step({ ...write, before: write.after, after: write.before }, drafts, buffers).catch(() => left.push(write));
  }
  return left;
}

/** Makes every write, in order, or none. The caller holds their `pathLocks`. */
export async function commit(writes: readonly Write[], journal: EditJournal, buffers?: Buffers): Promise<void> {
  const drafts = await journal.begin(writes);
  let written: Write[] = [];
  try {
    for (const write of writes) {
      await step(write, drafts, buffers);
      written.push(write);
    }
  } catch (error) {
    written = await rollBack(written, drafts, buffers);
    removeEmptyFolders(writes.flatMap(({ folders }) => folders));
    const { code, message } = failureOf(error, "tool_failed");
    const left = written.slice(0, 20).map(({ name }) => name);
    const outcome =
      written.length === 0
        ? "No file was changed."
        : `${written.length} files could not be put back, and stay changed: ${left.join(", ")}.`;
    throw new CodeModeError(code, `${message} ${outcome}`, { cause: error });
  } finally {
    journal.end(written);
    buffers?.written(writes.map(({ path }) => path));
  }
}
