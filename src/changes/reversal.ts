import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { EditedFile } from "../journal/change-records.ts";
import { contains } from "../sandbox/boundaries.ts";
import type { Buffers } from "../tools/edits/buffers.ts";
import type { Write } from "../tools/edits/commit.ts";
import { decodeFile, textOf } from "../tools/edits/encoding.ts";
import { ABSENT, type FileState, sameContent } from "../tools/edits/file-state.ts";
import { missingFolders } from "../tools/edits/save.ts";
import type { Versions } from "./versions.ts";

/** The changes to take back, oldest first, for each path. */
export type Histories = ReadonlyMap<string, readonly EditedFile[]>;

export interface Reversal {
  writes: Write[];
  conflicts: Set<string>;
  /** Buffers that stand in for a file which was on disk, and so are to be saved. */
  toSave: string[];
}

interface ReversalRequest {
  histories: Histories;
  /** The edits that this undoes or redoes. */
  steps: readonly EditedFile[];
  /** Paths that a later edit has changed. Such a file is a conflict even if it happens to look undone already. */
  overtaken: ReadonlySet<string>;
  /** The folders that may go once they are empty. */
  made: ReadonlySet<string>;
  force: boolean;
}

/** Converts `wanted` to the form that the file has now: editor text if it is unsaved, and bytes if it is on disk. */
async function adapt(
  last: EditedFile,
  wanted: FileState,
  now: FileState,
  buffers?: Buffers,
): Promise<FileState | undefined> {
  if (now.type === "buffer") {
    const text =
      wanted.type === "absent" || wanted.type === "link" ? undefined : await textOf(last.path, wanted, buffers);
    return text === undefined ? undefined : { type: "buffer", text };
  }
  if (wanted.type === "buffer") {
    const file = now.type === "file" ? await decodeFile(last.path, now.bytes, buffers) : undefined;
    return { type: "file", bytes: (await file?.encode(wanted.text)) ?? Buffer.from(wanted.text), mode: undefined };
  }
  // A mode that the person has set since is theirs to keep.
  const { after } = last;
  const modeChanged = now.type === "file" && after.type === "file" && (after.mode ?? now.mode) !== now.mode;
  return modeChanged && wanted.type === "file" ? { ...wanted, mode: now.mode } : wanted;
}

/** Whether a folder that an edit made holds only what is being taken back. */
function willVanish(folder: string, histories: Histories, made: ReadonlySet<string>): boolean {
  try {
    return readdirSync(folder, { withFileTypes: true }).every((entry) => {
      const path = join(folder, entry.name);
      return entry.isDirectory() ? made.has(path) && willVanish(path, histories, made) : histories.has(path);
    });
  } catch {
    return false;
  }
}

/** Works out the writes that take changes back. */
export async function planReversal(
  { histories, steps, overtaken, made, force }: ReversalRequest,
  versions: Versions,
  buffers: Buffers | undefined,
): Promise<Reversal> {
  const conflicts = new Set<string>();
  const writes: Write[] = [];
  const toSave: string[] = [];
  for (const [path, history] of histories) {
    const [first, last] = [history[0], history.at(-1)] as [EditedFile, EditedFile];
    const vanishes = made.has(path) && willVanish(path, histories, made);
    const wanted = await versions.load(first.before);
    // An unsaved file cannot be removed. Once saved it can, and what the person typed is kept for a redo.
    if (force && wanted.type === "absent" && buffers?.unsavedText(path) !== undefined) await buffers.save([path]);
    const before = vanishes ? ABSENT : await versions.current(path);
    const after = before && (await adapt(last, wanted, before, buffers));
    const already =
      !overtaken.has(path) &&
      before &&
      after &&
      sameContent(before, after) &&
      (before.type !== "buffer" || wanted.type === "buffer");
    if (!before || !after || !(force || already || (await versions.accountFor(history, before)))) {
      conflicts.add(path);
      continue;
    }
    const modeDiffers = before.type === "file" && after.type === "file" && (after.mode ?? before.mode) !== before.mode;
    const clears = vanishes ? [...made].filter((folder) => contains(path, folder)) : [];
    if (!sameContent(before, after) || modeDiffers) {
      const folders = before.type === "absent" ? missingFolders(path) : [];
      writes.push({ path, name: path, before, after, folders, clears });
    }
    if (before.type === "buffer" && wanted.type === "file") toSave.push(path);
  }
  // Undoing half of a move could remove the only copy, so a conflict covers both halves. The loop sees what it adds.
  const stepsAt = Map.groupBy(steps, ({ path }) => path);
  for (const path of conflicts) {
    for (const { partner } of stepsAt.get(path) ?? []) if (partner && stepsAt.has(partner)) conflicts.add(partner);
  }
  // Removals come first, since a file may come back where a folder is now, or the other way round.
  const removalsFirst = (a: Write, b: Write): number =>
    Number(b.after.type === "absent") - Number(a.after.type === "absent");
  return {
    writes: writes.filter(({ path }) => !conflicts.has(path)).sort(removalsFirst),
    conflicts,
    toSave: toSave.filter((path) => !conflicts.has(path)),
  };
}
