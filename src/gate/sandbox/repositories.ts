// Where git keeps things. Read from its files, since running git in a workspace would run what its configuration names.
import { readdirSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { ancestry, attempt, entriesOf, entryAt, type Guard, realPath, requireOpen, settingsIn } from "./files.ts";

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

function valuesOf(key: string, file: string): string[] {
  const lines = settingsIn(file).matchAll(new RegExp(`^[ \\t]*${key}[ \\t]*=[ \\t]*"?([^"#;\\r\\n]+)`, "gim"));
  return [...lines].map(([, value = ""]) => value.trim().replace(/^~(?=\/)/, homedir));
}

/** The folder that holds the objects and references, given that of any worktree. */
export function commonFolder(gitFolder: string): string | undefined {
  const common = realPath(resolve(gitFolder, settingsIn(join(gitFolder, "commondir")).trim()));
  return isGitFolder(common) ? common : undefined;
}

/** A checkout's common git folder, if it has one. In a worktree or a submodule, `.git` is a file that leads there. */
export function gitFolders(checkout: string): string[] {
  const entry = join(checkout, ".git");
  const pointer = /^gitdir: (.+)/.exec(settingsIn(entry))?.[1];
  const common = commonFolder(pointer ? resolve(checkout, pointer.trim()) : entry);
  return common ? [common] : [];
}

/** The git folder that git would use in `cwd`. */
export function findGitFolder(cwd: string): string | undefined {
  return ancestry(cwd).flatMap(gitFolders)[0];
}

/** The checkouts around `cwd` and the workspace, its submodules, and those directly in it, which the editor opens. */
export function nearbyCheckouts(workspace: string, cwd: string): string[] {
  const entries = attempt(() => readdirSync(workspace, { withFileTypes: true })) ?? [];
  const children = entries.flatMap((entry) => (entry.isFile() ? [] : entry.name)).slice(0, MAX_CHILDREN);
  const below = [...valuesOf("path", join(workspace, ".gitmodules")), ...children];
  const folders = new Set([...ancestry(workspace), ...ancestry(cwd), ...below.map((name) => join(workspace, name))]);
  return [...folders].filter(isCheckout).slice(0, MAX_CHECKOUTS);
}

/** The hooks and further configuration that a checkout's configuration places outside its git folder. */
export function programsNamedBy(checkout: string): Guard[] {
  return gitFolders(checkout).flatMap((folder) => [
    ...valuesOf("hooksPath", join(folder, "config")).map((path) => ({ path: resolve(checkout, path), reserved: true })),
    ...valuesOf("path", join(folder, "config")).map((path) => ({ path: resolve(folder, path) })),
  ]);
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
  const reserved = valuesOf("worktreeConfig", join(folder, "config")).length > 0;
  const worktrees = worktreesOf(folder);
  return [
    { path: join(folder, "config") },
    { path: join(folder, "hooks"), reserved: true },
    { path: join(folder, "commondir"), reserved: true, neutralText: NO_REDIRECT },
    { path: join(folder, "objects/info/alternates") },
    ...[folder, ...worktrees].map((own) => ({ path: join(own, "config.worktree"), reserved, neutralText: "\n" })),
    ...worktrees.flatMap((own) => [{ path: join(own, "commondir") }, { path: join(own, "gitdir") }]),
  ];
}
