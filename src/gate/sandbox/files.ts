// Commands can put anything in the places that the sandbox inspects, so nothing here throws or blocks on what it finds.
import { lstatSync, readdirSync, readFileSync, realpathSync, type Stats, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";

const MAX_SETTINGS_BYTES = 1 << 20;

/** A path to keep from commands. */
export interface Guard {
  path: string;
  /** It may not be created either. */
  reserved?: boolean;
  /** For a reserved file whose reader would not put up with a folder: the content that changes nothing. */
  neutralText?: string;
}

export function attempt<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/** Describes a link itself, not what it leads to. */
export function entryAt(path: string): Stats | undefined {
  return attempt(() => lstatSync(path, { throwIfNoEntry: false }));
}

export function entriesOf(folder: string): string[] {
  return attempt(() => readdirSync(folder)) ?? [];
}

/** Resolves the links in as much of the path as exists. */
export function realPath(path: string): string {
  const real = entryAt(path) && attempt(() => realpathSync.native(path));
  return real ?? (dirname(path) === path ? path : join(realPath(dirname(path)), basename(path)));
}

/** The text of a small regular file, and otherwise nothing. */
export function settingsIn(path: string): string {
  const stats = attempt(() => statSync(path, { throwIfNoEntry: false }));
  return (stats?.isFile() && stats.size <= MAX_SETTINGS_BYTES && attempt(() => readFileSync(path, "utf8"))) || "";
}

/** From the path itself up to the root. */
export function ancestry(path: string): string[] {
  return dirname(path) === path ? [path] : [path, ...ancestry(dirname(path))];
}
