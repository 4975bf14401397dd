import { readlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { attempt } from "../base/errors.ts";
import { entryAt } from "../os/files.ts";
import { realPath } from "../os/paths.ts";

export interface Link {
  path: string;
  target: string;
}

/** A path to keep from commands. */
export interface Guard {
  path: string;
  /** It may not be created either. */
  reserved?: boolean;
  /** For a reserved file whose reader would not put up with a folder: the content that changes nothing. */
  neutralText?: string;
  /** The link by which the path has its protected name. */
  link?: Link;
}

export const reservedFolder = (path: string): Guard => ({ path, reserved: true });
export const reservedFile = (path: string): Guard => ({ path, reserved: true, neutralText: "\n" });

interface Place {
  real: string;
  exists: boolean;
}

/** Moves guards to where their paths really lead. Most lie in the same few folders, and do not exist. */
export function resolveGuards(guards: readonly Guard[]): Guard[] {
  const places = new Map<string, Place>();
  function find(path: string): Place {
    const folder = dirname(path);
    if (folder === path) return { real: path, exists: true };
    const around = places.get(folder) ?? find(folder);
    places.set(folder, around);
    if (around.exists && entryAt(path)) return { real: realPath(path), exists: true };
    return { real: around.real === folder ? path : join(around.real, basename(path)), exists: false };
  }
  return guards.map((guard) => movedTo(find(guard.path).real, guard));
}

function movedTo(path: string, guard: Guard): Guard {
  const target = path === guard.path ? undefined : attempt(() => readlinkSync(guard.path));
  if (target === undefined) return { ...guard, path };
  return { ...guard, path, link: { path: join(realPath(dirname(guard.path)), basename(guard.path)), target } };
}

/** One command could close a folder so that we miss what needs protection in it, and the next open it again. */
export function requireOpen(folder: string): void {
  const entry = entryAt(folder);
  if (!entry?.isDirectory() || entry.uid !== process.getuid?.() || (entry.mode & 0o700) === 0o700) return;
  throw new Error(`The settings in ${folder} cannot be protected while it is closed to you. Run chmod u+rwx on it.`);
}
