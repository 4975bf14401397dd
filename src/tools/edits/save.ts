import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { codeOf } from "../../base/errors.ts";
import { overwrite, replaceFromDraft } from "../../os/atomic-file.ts";
import { entryAt } from "../../os/files.ts";
import { retryWhileHeld } from "../../os/held-files.ts";
import { ancestry } from "../../os/paths.ts";
import type { DiskState } from "./file-state.ts";

const SETGID = 0o2000;

/** Where an edit writes the temporary file (the draft) that it then renames into place. */
export interface DraftLocation {
  name: string;
  /** Outside the workspace, so that a killed process leaves no draft among the person's files. */
  folder: string | undefined;
}

/** Recovery finds the draft of an edit that was cut short by this name. */
export const draftName = (editId: string): string => `.code-mode-${editId}.tmp`;

interface AtomicWrite {
  path: string;
  state: Exclude<DiskState, { type: "absent" }>;
  /** The file being replaced, whose owner and group the new one takes. */
  old: fs.Stats | undefined;
  confirm: () => void;
}

function replaceFrom(draft: string, { path, state, old, confirm }: AtomicWrite): Promise<void> {
  const fill = async (): Promise<void> => {
    if (state.type === "link") return fs.promises.symlink(state.target, draft);
    const mode = state.mode ?? old?.mode;
    await fs.promises.writeFile(draft, state.bytes, { flag: "wx", mode: mode === undefined ? 0o666 : 0o600 });
    if (old) fs.chownSync(draft, old.uid, old.gid);
    if (mode !== undefined) fs.chmodSync(draft, mode);
  };
  return replaceFromDraft(path, draft, fill, confirm);
}

/** A rename cannot cross disks, and a file made elsewhere would miss the group or access list of its folder. */
function canDraftIn(elsewhere: string, folder: string): boolean {
  const { dev, mode } = fs.statSync(folder);
  return process.platform !== "win32" && !(mode & SETGID) && dev === fs.statSync(elsewhere).dev;
}

/** Renames a whole draft into place, so that a reader or a crash sees the old bytes or the new. */
async function replace(replacement: AtomicWrite, draftAt: DraftLocation): Promise<void> {
  const folder = dirname(replacement.path);
  if (draftAt.folder && canDraftIn(draftAt.folder, folder)) {
    try {
      return await replaceFrom(join(draftAt.folder, draftAt.name), replacement);
    } catch (error) {
      // A rename also fails between two mounts of one disk.
      if (codeOf(error) !== "EXDEV") throw error;
    }
  }
  await replaceFrom(join(folder, draftAt.name), replacement);
}

/** Whether the file must be overwritten in place: a new one would lose its hard links, its owner or its group. */
function mustKeepInode({ nlink, uid, gid }: fs.Stats, keepsLinks: boolean): boolean {
  const user = process.getuid?.() ?? 0;
  return (keepsLinks && nlink > 1) || (user !== 0 && (uid !== user || !process.getgroups?.().includes(gid)));
}

/**
 * Makes a resolved path hold `state`. A file that exists keeps its owner and, if `keepsLinks`, its hard links.
 * `confirm` is called at the last moment before the path changes, and throws to prevent that.
 */
export async function save(
  path: string,
  state: DiskState,
  draftAt: DraftLocation,
  confirm: () => void,
  keepsLinks = true,
): Promise<void> {
  const old = fs.lstatSync(path, { throwIfNoEntry: false });
  const confirmAndMake = (change: () => void): Promise<void> =>
    retryWhileHeld(() => {
      confirm();
      change();
    });
  if (state.type === "absent") return confirmAndMake(() => fs.unlinkSync(path));
  if (!old) await confirmAndMake(() => fs.mkdirSync(dirname(path), { recursive: true }));
  if (state.type === "link" || !old?.isFile() || !mustKeepInode(old, keepsLinks))
    return replace({ path, state, old: old?.isFile() ? old : undefined, confirm }, draftAt);
  await confirmAndMake(() => overwrite(path, state.bytes));
}

/**
 * The folders that writing a resolved path would make, the deepest first. A file or a link in a folder's place counts
 * as missing, since an undo removes it first.
 */
export function missingFolders(path: string): string[] {
  const above = ancestry(path).slice(1);
  return above.slice(0, above.findLastIndex((folder) => !entryAt(folder)?.isDirectory()) + 1);
}

export function removeEmptyFolders(folders: Iterable<string>): void {
  for (const folder of [...new Set(folders)].sort((a, b) => b.length - a.length)) {
    try {
      if (fs.realpathSync.native(folder) === folder) fs.rmdirSync(folder);
    } catch {
      // It is gone already, or holds something that is not ours to remove.
    }
  }
}
