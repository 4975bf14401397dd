import { readlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { attempt } from "../base/errors.ts";
import { entriesOf, entryAt } from "../os/files.ts";
import { realPath } from "../os/paths.ts";
import { isLockedFolder } from "../os/permissions.ts";

export interface Link {
  path: string;
  target: string;
}

/** A path that is hidden from commands, or read-only for them. */
export interface GuardedPath {
  path: string;
  /** If the path is missing, commands may not create it either. */
  reserved?: boolean;
  /** Set if the protected name is a symbolic link, and `path` is where that leads. */
  link?: Link;
}

export const reserved = (path: string): GuardedPath => ({ path, reserved: true });

/** VS Code runs the tasks in such a file, whatever its name starts with. */
export const isWorkspaceFile = (path: string): boolean => /[^/]\.code-workspace$/i.test(path);

export function workspaceFilesIn(folder: string): string[] {
  return entriesOf(folder)
    .filter(isWorkspaceFile)
    .map((name) => join(folder, name));
}

interface Resolved {
  real: string;
  exists: boolean;
}

/** Resolves the links in each path. Most paths are missing and share a few folders, so folders are cached. */
export function resolveGuards(guards: readonly GuardedPath[]): GuardedPath[] {
  const places = new Map<string, Resolved>();
  function find(path: string): Resolved {
    const folder = dirname(path);
    if (folder === path) return { real: path, exists: true };
    const around = places.get(folder) ?? find(folder);
    places.set(folder, around);
    if (around.exists && entryAt(path)) return { real: realPath(path), exists: true };
    return { real: around.real === folder ? path : join(around.real, basename(path)), exists: false };
  }
  return guards.map((guard) => movedTo(find(guard.path).real, guard));
}

function movedTo(path: string, guard: GuardedPath): GuardedPath {
  const target = path === guard.path ? undefined : attempt(() => readlinkSync(guard.path));
  if (target === undefined) return { ...guard, path };
  return { ...guard, path, link: { path: join(realPath(dirname(guard.path)), basename(guard.path)), target } };
}

/**
 * Throws if the user cannot list and enter a folder of their own. Otherwise one command could remove those permissions
 * so that we miss what needs protection inside, and the next could restore them.
 */
export function requireAccessible(folder: string): void {
  const entry = entryAt(folder);
  if (!entry || !isLockedFolder(entry)) return;
  throw new Error(
    `The settings in ${folder} cannot be protected while you lack permission to open it. Run chmod u+rwx on it.`,
  );
}
