import { lstat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { cannot, requireFile } from "../../os/file-errors.ts";
import { confirmUnmoved, displayPath, resolvePath } from "../../os/paths.ts";
import { SystemText } from "../arguments.ts";
import { type FileFilter, parseGlob } from "./glob.ts";
import { ripgrep, rowBudget } from "./ripgrep.ts";

/** The arguments that say which files `list_files` and `search` cover. */
export const scopeArguments = {
  glob: SystemText.max(4096).optional().describe("Such as src/**/*.{ts,tsx}. With no slash it matches at any depth."),
  path: SystemText.optional().describe("The folder to look in, even an ignored one. Default: the working folder."),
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
  /** `./` for the whole folder, or `./NAME` for one file. */
  target: string;
  /** Turns a path as ripgrep prints it into one from the thread's folder. */
  display(printed: string): string;
}

export function planScope(input: { glob?: string; path?: string }, cwd: string): Scope {
  const { base, filter } = parseGlob(input.glob ?? "");
  const folder = resolvePath(cwd, input.path || ".");
  return { root: base === undefined ? folder : resolvePath(folder, base), filter };
}

async function isInRepository(folder: string): Promise<boolean> {
  if (await lstat(join(folder, ".git")).catch(() => undefined)) return true;
  return dirname(folder) !== folder && isInRepository(dirname(folder));
}

export async function startWalk(program: string, { root }: Scope, cwd: string): Promise<Walk> {
  const stats = await lstat(root).catch(cannot("look in", root));
  confirmUnmoved(root);
  const isFolder = stats.isDirectory();
  if (!isFolder) requireFile(stats, "look in", root);
  const folder = isFolder ? root : dirname(root);
  const prefix = displayPath(cwd, folder);
  return {
    program,
    folder,
    // Inside a repository --no-require-git would also apply the .gitignore files above it, which git does not.
    flags: ["--hidden", "--glob=!.git", ...((await isInRepository(folder)) ? [] : ["--no-require-git"])],
    target: isFolder ? "./" : `./${basename(root)}`,
    display: (printed) =>
      prefix.startsWith("..") ? displayPath(cwd, join(folder, printed)) : (prefix && `${prefix}/`) + printed.slice(2),
  };
}

/** The files in scope, as ripgrep prints them. */
export async function findFiles(walk: Walk, filter: FileFilter | undefined, signal: AbortSignal): Promise<string[]> {
  const { program, folder, flags, target } = walk;
  const list = (more: string[], onFile: (file: string) => void): Promise<void> =>
    ripgrep({ program, folder, args: ["--files", ...more, ...flags, target], terminator: "\0" }, onFile, signal);
  const spend = rowBudget();
  const files = new Map<string, { matches: boolean }>();
  await list([], (file) => {
    spend(file);
    files.set(file, { matches: false });
  });
  if (!filter) return [...files.keys()];

  // A --glob overrides ignore files, so the list made with it only picks from the list made without.
  await list(["--no-messages", ...filter.patterns.map((pattern) => `--glob=${pattern}`)], (file) => {
    const entry = files.get(file);
    if (entry) entry.matches = true;
  });
  return [...files].filter(([, { matches }]) => matches !== filter.negated).map(([file]) => file);
}
