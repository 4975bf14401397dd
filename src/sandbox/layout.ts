// What one command may do with which files, in terms that suit every system.
import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { attempt } from "../base/errors.ts";
import { entryAt } from "../os/files.ts";
import { ancestry, contains, realPath } from "../os/paths.ts";
import type { Access } from "../protocol/app/access.ts";
import { type Boundaries, hiddenPaths, protectedPaths } from "./boundaries.ts";
import { type GuardedPath, type Link, requireAccessible } from "./guards.ts";
import { type Copy, findReadable, linksOnTheWay } from "./readable.ts";
import { isUninitialized } from "./repositories.ts";
import { type Env, userFolders } from "./user-folders.ts";

export type Mode = "workspace-write" | "read-only";

export interface Permissions {
  mode: Mode;
  grants: readonly Access[];
  /** The workspace's other folders, which are treated as its first is. */
  roots?: readonly string[] | undefined;
  /** More to hide, which a search has found. */
  hidden?: readonly string[] | undefined;
  /** The paths with links in them that the command's text names. It gets those links, if it may read where they lead. */
  named?: readonly string[] | undefined;
}

export interface PathRule extends GuardedPath {
  access: "write" | "read" | "hidden";
  /** For a hidden file: what commands read in its place. */
  copy?: Copy | undefined;
}

export interface Layout {
  /** Outer paths first. The last rule that contains a path decides, and what none contains is not visible. */
  rules: PathRule[];
  /** Links that no rule shows, but that lead to what one does, such as /bin. */
  shortcuts: Link[];
  /** Folders that no rule shows, and where programs expect to write. Where it can, the system gives them empty ones. */
  throwaway: string[];
  /** Granted git folders that hold no repository yet. */
  newGitFolders: string[];
  /** The git folders whose hooks and configuration the command may write. */
  unguarded: string[];
  /** Protected names that are links, in folders that commands can write to. */
  links: Link[];
}

export function ruleFor(path: string, rules: readonly PathRule[]): PathRule | undefined {
  return rules.findLast((rule) => contains(rule.path, path));
}

/** The sort is stable, so of two rules for one path the later still decides. */
export function outerFirst<Item extends { path: string }>(items: readonly Item[]): Item[] {
  return items.toSorted((a, b) => a.path.length - b.path.length);
}

/** The folders that commands must not rename, since that would move a protected path away from its rule. */
export function foldersToPin(rule: PathRule, rules: readonly PathRule[]): string[] {
  const around = ruleFor(dirname(rule.path), rules);
  // A nested checkout may be moved: the next command finds it again, and nothing trusts its old path.
  if (around?.access !== "write" || rule.path.endsWith("/.git")) return [];
  const folders = [];
  for (let folder = dirname(rule.path); folder !== around.path; folder = dirname(folder)) folders.push(folder);
  return folders;
}

/** A grant for a path that has since become a link is void, since it would apply to another place. */
const granted = (grants: readonly Access[], type: Access["type"]): string[] =>
  grants.flatMap((grant) =>
    grant.type === type && "path" in grant && realPath(grant.path) === grant.path ? grant.path : [],
  );

/** They hold the person's sockets. */
export const SOCKET_FOLDERS = /^(\/private)?(\/var)?\/run(\/|$)/;
/** The sandbox has its own of these. */
export const OWN_FOLDERS = /^(\/private)?\/(tmp)?$|^\/(dev|proc)(\/|$)/;

/** All that is not private in `CODE_MODE_HOME`, here `home`: its `hooks` folder, and a script beside hooks.json. */
export function isHookScript(path: string, home: string): boolean {
  const isBeside = dirname(path) === home && /\.((ba|z)?sh|py|[cm]?[jt]s|rb|pl)$/i.test(path);
  return isBeside || contains(join(home, "hooks"), path);
}

/** Whether a grant can show this path to commands. */
export function canShow(path: string, home: string): boolean {
  const isOurs = contains(home, path) && !isHookScript(path, home);
  return !isOurs && !SOCKET_FOLDERS.test(path) && !OWN_FOLDERS.test(path);
}

/** What the grants of one type open for writing, which is never a hidden path. */
function grantedWrites(
  grants: readonly Access[],
  type: Access["type"],
  workspace: string,
  hidden: GuardedPath[],
): string[] {
  const isOpen = (path: string): boolean =>
    contains(workspace, path) || !hidden.some((guard) => contains(guard.path, path));
  return granted(grants, type).filter(isOpen);
}

const grantedGitFolders = (grants: readonly Access[], workspace: string, hidden: GuardedPath[]): string[] =>
  (["git", "gitSettings"] as const).flatMap((type) => grantedWrites(grants, type, workspace, hidden));

/** Leaves out each path that lies in another, since every rule costs a mount. */
function outermost(paths: readonly string[], others: readonly PathRule[]): PathRule[] {
  const rules: PathRule[] = [];
  for (const rule of outerFirst(paths.map((path): PathRule => ({ path, access: "read" }))))
    if (!ruleFor(rule.path, rules) && !ruleFor(rule.path, others)) rules.push(rule);
  return rules;
}

/** What a command sees, and where it may write but for the protected paths. Working it out changes nothing. */
export function planView(
  boundaries: Boundaries,
  { mode, grants, roots = [], hidden: found = [], named = [] }: Permissions,
  env: Env,
  hidden = hiddenPaths(boundaries),
): Pick<Layout, "rules" | "shortcuts"> {
  const { workspace } = boundaries;
  const writable = [
    ...grantedWrites(grants, "folder", workspace, hidden),
    ...grantedGitFolders(grants, workspace, hidden).filter((path) => !isUninitialized(path)),
  ];
  const reads = granted(grants, "read").filter((path) => entryAt(path) && canShow(path, boundaries.home));
  const own = outerFirst<PathRule>([
    ...[workspace, ...roots].map((path): PathRule => ({ path, access: mode === "workspace-write" ? "write" : "read" })),
    ...writable.map((path): PathRule => ({ path, access: "write" })),
    ...[...hidden, ...found.map((path) => ({ path }))].map((guard): PathRule => ({ ...guard, access: "hidden" })),
  ]);
  const { paths, settings, links } = findReadable(env, [workspace, ...roots], writable);
  const home = realPath(userFolders(env).home);
  const plain = [...paths, ...reads, ...settings.flatMap(({ path, hadLogins }) => (hadLogins ? [] : path))];
  const { inHome = [], elsewhere = [] } = Object.groupBy(plain, (path) =>
    contains(home, path) ? "inHome" : "elsewhere",
  );
  const outer = outermost(elsewhere, own);
  const isHidden = (path: string): boolean => ruleFor(path, own)?.access === "hidden";
  const rules = outerFirst<PathRule>([
    ...outer,
    // A service's home folder may lie in a system folder.
    ...(ruleFor(home, outer) && !ruleFor(home, own) && !reads.some((path) => contains(path, home))
      ? [{ path: home, access: "hidden" as const }]
      : []),
    ...outermost(inHome, own),
    ...own,
    // A grant for a folder leaves the private paths in it hidden. Only a grant for such a path itself opens it.
    ...reads.filter(isHidden).map((path): PathRule => ({ path, access: "read" })),
    ...settings
      .filter(({ path, hadLogins }) => !reads.includes(path) && (hadLogins || isHidden(path)))
      .map(({ path, copy }): PathRule => ({ path, access: "hidden", copy })),
  ]);
  const onTheWay = [
    ...links,
    ...named.filter((path) => isVisible(realPath(path), rules)).flatMap((path) => linksOnTheWay(path)),
  ];
  const shortcuts = new Map(onTheWay.filter(({ path }) => !isVisible(path, rules)).map((link) => [link.path, link]));
  return { rules, shortcuts: [...shortcuts.values()] };
}

export function isVisible(path: string, rules: readonly PathRule[]): boolean {
  const rule = ruleFor(path, rules);
  return rule !== undefined && (rule.access !== "hidden" || rule.copy !== undefined);
}

/** Plans one command's layout. It also creates missing granted folders, which the command could not do. */
export function planLayout(
  boundaries: Boundaries,
  permissions: Permissions,
  cwd: string,
  temp: string,
  env: Env,
): Layout {
  const { workspace } = boundaries;
  const { grants, roots = [] } = permissions;
  const hidden = hiddenPaths(boundaries);
  const git = grantedGitFolders(grants, workspace, hidden);
  const unguarded = granted(grants, "gitSettings");
  for (const folder of grantedWrites(grants, "folder", workspace, hidden))
    attempt(() => mkdirSync(folder, { recursive: true }));

  const { rules, shortcuts } = planView(boundaries, permissions, env, hidden);
  const open = outerFirst<PathRule>([...rules, { path: temp, access: "write" }]);
  if (!isVisible(cwd, open)) throw new Error(`Commands may not read ${cwd}, so none can run there.`);
  const writable = open.filter(({ access }) => access === "write");
  // Checking the few writable rules first saves searching the many hidden ones for most paths.
  const isWritable = (path: string): boolean => !!ruleFor(path, writable) && ruleFor(path, open)?.access === "write";
  const guards = [workspace, ...roots].flatMap((root) => protectedPaths(root, cwd, git, unguarded));
  const exposed = [...hidden, ...guards].map(({ path }) => dirname(path)).filter(isWritable);
  for (const folder of new Set(exposed.flatMap(ancestry))) if (isWritable(folder)) requireAccessible(folder);
  const readOnly = [...guards, { path: dirname(temp) }]
    .filter(({ path }) => isWritable(path))
    .map((guard): PathRule => ({ ...guard, access: "read" }));
  const unique = new Map<string, PathRule>();
  for (const rule of [...open, ...readOnly]) {
    const earlier = unique.get(rule.path);
    unique.set(rule.path, { ...earlier, ...rule, reserved: rule.reserved || earlier?.reserved });
  }
  const links = [...hidden, ...guards].flatMap(({ link }) => (link && isWritable(dirname(link.path)) ? [link] : []));
  const { home, cache, state } = userFolders(env);
  const throwaway = [cache, state]
    .map((path) => realPath(path))
    .filter((path) => contains(realPath(home), dirname(path)) && !ruleFor(path, open));
  return {
    throwaway,
    rules: outerFirst([...unique.values()]),
    shortcuts,
    newGitFolders: git.filter(isUninitialized),
    unguarded,
    links,
  };
}
