// What one command may do with which files, in terms that suit every system.
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { attempt } from "../base/errors.ts";
import { ancestry, realPath } from "../os/paths.ts";
import type { Access } from "../protocol/app/access.ts";
import { type Boundaries, contains, hiddenPaths, protectedPaths } from "./boundaries.ts";
import { type GuardedPath, type Link, requireAccessible } from "./guards.ts";
import { isUninitialized } from "./repositories.ts";

export type Mode = "workspace-write" | "read-only";

export interface Permissions {
  mode: Mode;
  grants: readonly Access[];
  /** The workspace's other folders, which are treated as its first is. */
  roots?: readonly string[] | undefined;
}

export interface PathRule extends GuardedPath {
  access: "write" | "read" | "hidden";
}

export interface Layout {
  /** Outer paths first. The last rule that contains a path decides, and what none contains is readable. */
  rules: PathRule[];
  /** Granted git folders that hold no repository yet. */
  newGitFolders: string[];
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

/** Plans one command's layout. It also creates missing granted folders, which the command could not do. */
export function planLayout(
  boundaries: Boundaries,
  { mode, grants, roots = [] }: Permissions,
  cwd: string,
  temp: string,
): Layout {
  const { workspace } = boundaries;
  const hidden = hiddenPaths(boundaries);
  const granted = (type: "folder" | "git"): string[] =>
    grants
      .flatMap((grant) => (grant.type === type && "path" in grant ? [grant.path] : []))
      // Skip a path that has become a link since it was granted: the grant would apply to another place.
      .filter((path) => realPath(path) === path)
      .filter((path) => contains(workspace, path) || !hidden.some((guard) => contains(guard.path, path)));
  const [folders, git] = [granted("folder"), granted("git")];
  for (const folder of folders) attempt(() => mkdirSync(folder, { recursive: true }));

  const open = outerFirst<PathRule>([
    ...[workspace, ...roots].map((path): PathRule => ({ path, access: mode === "workspace-write" ? "write" : "read" })),
    ...[temp, ...folders, ...git.filter((path) => !isUninitialized(path))].map((path) => ({
      path,
      access: "write" as const,
    })),
    ...hidden.map((guard) => ({ ...guard, access: "hidden" as const })),
  ]);
  const writable = open.filter(({ access }) => access === "write");
  // Checking the few writable rules first saves searching the many hidden ones for most paths.
  const isWritable = (path: string): boolean => !!ruleFor(path, writable) && ruleFor(path, open)?.access === "write";
  const guards = [workspace, ...roots].flatMap((root) => protectedPaths(root, cwd, git));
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
  return { rules: outerFirst([...unique.values()]), newGitFolders: git.filter(isUninitialized), links };
}
