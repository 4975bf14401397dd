import { randomUUID } from "node:crypto";
import { constants, type Stats } from "node:fs";
import { type FileHandle, mkdir, open, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { ifMissing, requireFile } from "./file-errors.ts";

const BOM = Buffer.from("\ufeff");

/** Writes beside the file and renames, so that a reader or a crash sees the old bytes or the new. */
async function replace(path: string, bytes: Buffer, old?: Stats): Promise<void> {
  const draft = join(dirname(path), `.${randomUUID()}.tmp`);
  const file = await open(draft, "wx", old ? 0o600 : 0o666);
  try {
    try {
      await file.writeFile(bytes);
      if (old) await file.chown(old.uid, old.gid);
      if (old) await file.chmod(old.mode);
    } finally {
      await file.close();
    }
    await rename(draft, path);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  }
}

async function writeRange(file: FileHandle, bytes: Buffer, start: number, end: number): Promise<void> {
  for (let at = start; at < end;) at += (await file.write(bytes, at, end - at, at)).bytesWritten;
}

/** The part that needs new space goes first, so that a full disk leaves the old bytes as they were. */
async function overwrite(file: FileHandle, bytes: Buffer, old: Stats): Promise<void> {
  try {
    await writeRange(file, bytes, old.size, bytes.length);
  } catch (error) {
    await file.truncate(old.size);
    throw error;
  }
  await writeRange(file, bytes, 0, Math.min(old.size, bytes.length));
  await file.truncate(bytes.length);
}

/** A new file in its place would part from its hard links, or could not be given to the same owner and group. */
function mustKeepInode({ nlink, uid, gid }: Stats): boolean {
  const user = process.getuid?.() ?? 0;
  return nlink > 1 || (user !== 0 && (uid !== user || !process.getgroups?.().includes(gid)));
}

async function keepingBom(file: FileHandle, bytes: Buffer): Promise<Buffer> {
  const { buffer: head } = await file.read(Buffer.alloc(BOM.length), 0, BOM.length, 0);
  return head.equals(BOM) && !bytes.subarray(0, BOM.length).equals(BOM) ? Buffer.concat([BOM, bytes]) : bytes;
}

/** Makes `text` the content of a resolved path. A file that exists keeps its mode, owner, links and byte order mark. */
export async function save(path: string, text: string): Promise<void> {
  let bytes: Buffer = Buffer.from(text);
  // Opening it to write refuses a read-only file, which a rename would replace.
  const file = await open(path, constants.O_RDWR | constants.O_NOFOLLOW | constants.O_NONBLOCK).catch(ifMissing);
  if (!file) {
    await mkdir(dirname(path), { recursive: true });
    return replace(path, bytes);
  }
  let old: Stats;
  try {
    old = await file.stat();
    requireFile(old, "write", path);
    bytes = await keepingBom(file, bytes);
    if (mustKeepInode(old)) return await overwrite(file, bytes, old);
  } finally {
    await file.close();
  }
  return replace(path, bytes, old);
}
