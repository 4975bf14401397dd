import { lstatSync, readlinkSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname } from "node:path";
import { CodeModeError } from "../../base/errors.ts";
import { requireFile } from "../../os/file-errors.ts";
import { confirmUnmoved } from "../../os/paths.ts";
import { permissionsOf } from "../../os/permissions.ts";
import { MAX_BYTES, MAX_SIZE } from "../limits.ts";
import type { Buffers } from "./buffers.ts";

/** A file with no `mode` is new, and gets the default one. */
export type DiskState =
  | { type: "absent" }
  | { type: "file"; bytes: Buffer; mode: number | undefined }
  | { type: "link"; target: string };

/** All that it takes to put a path back as it was. */
export type FileState = DiskState | { type: "buffer"; text: string };

export const ABSENT = { type: "absent" } as const;

/** A file or a link as the person sees it, at a path whose folder has its links resolved. */
export async function readState(path: string, name: string, buffers: Buffers | undefined): Promise<FileState> {
  const text = buffers?.unsavedText(path);
  if (text !== undefined) return { type: "buffer", text };
  confirmUnmoved(dirname(path));
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return ABSENT;
  if (stats.isSymbolicLink()) return { type: "link", target: readlinkSync(path) };
  requireFile(stats, "change", name);
  if (stats.size > MAX_BYTES) {
    const message = `Cannot change ${name}: it is over the limit of ${MAX_SIZE} that undo keeps. Use a command.`;
    throw new CodeModeError("limit_exceeded", message);
  }
  return { type: "file", bytes: await readFile(path), mode: permissionsOf(stats) };
}

export function contentOf(state: FileState): Buffer {
  if (state.type === "file") return state.bytes;
  return Buffer.from(state.type === "absent" ? "" : state.type === "link" ? state.target : state.text);
}

export function sameContent(one: FileState, other: FileState): boolean {
  return one.type === other.type && contentOf(one).equals(contentOf(other));
}
