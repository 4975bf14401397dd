import { statSync } from "node:fs";
import { sep } from "node:path";
import { attempt, CodeModeError } from "../base/errors.ts";

export function isFolder(path: string): boolean {
  return attempt(() => statSync(path).isDirectory()) ?? false;
}

export function workspaceGone(folder: string): CodeModeError {
  const cause = `The workspace folder ${folder} no longer exists: it was renamed, moved or deleted.`;
  return new CodeModeError("not_found", `${cause} The user has to put it back, or open it where it is now.`);
}

/**
 * Throws if the thread's folder is gone, or another of the workspace's `roots` that holds one of `paths`. Going on
 * would make an empty folder in its place, and the work would seem to have succeeded.
 */
export function requireWorkspace(cwd: string, roots: readonly string[] = [], paths: readonly string[] = []): void {
  const used = roots.filter((root) => paths.some((path) => path.startsWith(root + sep)));
  const gone = [cwd, ...used].find((folder) => !isFolder(folder));
  if (gone !== undefined) throw workspaceGone(gone);
}
