// Works out what commands can read without a grant, and how each path is reached.
import { readlinkSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { entriesOf, entryAt, readSmallFile } from "../os/files.ts";
import { ancestry, contains, realPath, realPathFrom } from "../os/paths.ts";
import { cacheFolders } from "./caches.ts";
import { gitSettingsIn, pathsIn } from "./git-config.ts";
import type { Link } from "./guards.ts";
import { withoutLogins } from "./logins.ts";
import { gitFolderOf } from "./repositories.ts";
import { settingsFiles } from "./tool-settings.ts";
import { SYSTEM_FOLDERS, toolchainPaths } from "./toolchains.ts";
import { type Env, userFolders } from "./user-folders.ts";

const MAX_LINKS = 40;

/** What commands get in place of a settings file. */
export interface Copy {
  text: string;
  /** The variable that points the file's tool at another file, if it has one. */
  variable?: string | undefined;
}

export interface Readable {
  /** They exist, and have their links resolved. */
  paths: string[];
  settings: { path: string; copy: Copy; hadLogins: boolean }[];
  /** The links by which programs reach all these, such as /bin. */
  links: Link[];
}

/** The links that the system follows to resolve a path. */
export function linksOnTheWay(path: string, found = new Map<string, Link>()): Link[] {
  for (const step of realPath(path) === path ? [] : ancestry(path)) {
    const entry = join(realPath(dirname(step)), basename(step));
    if (found.has(entry) || found.size >= MAX_LINKS || !entryAt(entry)?.isSymbolicLink()) continue;
    const target = readlinkSync(entry);
    found.set(entry, { path: entry, target });
    linksOnTheWay(resolve(dirname(entry), target), found);
  }
  return [...found.values()];
}

/** Whether a git folder elsewhere names the checkout as its own. Anyone can write a `.git` file that points there. */
function ownsCheckout(gitFolder: string, checkout: string): boolean {
  const worktrees = entriesOf(join(gitFolder, "worktrees")).map((name) => join(gitFolder, "worktrees", name));
  return [
    ...worktrees.map((own) => dirname(realPathFrom(own, readSmallFile(join(own, "gitdir")).trim()))),
    ...pathsIn(gitSettingsIn(join(gitFolder, "config")), ["core.worktree"], gitFolder),
  ].includes(checkout);
}

/** The checkout that a folder is part of, and its git folder. A checkout that holds the home folder does not count. */
export function repositoryOf(folder: string, home: string): string[] {
  const checkout = ancestry(folder).find((path) => !contains(path, home) && gitFolderOf(path));
  const gitFolder = checkout && gitFolderOf(checkout);
  if (!checkout || !gitFolder) return [];
  return !contains(checkout, gitFolder) && ownsCheckout(gitFolder, checkout) ? [checkout, gitFolder] : [checkout];
}

/** `writable` has the folders that commands can change, where a link may be theirs and so opens nothing. */
export function findReadable(env: Env, roots: readonly string[], writable: readonly string[]): Readable {
  const { home } = userFolders(env);
  const realHome = realPath(home);
  const changeable = [...roots, ...writable, ...Object.values(cacheFolders(env)).flat()];
  // In a workspace that is the home folder, everything there is readable already.
  const isPlanted = ({ path }: Link): boolean =>
    changeable.some((folder) => path !== folder && contains(folder, path) && !contains(folder, realHome));
  const isTrusted = (path: string): boolean => {
    const real = realPath(path);
    return !changeable.some((folder) => contains(folder, real)) && !linksOnTheWay(path).some(isPlanted);
  };
  const links = linksOnTheWay(home);
  const reach = (path: string): string[] => {
    if (!entryAt(path)) return [];
    const [real, way] = [realPath(path), linksOnTheWay(path)];
    const entry = entryAt(real);
    if (!(entry?.isFile() || entry?.isDirectory()) || /^\/(dev|proc)(\/|$)/.test(real) || way.some(isPlanted))
      return [];
    links.push(...way);
    return [real];
  };
  const isTooWide = (path: string): boolean =>
    [realHome, "/tmp", "/run", "/var"].some((folder) => contains(path, folder)) ||
    roots.some((root) => contains(path, root));
  const paths = [
    ...SYSTEM_FOLDERS.flatMap(reach),
    ...[...new Set(toolchainPaths(env, isTrusted))].flatMap(reach).filter((path) => !isTooWide(path)),
    ...roots.flatMap((root) => repositoryOf(root, realHome)),
  ];
  const settings = settingsFiles(env).flatMap(({ path: named, variable }) =>
    reach(named)
      .filter((path) => entryAt(path)?.isFile())
      .map((path) => {
        const original = readSmallFile(path);
        const text = withoutLogins(original);
        return { path, copy: { text, variable }, hadLogins: text !== original };
      }),
  );
  return { paths, settings, links: [...new Map(links.map((link) => [link.path, link])).values()] };
}
