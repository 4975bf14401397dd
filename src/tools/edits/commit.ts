import { lstatSync } from "node:fs";
import { dirname } from "node:path";
import { CodeModeError, failureOf } from "../../base/errors.ts";
import { KeyedMutex } from "../../base/mutex.ts";
import { cannot } from "../../os/file-errors.ts";
import { confirmUnmoved } from "../../os/paths.ts";
import { stampOf } from "../../os/stamp.ts";
import { requireWorkspace } from "../../os/workspace-folder.ts";
import type { Buffers } from "./buffers.ts";
import { type FileState, readState, sameContent } from "./file-state.ts";
import { type DraftLocation, removeEmptyFolders, save } from "./save.ts";

/** One path's change from one state to another. Either both are editor buffers, or neither is. */
export interface Write {
  path: string;
  /** The path as errors give it. */
  name: string;
  before: FileState;
  after: FileState;
  /** The folders that the write creates. */
  folders: string[];
  /** The folders that may go with the file, if their modes have to be remembered. */
  removed?: { path: string; mode: number }[] | undefined;
  /** The folders to remove just before the write, if they are empty. */
  clears?: string[];
  /** False if the file's other names, its hard links, are to stay as they are. */
  keepsLinks?: boolean;
  /** The other half of a move. */
  partner?: string | undefined;
  lines?: { added: number; removed: number } | undefined;
}

/** Where an edit is recorded, so that it can be undone even if it never ends. */
export interface EditJournal {
  /** Saves both states of each file, and the intent to write them. If it rejects, nothing may be written. */
  begin(writes: readonly Write[]): Promise<DraftLocation>;
  /** `written` has all the writes or none, unless rolling back a failed edit has failed too. */
  end(written: readonly Write[]): void;
}

/** Where edits are made. `roots` are the workspace's folders other than `cwd`. */
export interface EditPlace {
  cwd: string;
  roots: readonly string[];
  buffers: Buffers | undefined;
}

/** Held for the paths of each edit or undo. It is shared by every thread, as the files are. */
export const pathLocks = new KeyedMutex<string>();

const changedMeanwhile = (name: string): CodeModeError =>
  new CodeModeError("conflict", `${name} changed while it was being edited. Read it and try again.`);

async function applyWrite(
  { path, name, before, after, clears = [], keepsLinks }: Write,
  draftAt: DraftLocation,
  { cwd, roots, buffers }: EditPlace,
): Promise<void> {
  if (after.type === "buffer") {
    if (before.type === "buffer" && (await buffers?.edit(path, before.text, after.text))) return;
    throw changedMeanwhile(name);
  }
  const stampNow = (): string => stampOf(lstatSync(path, { throwIfNoEntry: false }));
  try {
    removeEmptyFolders(clears);
    const stamp = stampNow();
    if (!sameContent(await readState(path, name, buffers), before)) throw changedMeanwhile(name);
    const confirm = (): void => {
      requireWorkspace(cwd, roots, [path]);
      confirmUnmoved(before.type === "absent" ? path : dirname(path));
      if (stampNow() !== stamp || buffers?.unsavedText(path) !== undefined) throw changedMeanwhile(name);
    };
    await save(path, after, draftAt, confirm, keepsLinks);
  } catch (error) {
    cannot("write", name)(error);
  }
}

/** Gives the writes that could not be rolled back. */
async function rollBack(written: readonly Write[], draftAt: DraftLocation, place: EditPlace): Promise<Write[]> {
  const left: Write[] = [];
  for (const write of written.toReversed()) {
    const inverse = { ...write, before: write.after, after: write.before };
    await applyWrite(inverse, draftAt, place).catch(() => left.push(write));
  }
  return left;
}

/** Makes every write, in order, or none. The caller holds their `pathLocks`. */
export async function commit(writes: readonly Write[], journal: EditJournal, place: EditPlace): Promise<void> {
  const draftAt = await journal.begin(writes);
  let written: Write[] = [];
  try {
    for (const write of writes) {
      await applyWrite(write, draftAt, place);
      written.push(write);
    }
  } catch (error) {
    written = await rollBack(written, draftAt, place);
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
    place.buffers?.written(writes.map(({ path }) => path));
  }
}
