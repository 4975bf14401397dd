// Where git keeps things, and which of them it runs.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { entryAt, nonFilesIn, readSmallFile } from "../os/files.ts";
import { ancestry, realPath, realPathFrom } from "../os/paths.ts";
import {
  type GitConfiguration,
  gitSettingsIn,
  pathsIn,
  readConfiguration,
  readUserConfiguration,
} from "./git-config.ts";
import { type GuardedPath, requireAccessible, reserved } from "./guards.ts";

/** These limits exist because each folder costs every command a system call or a mount. */
const MAX_CHILDREN = 500;
const MAX_CHECKOUTS = 64;
const MAX_MODULE_DEPTH = 12;

const isGitFolder = (folder: string): boolean => entryAt(join(folder, "HEAD")) !== undefined;
const isCheckout = (folder: string): boolean => entryAt(join(folder, ".git")) !== undefined;

/** Whether a git folder holds no repository yet. Every repository has a `config`, which no command can remove. */
export const isUninitialized = (gitFolder: string): boolean => entryAt(join(gitFolder, "config")) === undefined;

/** The folder that holds the objects and references, given that of any worktree. */
export function commonFolder(gitFolder: string): string | undefined {
  // Most folders are no checkout, and resolving a path that is missing is slow.
  if (!entryAt(gitFolder)) return undefined;
  const common = realPathFrom(gitFolder, readSmallFile(join(gitFolder, "commondir")).trim());
  return isGitFolder(common) ? common : undefined;
}

/** A checkout's own git folder. In a worktree or a submodule, `.git` is a file that names it. */
export function worktreeGitFolder(checkout: string): string {
  const entry = join(checkout, ".git");
  const pointer = /^gitdir: (.+)/.exec(readSmallFile(entry))?.[1];
  return pointer ? realPathFrom(checkout, pointer.trim()) : entry;
}

/** A checkout's common git folder, if it has one. */
export function gitFolderOf(checkout: string): string | undefined {
  return commonFolder(worktreeGitFolder(checkout));
}

/** The checkouts around `cwd` and the workspace, its submodules, and those directly in it, which the editor opens. */
export function nearbyCheckouts(workspace: string, cwd: string): string[] {
  const children = nonFilesIn(workspace)
    .map(({ name }) => name)
    .slice(0, MAX_CHILDREN);
  const submodules = pathsIn(gitSettingsIn(join(workspace, ".gitmodules")), ["submodule.path"], workspace);
  const below = [...submodules, ...children.map((name) => join(workspace, name))];
  const folders = new Set([...ancestry(workspace), ...ancestry(cwd), ...below]);
  return [...folders].filter(isCheckout).slice(0, MAX_CHECKOUTS);
}

/** The scripts that hooks link to. Those in `node_modules` are left out, since an install has to replace them. */
function linkedHooks(folder: string): string[] {
  const links = nonFilesIn(folder).filter((entry) => entry.isSymbolicLink());
  return links.map(({ name }) => realPath(join(folder, name))).filter((path) => !path.includes("/node_modules/"));
}

function namedByCheckout(checkout: string, user: GitConfiguration): GuardedPath[] {
  const own = worktreeGitFolder(checkout);
  const common = commonFolder(own);
  if (!common) return [];
  const usual = [join(common, "config"), join(own, "config.worktree")];
  const local = readConfiguration(usual);
  const settings = [...user.settings, ...local.settings];
  const hooks = pathsIn(settings, ["core.hookspath"], checkout);
  const scripts = [
    ...pathsIn(settings, ["core.fsmonitor"], checkout).filter((path) => entryAt(path)?.isFile()),
    ...[join(common, "hooks"), ...hooks].flatMap(linkedHooks),
  ];
  return [
    ...local.files.slice(usual.length).map(reserved),
    ...hooks.map(reserved),
    ...scripts.map((path) => ({ path })),
  ];
}

/** The files that git's configuration includes or runs, for these checkouts and for the user. */
export function namedByGit(checkouts: readonly string[]): GuardedPath[] {
  const user = readUserConfiguration();
  return [...user.files.map(reserved), ...checkouts.flatMap((checkout) => namedByCheckout(checkout, user))];
}

function foldersIn(folder: string): string[] {
  requireAccessible(folder);
  return nonFilesIn(folder).flatMap((entry) => (entry.isDirectory() ? join(folder, entry.name) : []));
}

/** What git itself keeps in a git folder. These hold many folders, and none of them is a submodule's. */
const STORES = /\/(objects|refs|logs|hooks|info|branches|lfs|rr-cache|reftable)$/;
const isModule = (path: string): boolean => /^\[/m.test(readSmallFile(join(path, "config")));

/** The git folders of submodules. Their names may hold slashes, and they nest. */
function modulesIn(folder: string, depth = 0): string[] {
  if (depth > MAX_MODULE_DEPTH) return [];
  const isStore = (path: string): boolean => STORES.test(path) && isModule(folder) && !existsSync(join(path, "config"));
  const below = foldersIn(folder).filter((path) => !isStore(path));
  return [...below.filter(isModule), ...below.flatMap((path) => modulesIn(path, depth + 1))];
}

const worktreesOf = (folder: string): string[] => foldersIn(join(folder, "worktrees"));

/** What in a git folder would make git run a program, or look elsewhere for its hooks and configuration. */
export function gitControls(folder: string): GuardedPath[] {
  requireAccessible(folder);
  if (isUninitialized(folder)) return [];
  const modules = [folder, ...worktreesOf(folder)].flatMap((own) => modulesIn(join(own, "modules")));
  return [folder, ...modules].flatMap(ownControls);
}

function ownControls(folder: string): GuardedPath[] {
  const isRead = gitSettingsIn(join(folder, "config")).some(({ key }) => key === "extensions.worktreeconfig");
  const worktrees = worktreesOf(folder);
  return [
    { path: join(folder, "config") },
    reserved(join(folder, "hooks")),
    reserved(join(folder, "commondir")),
    { path: join(folder, "objects/info/alternates") },
    ...[folder, ...worktrees].map((own) => ({ path: join(own, "config.worktree"), reserved: isRead })),
    ...worktrees.flatMap((own) => [{ path: join(own, "commondir") }, { path: join(own, "gitdir") }]),
  ];
}
