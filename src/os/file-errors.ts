import type { Stats } from "node:fs";
import { CodeModeError, codeOf, messageOf } from "../base/errors.ts";

const REASONS: Record<string, string> = {
  ENOENT: "it does not exist. Check the path with list_files",
  ENOTDIR: "a part of that path is a file, not a folder",
  EEXIST: "a part of that path is a file, not a folder",
  EISDIR: "it is a folder. Name a file in it",
  EACCES: "permission is denied",
  EPERM: "permission is denied",
  EBUSY: "another program has it open. Close it there, and try again",
  ELOOP: "its symbolic links form a loop",
  ENAMETOOLONG: "the name is too long",
  ENOSPC: "the disk is full",
  EROFS: "the disk is read-only",
  ENXIO: "it is a pipe, socket or device, not a regular file",
};

/** For `.catch`: words a failed system call for the model. Any other error, such as an abort's reason, passes. */
export function cannot(verb: string, path: string): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof Error && "syscall" in error)) throw error;
    const code = codeOf(error) ?? "";
    const message = `Cannot ${verb} ${path}: ${REASONS[code] ?? messageOf(error)}.`;
    throw new CodeModeError(code === "ENOENT" ? "not_found" : "tool_failed", message, { cause: error });
  };
}

/** Why a name that its folder lists could not be opened, as a clause for the person. */
export function whyUnreachable(error: unknown): string {
  const code = codeOf(error) ?? "";
  return code === "ENOENT" ? "it is a link to nothing" : (REASONS[code] ?? messageOf(error));
}

export function requireFile(stats: Stats, verb: string, path: string): void {
  if (stats.isFile()) return;
  throw new CodeModeError(
    "tool_failed",
    `Cannot ${verb} ${path}: ${REASONS[stats.isDirectory() ? "EISDIR" : "ENXIO"]}.`,
  );
}
