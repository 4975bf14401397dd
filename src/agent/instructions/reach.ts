import { dirname, extname, resolve } from "node:path";
import { contains } from "../../os/paths.ts";
import type { Action } from "../../protocol/app/approvals.ts";
import type { UserContent } from "../../protocol/content.ts";

const MAX_WORDS = 200;
/** Instruction files in these folders belong to dependencies, and are not read. */
const FOREIGN = /(^|[\\/])(node_modules|vendor|site-packages|\.venv|\.git)([\\/]|$)/;

const wordsOf = (text: string): string[] => text.slice(0, 8000).split(/[\s"'`,;:=|&<>@]+/, MAX_WORDS);

/** The words of a message that may be paths. */
export function pathsNamedIn(content: readonly UserContent[]): string[] {
  return content
    .flatMap((piece) => (piece.type === "text" ? wordsOf(piece.text) : []))
    .map((word) => word.replace(/^\(|[.?!)]+$/g, ""))
    .filter((word) => /[./]/.test(word));
}

/** The paths that an action reads or changes. For a command, any of its words may be one. */
export function pathsTouchedBy(action: Action | undefined): string[] {
  if (action?.kind === "command")
    return [action.cwd, ...wordsOf(action.command).map((word) => resolve(action.cwd, word))];
  return action?.kind === "write" ? action.paths : action?.kind === "read" ? [action.path] : [];
}

/** Those of `paths` that lie in `roots`, made absolute. A relative one starts at `cwd`. */
export function inside(paths: readonly string[], cwd: string, roots: readonly string[]): string[] {
  return [...new Set(paths)]
    .map((path) => resolve(cwd, path))
    .filter((path) => roots.some((root) => contains(root, path) && !FOREIGN.test(path.slice(root.length))));
}

/** The folders on the way from `roots` to each path. One with no extension may be a folder itself. */
export function foldersOf(paths: readonly string[], roots: readonly string[]): Set<string> {
  const folders = new Set<string>();
  for (const path of paths) {
    let folder = extname(path) === "" ? path : dirname(path);
    for (; !folders.has(folder) && roots.some((root) => contains(root, folder)); folder = dirname(folder))
      folders.add(folder);
  }
  return folders;
}
