import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { codeOf } from "../file-errors.ts";
import type { DiskState } from "./file-state.ts";

type FileContent = Extract<DiskState, { type: "file" }>;

const SETGID = 0o2000;

/** Where one edit writes a file before it takes its place. */
export interface Drafts {
  name: string;
  /** Outside the workspace, so that not even a killed owner leaves a draft there. */
  folder: string | undefined;
}

function replaceFrom(draft: string, path: string, state: Exclude<DiskState, { type: "absent" }>, old?: fs.Stats): void {
  try {
    if (state.type === "link") fs.symlinkSync(state.target, draft);
    else {
      const mode = state.mode ?? old?.mode;
      fs.writeFileSync(draft, state.bytes, { flag: "wx", mode: mode === undefined ? 0o666 : 0o600 });
      if (old) fs.chownSync(draft, old.uid, old.gid);
      if (mode !== undefined) fs.chmodSync(draft, mode);
    }
    fs.renameSync(draft, path);
  } catch (error) {
    fs.rmSync(draft, { force: true });
    throw error;
  }
}

/** A rename cannot cross disks, and a file made elsewhere would miss the group or access list of its folder. */
function canDraftIn(elsewhere: string, folder: string): boolean {
  const { dev, mode } = fs.statSync(folder);
  return process.platform !== "win32" && !(mode & SETGID) && dev === fs.statSync(elsewhere).dev;
}

/** Renames a whole draft into place, so that a reader or a crash sees the old bytes or the new. */
function replace(path: string, state: Exclude<DiskState, { type: "absent" }>, drafts: Drafts, old?: fs.Stats): void {
  if (drafts.folder && canDraftIn(drafts.folder, dirname(path))) {
    try {
      return replaceFrom(join(drafts.folder, drafts.name), path, state, old);
    } catch (error) {
      // Two mounts of one disk.
      if (codeOf(error) !== "EXDEV") throw error;
    }
  }
  replaceFrom(join(dirname(path), drafts.name), path, state, old);
}

/** The part that needs new space goes first, so that a full disk leaves the old bytes as they were. */
function overwrite(path: string, { bytes }: FileContent, oldSize: number): void {
  const file = fs.openSync(path, fs.constants.O_WRONLY | fs.constants.O_NOFOLLOW);
  const writeRange = (start: number, end: number): void => {
    for (let at = start; at < end;) at += fs.writeSync(file, bytes, at, end - at, at);
  };
  let size = oldSize;
  try {
    writeRange(oldSize, bytes.length);
    writeRange(0, Math.min(oldSize, bytes.length));
    size = bytes.length;
  } finally {
    fs.ftruncateSync(file, size);
    fs.closeSync(file);
  }
}

/** A new file in its place would part from its hard links, or could not be given to the same owner and group. */
function mustKeepInode({ nlink, uid, gid }: fs.Stats): boolean {
  const user = process.getuid?.() ?? 0;
  return nlink > 1 || (user !== 0 && (uid !== user || !process.getgroups?.().includes(gid)));
}

/** Makes a resolved path hold `state`. A file that exists keeps its owner and its hard links. */
export function save(path: string, state: DiskState, drafts: Drafts): void {
  if (state.type === "absent") return fs.unlinkSync(path);
  const old = fs.lstatSync(path, { throwIfNoEntry: false });
  if (!old) fs.mkdirSync(dirname(path), { recursive: true });
  if (!old?.isFile()) replace(path, state, drafts);
  else if (state.type === "file" && mustKeepInode(old)) overwrite(path, state, old.size);
  else replace(path, state, drafts, old);
}

/** The folders that writing `path` would make, the deepest first. */
export function missingFolders(path: string): string[] {
  const folder = dirname(path);
  return folder === path || fs.existsSync(folder) ? [] : [folder, ...missingFolders(folder)];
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
