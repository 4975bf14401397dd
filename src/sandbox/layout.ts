// What one command may do with which files, in terms that suit every system.
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { attempt } from "../base/errors.ts";
import { ancestry, realPath } from "../os/paths.ts";
import type { Access } from "../protocol/app/access.ts";
import { type Boundaries, contains, hiddenPaths, protectedPaths } from "./boundaries.ts";
import { type Guard, type Link, requireOpen } from "./guards.ts";
import { isUnborn } from "./repositories.ts";

export type Mode = "workspace-write" | "read-only";

export interface Permissions {
  mode: Mode;
  grants: readonly Access[];
  /** The workspace's other folders, which are treated as its first is. */
  roots?: readonly string[] | undefined;
}

export interface Rule extends Guard {
  access: "write" | "read" | "hidden";
}

export interface Layout {
  /** Outer paths first. The last rule that contains a path decides, and what none contains is readable. */
  rules: Rule[];
  /** Granted git folders that hold no repository yet. */
  unborn: string[];
  /** Protected names that are links, in folders that commands can write to. */
  links: Link[];
}

export function ruleFor(path: string, rules: readonly Rule[]): Rule | undefined {
  return rules.findLast((rule) => contains(rule.path, path));
}

/** The sort is stable, so of two rules for one path the later still decides. */
export function outerFirst<Item extends { path: string }>(items: readonly Item[]): Item[] {
  return items.toSorted((a, b) => a.path.length - b.path.length);
}

/** Folders that commands could rename, and so carry what `rule` covers out from under it. */
export function foldersToPin(rule: Rule, rules: readonly Rule[]): string[] {
  const around = ruleFor(dirname(rule.path), rules);
  // A nested checkout may move: it is found again, and its place is worth nothing.
  if (around?.access !== "write" || rule.path.endsWith("/.git")) return [];
  const folders = [];
  for (let folder = dirname(rule.path); folder !== around.path; folder = dirname(folder)) folders.push(folder);
  return folders;
}

/** Also creates the granted folders that are missing, which a command could not do from inside. */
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
      // A link made since the grant would carry it to another place.
      .filter((path) => realPath(path) === path)
      .filter((path) => contains(workspace, path) || !hidden.some((guard) => contains(guard.path, path)));
  const [folders, git] = [granted("folder"), granted("git")];
  for (const folder of folders) attempt(() => mkdirSync(folder, { recursive: true }));

  const open = outerFirst<Rule>([
    ...[workspace, ...roots].map((path): Rule => ({ path, access: mode === "workspace-write" ? "write" : "read" })),
    ...[temp, ...folders, ...git.filter((path) => !isUnborn(path))].map((path) => ({ path, access: "write" as const })),
    ...hidden.map((guard) => ({ ...guard, access: "hidden" as const })),
  ]);
  const writable = open.filter(({ access }) => access === "write");
  // Most paths lie in none of these few, which spares a look at all that is hidden.
  const isWritable = (path: string): boolean => !!ruleFor(path, writable) && ruleFor(path, open)?.access === "write";
  const guards = [workspace, ...roots].flatMap((root) => protectedPaths(root, cwd, git));
  const exposed = [...hidden, ...guards].map(({ path }) => dirname(path)).filter(isWritable);
  for (const folder of new Set(exposed.flatMap(ancestry))) if (isWritable(folder)) requireOpen(folder);
  const readOnly = [...guards, { path: dirname(temp) }]
    .filter(({ path }) => isWritable(path))
    .map((guard): Rule => ({ ...guard, access: "read" }));
  const unique = new Map<string, Rule>();
  for (const rule of [...open, ...readOnly]) {
    const earlier = unique.get(rule.path);
    unique.set(rule.path, { ...earlier, ...rule, reserved: rule.reserved || earlier?.reserved });
  }
  const links = [...hidden, ...guards].flatMap(({ link }) => (link && isWritable(dirname(link.path)) ? [link] : []));
  return { rules: outerFirst([...unique.values()]), unborn: git.filter(isUnborn), links };
}
