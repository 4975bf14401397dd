import { existsSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, parse, relative, resolve, sep } from "node:path";
import { attempt, CodeModeError, codeOf } from "../base/errors.ts";
import { cannot } from "./file-errors.ts";
import { entryAt, isObserved } from "./files.ts";
import { lookAlikesIn, spelledOut } from "./look-alikes.ts";

const MAX_LINKS = 40;
const HAS_PROC = process.platform === "linux" && existsSync("/proc/self/fd");
const HOME = sep === "/" ? /^~(?=\/|$)/ : /^~(?=[\\/]|$)/;

/** A path with a leading `~` as the home folder. */
export const withHome = (path: string): string => path.replace(HOME, homedir);

/** Unlike `join`, this leaves `..` for the system, which applies it after following a link. */
function under(folder: string, path: string): string {
  return isAbsolute(path) ? path : folder + sep + path;
}

interface Resolution {
  linksFollowed: number;
  /** A name that does not exist stands for the one that looks the same. The system itself does no such thing. */
  takesLookAlikes?: boolean;
  /** The first thing that the system would have stopped at, other than a missing file. */
  fault?: unknown;
}

/**
 * The one link resolver, for file tools and the sandbox alike. It resolves as the system does, and goes on where the
 * system would stop: through a dangling link, and to a file that does not exist yet.
 */
function followLinks(path: string, resolution: Resolution): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (codeOf(error) !== "ENOENT") resolution.fault ??= error;
  }
  const { found, missing } = walk(path, resolution);
  // Where the file system ignores letter case, this gives the existing part the spelling that it has on disk.
  return join(attempt(() => realpathSync.native(found)) ?? found, missing.join(sep));
}

/** The name that `folder` has for `name`: itself, unless it is missing and another looks the same. */
function nameOnDisk(folder: string, name: string): string {
  const alike = entryAt(join(folder, name)) ? [] : lookAlikesIn(folder, name);
  if (alike.length <= 1) return alike[0] ?? name;
  const names = alike.map(spelledOut).join(" and ");
  const message = `${join(folder, name)} does not exist, but ${names} look the same. Give one of them exactly.`;
  throw new CodeModeError("not_found", message);
}

/** Resolves a path a name at a time, into the part that was found and the names below it that do not exist. */
function walk(path: string, resolution: Resolution): { found: string; missing: string[] } {
  // Windows applies `..` to the text of a path, before it follows any link.
  const written = sep === "/" ? path : resolve(path);
  const { root } = parse(written);
  let found = resolve(root);
  let missing: string[] = [];
  for (const given of written.slice(root.length).split(sep)) {
    if (given === "" || given === ".") continue;
    if (given === "..") {
      if (!missing.pop()) found = dirname(found);
      continue;
    }
    const name = resolution.takesLookAlikes && missing.length === 0 ? nameOnDisk(found, given) : given;
    const entry = missing.length === 0 && entryAt(join(found, name));
    const target = entry && entry.isSymbolicLink() && attempt(() => readlinkSync(join(found, name)));
    if (!entry) missing.push(name);
    else if (!target) found = join(found, name);
    else if (++resolution.linksFollowed <= MAX_LINKS) ({ found, missing } = walk(under(found, target), resolution));
    else {
      resolution.fault ??= new CodeModeError("tool_failed", `The links at ${join(found, name)} form a loop.`);
      missing.push(name);
    }
  }
  return { found, missing };
}

/** Where an absolute path really leads. It never throws: a loop or a closed folder is resolved as far as it can be. */
export function realPath(path: string): string {
  const real = followLinks(path, { linksFollowed: 0 });
  // The system resolved it in one call, so an observer has not seen what the result rests on.
  if (isObserved()) for (const each of new Set([path, real])) entryAt(each);
  return real;
}

/** Where `path` leads for a program that runs in `folder`. `realPath(resolve(folder, path))` would misread `link/..`. */
export function realPathFrom(folder: string, path: string): string {
  return realPath(under(folder, path));
}

function realPathOrThrow(path: string): string {
  const resolution: Resolution = { linksFollowed: 0, takesLookAlikes: true };
  const real = followLinks(path, resolution);
  if (resolution.fault) throw resolution.fault;
  return real;
}

/** Where a path that a model gave really leads. Throws, in words for the model, if the system could not open it. */
export function resolvePath(cwd: string, path: string): string {
  try {
    return realPathOrThrow(under(cwd, withHome(path)));
  } catch (error) {
    return cannot("use", path)(error);
  }
}

/** As `resolvePath`, but a link at the end of the path is not followed. */
export function resolveEntry(cwd: string, path: string): string {
  const folder = resolvePath(cwd, dirname(path));
  return join(folder, nameOnDisk(folder, basename(path)));
}

/** Throws if a resolved path now leads elsewhere, as when a link or a look-alike was made while an approval waited. */
export function confirmUnmoved(path: string): void {
  if (realPathOrThrow(path) === path) return;
  throw new CodeModeError("conflict", `${path} now leads to another place than when it was checked. Call again.`);
}

/** As `confirmUnmoved`, for a file that is open. Linux can say where one is, in a single system call. */
export function confirmOpenedAt(descriptor: number, path: string): void {
  if (!HAS_PROC || readlinkSync(`/proc/self/fd/${descriptor}`) !== path) confirmUnmoved(path);
}

/** A path as results give it: from the thread's folder, with forward slashes. */
export function displayPath(cwd: string, path: string): string {
  return relative(cwd, path).replaceAll(sep, "/");
}

/** From the path itself up to the root. */
export function ancestry(path: string): string[] {
  return dirname(path) === path ? [path] : [path, ...ancestry(dirname(path))];
}

/** The names that lead from `folder` down to `target`, or undefined if it lies outside. */
export function namesBelow(folder: string, target: string): string[] | undefined {
  // `relative` normalises both paths, which is slow enough to matter over thousands of reads.
  const plainlyBelow = target.startsWith(folder + sep) && !target.includes("..");
  const path = plainlyBelow ? target.slice(folder.length + 1) : relative(folder, target);
  const names = path.split(sep);
  return names[0] === ".." || isAbsolute(path) ? undefined : names;
}

/** For paths that are absolute and normal. A folder contains itself. */
export function contains(folder: string, target: string): boolean {
  if (!target.startsWith(folder)) return false;
  return target.length === folder.length || target[folder.length] === sep || folder.endsWith(sep);
}

/** Those of the paths that lie in no other. */
export function outermost(paths: readonly string[]): string[] {
  return paths.filter((path) => !paths.some((other) => other !== path && contains(other, path)));
}
