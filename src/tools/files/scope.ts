import { lstat } from "node:fs/promises";
import { basename, dirname, isAbsolute, join } from "node:path";
import { CodeModeError } from "../../base/errors.ts";
import { cannot, requireFile } from "../../os/file-errors.ts";
import { entryAt } from "../../os/files.ts";
import { confirmUnmoved, contains, displayPath } from "../../os/paths.ts";
import { SystemText } from "../arguments.ts";
import { locate, nameOf, type Place } from "../paths.ts";
import type { ToolContext } from "../tool.ts";
import { type FileFilter, parseGlob } from "./glob.ts";
import { rulesAbove } from "./ignore-rules.ts";
import { ripgrep } from "./ripgrep.ts";
import { matcherOf, rulesToKeep, rulesToSkip } from "./wildcards.ts";

/** The arguments that say which files `list_files` and `search` cover. */
export const scopeArguments = {
  glob: SystemText.max(4096).optional().describe("Such as src/**/*.{ts,tsx}. With no slash it matches at any depth."),
  path: SystemText.optional().describe("A folder, even an ignored one."),
};

export interface Scope {
  /** Resolved. A folder, or one file. */
  root: string;
  filter?: FileFilter;
}

/** Where ripgrep runs, and what it is told to walk there. */
export interface Walk {
  program: string;
  folder: string;
  flags: string[];
  ignoreRules: string[];
  /** `./` for the whole folder, or `./NAME` for one file. */
  target: string;
  /** Whether the glob takes a path as ripgrep prints it. The ignore rules leave out most others, but not all. */
  takes(printed: string): boolean;
  /** Turns a path as ripgrep prints it into one from the thread's folder. */
  display(printed: string): string;
}

export function planScope(input: { glob?: string; path?: string; folders?: boolean }, { cwd, tmp }: Place): Scope {
  const { base, filter } = parseGlob(input.glob ?? "", input.folders);
  const folder = locate({ cwd, tmp }, input.path || ".");
  if (input.path && /[*?{]/.test(input.path) && !entryAt(folder))
    throw new CodeModeError("not_found", `The path ${input.path} does not exist. Give a pattern as \`glob\` instead.`);
  return { root: base === undefined ? folder : locate({ cwd: isAbsolute(base) ? cwd : folder, tmp }, base), filter };
}

export async function startWalk(
  program: string,
  { root, filter }: Scope,
  { cwd, roots, tmp }: Pick<ToolContext, "cwd" | "roots" | "tmp">,
): Promise<Walk> {
  const stats = await lstat(root).catch(cannot("look in", root));
  confirmUnmoved(root);
  const isFolder = stats.isDirectory();
  if (!isFolder) requireFile(stats, "look in", root);
  const folder = isFolder ? root : dirname(root);
  const prefix = nameOf({ cwd, tmp }, folder);
  const inherited = rulesAbove(
    folder,
    [cwd, ...roots, tmp?.folder ?? cwd].find((each) => contains(each, folder)) ?? cwd,
  );
  // The walk starts at the root however narrow the glob, so that ignore files and links on the way count as ever.
  const narrowing = filter ? (filter.negated ? rulesToSkip : rulesToKeep)(filter.patterns) : [];
  const matches = matcherOf(filter?.patterns ?? []);
  return {
    program,
    folder,
    flags: ["--hidden", "--glob=!.git", ...(inherited ? ["--no-require-git", "--no-ignore-parent"] : [])],
    ignoreRules: [...narrowing, ...(inherited ?? [])],
    target: isFolder ? "./" : `./${basename(root)}`,
    takes: (printed) => !filter || !isFolder || matches(printed) !== filter.negated,
    display(printed) {
      if (!prefix.startsWith("..")) return (prefix && `${prefix}/`) + printed.slice(2);
      return (displayPath(cwd, join(folder, printed)) || ".") + (printed.endsWith("/") ? "/" : "");
    },
  };
}

/** Hands over each file that the walk comes to, as ripgrep prints it. */
export function walkFiles(walk: Walk, onFile: (file: string) => void, signal: AbortSignal): Promise<void> {
  return ripgrep({ ...walk, args: ["--files", ...walk.flags, walk.target], terminator: "\0" }, onFile, signal);
}
