// Where git keeps things, and which of them it runs.
import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { attempt } from "../base/errors.ts";
import { entriesOf, entryAt, settingsIn } from "../os/files.ts";
import { ancestry, realPath } from "../os/paths.ts";
import { type Configuration, gitSettingsIn, pathsIn, readConfiguration, readUserConfiguration } from "./git-config.ts";
import { type Guard, requireOpen, reservedFile, reservedFolder } from "./guards.ts";

/** Each costs every command a look or a mount. */
const MAX_CHILDREN = 500;
const MAX_CHECKOUTS = 64;
const MAX_MODULE_DEPTH = 12;

/** As a `commondir` file, this leads git to the folder that it is in already. */
export const NO_REDIRECT = ".\n";

const isGitFolder = (folder: string): boolean => entryAt(join(folder, "HEAD")) !== undefined;
const isCheckout = (folder: string): boolean => entryAt(join(folder, ".git")) !== undefined;

/** A repository gets its configuration when it is made, and from then on no command can remove that. */
export const isUnborn = (gitFolder: string): boolean => entryAt(join(gitFolder, "config")) === undefined;

/** The folder that holds the objects and references, given that of any worktree. */
export function commonFolder(gitFolder: string): string | undefined {
  const common = realPath(resolve(gitFolder, settingsIn(join(gitFolder, "commondir")).trim()));
  return isGitFolder(common) ? common : undefined;
}

/** In a worktree or a submodule, `.git` is a file that leads there. */
function ownFolder(checkout: string): string {
  const entry = join(checkout, ".git");
  const pointer = /^gitdir: (.+)/.exec(settingsIn(entry))?.[1];
  return pointer ? resolve(checkout, pointer.trim()) : entry;
}

/** A checkout's common git folder, if it has one. */
export function gitFolderOf(checkout: string): string | undefined {
  return commonFolder(ownFolder(checkout));
}

/** The git folder that git would use in `cwd`. */
export function findGitFolder(cwd: string): string | undefined {
  return ancestry(cwd).values().map(gitFolderOf).find(Boolean);
}

/** The checkouts around `cwd` and the workspace, its submodules, and those directly in it, which the editor opens. */
export function nearbyCheckouts(workspace: string, cwd: string): string[] {
  const entries = attempt(() => readdirSync(workspace, { withFileTypes: true })) ?? [];
  const children = entries.flatMap((entry) => (entry.isFile() ? [] : entry.name)).slice(0, MAX_CHILDREN);
  const submodules = pathsIn(gitSettingsIn(join(workspace, ".gitmodules")), ["submodule.path"], workspace);
  const below = [...submodules, ...children.map((name) => join(workspace, name))];
  const folders = new Set([...ancestry(workspace), ...ancestry(cwd), ...below]);
  return [...folders].filter(isCheckout).slice(0, MAX_CHECKOUTS);
}

/** The scripts that hooks are links to. An install has to replace those in `node_modules`. */
function linkedHooks(folder: string): string[] {
  const entries = attempt(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  const links = entries.filter((entry) => entry.isSymbolicLink());
  return links.map(({ name }) => realPath(join(folder, name))).filter((path) => !path.includes("/node_modules/"));
}

function namedIn(checkout: string, user: Configuration): Guard[] {
  const own = ownFolder(checkout);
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
    ...local.files.slice(usual.length).map(reservedFile),
    ...hooks.map(reservedFolder),
    ...scripts.map((path) => ({ path })),
  ];
}

/** What git's configuration includes or runs, in these checkouts or in any. */
export function namedByGit(checkouts: readonly string[]): Guard[] {
  const user = readUserConfiguration();
  return [...user.files.map(reservedFile), ...checkouts.flatMap((checkout) => namedIn(checkout, user))];
}

function foldersIn(folder: string): string[] {
  requireOpen(folder);
  return entriesOf(folder)
    .map((name) => join(folder, name))
    .filter((path) => entryAt(path)?.isDirectory());
}

/** The git folders of submodules. Their names may hold slashes, and they nest, so the walk skips only stored objects. */
function modulesIn(folder: string, depth = 0): string[] {
  if (depth > MAX_MODULE_DEPTH) return [];
  const below = foldersIn(folder).filter((path) => !/[\\/]objects[\\/][\da-f]{2}$/.test(path));
  const isModule = (path: string): boolean => /^\[/m.test(settingsIn(join(path, "config")));
  return [...below.filter(isModule), ...below.flatMap((path) => modulesIn(path, depth + 1))];
}

const worktreesOf = (folder: string): string[] => foldersIn(join(folder, "worktrees"));

/** What in a git folder would make git run a program, or look elsewhere for its hooks and configuration. */
export function gitControls(folder: string): Guard[] {
  requireOpen(folder);
  if (isUnborn(folder)) return [];
  const modules = [folder, ...worktreesOf(folder)].flatMap((own) => modulesIn(join(own, "modules")));
  return [folder, ...modules].flatMap(ownControls);
}

function ownControls(folder: string): Guard[] {
  const reserved = gitSettingsIn(join(folder, "config")).some(({ key }) => key === "extensions.worktreeconfig");
  const worktrees = worktreesOf(folder);
  return [
    { path: join(folder, "config") },
    reservedFolder(join(folder, "hooks")),
    { path: join(folder, "commondir"), reserved: true, neutralText: NO_REDIRECT },
    { path: join(folder, "objects/info/alternates") },
    ...[folder, ...worktrees].map((own) => ({ path: join(own, "config.worktree"), reserved, neutralText: "\n" })),
    ...worktrees.flatMap((own) => [{ path: join(own, "commondir") }, { path: join(own, "gitdir") }]),
  ];
}
