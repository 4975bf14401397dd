import { dirname, extname, resolve } from "node:path";
import * as z from "zod";
import { parseJson } from "../../base/errors.ts";
import type { ToolCall } from "../../models/model.ts";
import type { Item } from "../../protocol/app/items.ts";
import { contains } from "../../sandbox/boundaries.ts";

const MAX_WORDS = 200;
/** Instructions in these are someone else's. */
const FOREIGN = /(^|[\\/])(node_modules|vendor|site-packages|\.venv|\.git)([\\/]|$)/;

const EDIT_TOOL = /\b(write_file|edit_file)\b/;
/** Also inside a cell's string, where a line ends with a backslash or a quote. */
const PATCHED_PATH = /\*\*\* (?:(?:Add|Update) File|Move to): *([^\r\n\\"'`]+)/g;
const PATH_ARGUMENT = /\bpath["']?\s*:\s*["'`]([^\r\n"'`]{1,500})/g;
const QUOTED_PATH = /["'`]([^\s"'`./]{0,200}[./][^\s"'`]{1,300})["'`]/g;

const Arguments = z.object({ path: z.string(), input: z.string(), source: z.string() }).partial();

const found = (pattern: RegExp, text: string): string[] =>
  Array.from(text.matchAll(pattern), ([, path = ""]) => path.trim());
const wordsOf = (text: string): string[] => text.slice(0, 8000).split(/[\s"'`,;:=|&<>@]+/, MAX_WORDS);

/** The paths that an item read, changed or named. */
export function touchedBy(item: Item): string[] {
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

function editedByCell(source: string): string[] {
  const patched = found(PATCHED_PATH, source);
  if (!EDIT_TOOL.test(source)) return patched;
  const named = found(PATH_ARGUMENT, source);
  return [...patched, ...(named.length > 0 ? named : found(QUOTED_PATH, source).slice(0, MAX_WORDS))];
}

/** The files that a model's call is about to write, as far as its text spells them out. */
export function editedBy({ name, inputJson }: ToolCall): string[] {
  const { path, input = "", source = "" } = parseJson(Arguments, inputJson) ?? {};
  if (name === "exec") return editedByCell(source);
  if (name === "apply_patch") return found(PATCHED_PATH, input);
  return path && EDIT_TOOL.test(name) ? [path] : [];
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
