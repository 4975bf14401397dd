import { isUtf8 } from "node:buffer";
import { hash } from "node:crypto";
import { closeSync, constants, fstatSync, lstatSync, openSync, readFileSync, readlinkSync, type Stats } from "node:fs";
import { attempt } from "../../base/errors.ts";
import { confirmOpenedAt } from "../../os/paths.ts";
import { permissionsOf } from "../../os/permissions.ts";
import { isRecent } from "../../os/stamp.ts";
import { MAX_BYTES } from "../../tools/limits.ts";
import type { Entry } from "./file-index.ts";

/** Git's index keeps only 32 bits of an inode's number. Doing the same lets the two be compared. */
export const stampFrom = (inode: number, size: number, modifiedMs: number, changedMs: number): string =>
  `${inode % 2 ** 32} ${size} ${modifiedMs} ${changedMs}`;

export const stampFor = ({ ino, size, mtimeMs, ctimeMs }: Stats): string => stampFrom(ino, size, mtimeMs, ctimeMs);

/** An entry with no content yet. Undefined for a socket, a pipe or a device, which undo has no use for. */
export function entryFor(stats: Stats): Entry | undefined {
  const kind = stats.isFile() ? "file" : stats.isDirectory() ? "folder" : stats.isSymbolicLink() ? "link" : undefined;

  const gap = kind === "file" && stats.size > MAX_BYTES ? "large" : null;
  const stamp = kind !== "folder" && !gap && isRecent(stats) ? "" : stampFor(stats);
  return kind && { kind, mode: permissionsOf(stats), size: stats.size, stamp, hash: null, oid: null, gap };
}

/** Git's name for a file with this content. */
export function oidOf(bytes: Buffer): string {
  return hash("sha1", Buffer.concat([Buffer.from(`blob ${bytes.length}\0`), bytes]));
}

export interface Reading {
  entry: Entry;
  /** Absent if the entry has a gap. */
  bytes?: Buffer | undefined;
}

/** Reads a file, or a link's target, with the stamp that it had at that moment. */
export function read(path: string, entry: Entry): Reading {
  if (entry.gap) return { entry };
  const reading = attempt(() => (entry.kind === "link" ? readLink(path) : readFile(path)));
  return reading?.entry.kind === entry.kind ? reading : { entry: { ...entry, gap: "unreadable" } };
}

function readLink(path: string): Reading | undefined {
  const entry = entryFor(lstatSync(path));
  const bytes = readlinkSync(path, "buffer");
  return entry && (isUtf8(bytes) ? { entry, bytes } : { entry: { ...entry, gap: "oddName" } });
}

/** A command may swap the file for a pipe, or its folder for a link to what the sandbox hides, at any moment. */
function readFile(path: string): Reading | undefined {
  const descriptor = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    confirmOpenedAt(descriptor, path);
    const entry = entryFor(fstatSync(descriptor));
    return entry && { entry, bytes: entry.kind === "file" && !entry.gap ? readFileSync(descriptor) : undefined };
  } finally {
    closeSync(descriptor);
  }
}
