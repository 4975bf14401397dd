// Writes a planned undo or redo, a batch of files at a time.
import { randomUUID } from "node:crypto";
import { CodeModeError } from "../base/errors.ts";
import type { EditedFile } from "../journal/change-records.ts";
import { originalsOf, sameMode, sameVersion, type Step } from "../journal/state/file-history.ts";
import { entryAt } from "../os/files.ts";
import { ancestry, contains } from "../os/paths.ts";
import type { ItemId } from "../protocol/ids.ts";
import { commit, type EditPlace, type Write } from "../tools/edits/commit.ts";
import { ABSENT, contentOf, type FileState, sameContent } from "../tools/edits/file-state.ts";
import { missingFolders, removeEmptyFolders } from "../tools/edits/save.ts";
import type { EditLog } from "./edit-log.ts";
import { makeFolder, setFolderModes, unusualFolders, whileWritable } from "./folders.ts";
import { needsWrite, type PlannedFile } from "./reversal.ts";
import { stateLike } from "./taking-back.ts";
import type { Versions } from "./versions.ts";

/** Each batch is all or nothing, and its content is in memory. */
const BATCH = { files: 500, bytes: 32 * 1024 * 1024 };

export interface WritingBack {
  undoId: ItemId;
  as: "undone" | "redone";
  /** The folders that may go once they are empty. */
  made: ReadonlySet<string>;
  place: EditPlace;
  log: EditLog;
  versions: Versions;
}

const isFolderChange = ({ now, wanted }: PlannedFile): boolean => now.type === "folder" || wanted.type === "folder";

/** An edit has the id of its call. */
const isByEditTool = ({ id, origins }: Step): boolean => origins.some(({ itemId }) => itemId === id);

/** The folders that go with a path, if they are empty then. */
function foldersEmptiedBy({ path, wanted }: PlannedFile, made: ReadonlySet<string>): string[] {
  return wanted.type === "absent" ? ancestry(path).filter((folder) => made.has(folder)) : [];
}

/** Undefined if the path is as wanted, or only its folder's mode or existence is to change. */
async function writeFor(file: PlannedFile, { made, versions }: WritingBack): Promise<Write | undefined> {
  const { path, now, wanted } = file;
  if (!needsWrite(file) || !("hash" in now || "hash" in wanted)) return undefined;
  // The plan holds no content, so that it can cover any number of files. Each is read again when its batch comes.
  const current = now.type === "absent" ? ABSENT : await versions.current(path);
  if (!sameVersion(current, now)) throw new CodeModeError("conflict", `${path} changed meanwhile. Try again.`);
  const before = await versions.load(current);
  let after: FileState = await versions.load(wanted);
  if ((before.type === "buffer") !== (after.type === "buffer")) {
    const text = await versions.textOf(path, wanted);
    if (text === undefined) throw new CodeModeError("conflict", `${path} has unsaved changes. Save it, and try again.`);
    after = await stateLike(path, before, text, versions);
  }
  if (sameContent(before, after) && sameMode(now, wanted)) return undefined;
  const isNew = before.type === "absent";
  const clears = isNew && made.has(path) ? [...made].filter((folder) => contains(path, folder)) : [];
  // A command's step lists each name of a file by itself, and the command may have linked this one to another file.
  const keepsLinks = file.steps.flatMap(originalsOf).every(isByEditTool);
  const removed = unusualFolders(foldersEmptiedBy(file, made));
  return { path, name: path, before, after, folders: isNew ? missingFolders(path) : [], removed, clears, keepsLinks };
}

async function writeBatch(files: readonly PlannedFile[], writes: readonly Write[], job: WritingBack): Promise<void> {
  const { undoId, as, made, place, log } = job;
  const folderChanges = files.filter((file) => isFolderChange(file) && needsWrite(file) && !("hash" in file.now));
  const folders = folderChanges.map((file): EditedFile => ({
    path: file.path,
    before: file.now,
    after: file.wanted,
    folders: missingFolders(file.path),
    removed: unusualFolders(foldersEmptiedBy(file, made)),
  }));
  const steps = files.flatMap((file) => file.steps);
  const removed = steps.flatMap((step) => (as === "undone" ? step : step.undoneBy?.write)?.removed ?? []);
  const returning = removed.filter(({ path }) => !entryAt(path)?.isDirectory());
  const settles = { steps: steps.map(({ id, path }) => ({ id, path })), as, undoId };
  const journal = log.journalFor({ id: randomUUID() as ItemId, turnId: null, cellId: null, settles }, folders);
  const restored = files.flatMap(({ path, wanted }) => (wanted.type === "folder" ? { path, mode: wanted.mode } : []));
  const emptied = files.flatMap((file) => foldersEmptiedBy(file, made));

  const touched = [...files.filter(needsWrite).map(({ path }) => path), ...emptied];
  await whileWritable(touched, async () => {
    await commit(writes, journal, place);
    for (const { path } of restored) makeFolder(path);
    for (const { path } of returning) if (!entryAt(path)) makeFolder(path);
    removeEmptyFolders(emptied);
  });
  setFolderModes([...restored, ...returning]);
}

/** The caller holds the files' `pathLocks`. If it rejects, the batches before the one that failed stay written. */
export async function writeBack(files: readonly PlannedFile[], job: WritingBack): Promise<void> {
  let batch = { files: [] as PlannedFile[], writes: [] as Write[], bytes: 0 };
  for (const [at, file] of files.entries()) {
    const write = await writeFor(file, job);
    batch.files.push(file);
    if (write) batch.writes.push(write);
    if (write) batch.bytes += contentOf(write.before).length + contentOf(write.after).length;
    // Later writes may need the folders' new modes, so those end a batch.
    const opensFolders = file.now.type === "folder" && files[at + 1]?.now.type !== "folder";
    const isFull = batch.files.length >= BATCH.files || batch.bytes >= BATCH.bytes;
    if (!isFull && !opensFolders && at + 1 < files.length) continue;
    await writeBatch(batch.files, batch.writes, job);
    batch = { files: [], writes: [], bytes: 0 };
  }
  // The change was on disk, where commands see it, so that is where it has to be taken out.
  const toSave = files.filter(({ now, wanted }) => now.type === "buffer" && wanted.type === "file" && !wanted.state);
  if (toSave.length > 0) await job.place.buffers?.save(toSave.map(({ path }) => path));
}
