// Paths as a model gives and gets them. They mean the same to the file tools as to a command, also in /tmp.
import { displayPath, resolveEntry, resolvePath } from "../os/paths.ts";
import type { ToolContext } from "./tool.ts";

export type Place = Pick<ToolContext, "cwd" | "tmp">;

/** Where the path really leads. */
export function locate({ cwd, tmp }: Place, path: string): string {
  return tmp ? tmp.resolve(cwd, path, resolvePath) : resolvePath(cwd, path);
}

/** As `locate`, but a link at the end of the path is not followed. */
export function locateEntry({ cwd, tmp }: Place, path: string): string {
  return tmp ? tmp.resolve(cwd, path, resolveEntry) : resolveEntry(cwd, path);
}

/** A real path as results give it. */
export function nameOf({ cwd, tmp }: Place, real: string): string {
  return tmp?.nameOf(real) ?? displayPath(cwd, real);
}
