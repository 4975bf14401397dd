import { dirname, extname, resolve } from "node:path";
import { contains } from "../../gate/sandbox/boundaries.ts";
import type { Item } from "../../protocol/items.ts";

const MAX_WORDS = 200;
/** Instructions in these are someone else's. */
const FOREIGN = /(^|[\\/])(node_modules|vendor|site-packages|\.venv|\.git)([\\/]|$)/;

const wordsOf = (text: string): string[] => text.slice(0, 8000).split(/[\s"'`,;:=|&<>@]+/, MAX_WORDS);

function pathsIn(item: Item): string[] {
  switch (item.type) {
    case "userMessage":
      return item.content
        .flatMap((piece) => (piece.type === "text" ? wordsOf(piece.text) : []))
        .map((word) => word.replace(/^\(|[.?!)]+$/g, ""))
        .filter((word) => /[./]/.test(word));
    case "commandExecution":
      return [item.cwd, ...wordsOf(item.command).map((word) => resolve(item.cwd, word))];
    case "fileChange":
      return item.changes.map(({ path }) => path);
    case "toolCall":
      return item.server === undefined ? [item.subject, ...item.subject.split(" in ").slice(1)] : [];
    default:
      return [];
  }
}

/** The paths inside `roots` that these items read, changed or named. */
export function touchedBy(items: readonly Item[], cwd: string, roots: readonly string[]): string[] {
  return [...new Set(items.flatMap(pathsIn))]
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
