import { existsSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, sep } from "node:path";
import { attempt, CodeModeError, codeOf } from "../base/errors.ts";
import { cannot } from "./file-errors.ts";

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
    if (codeOf(error) !== "ENOENT" || dirname(path) === path) resolution.fault ??= error;
  }
  if (dirname(path) === path) return path;
  const folder = followLinks(dirname(path), resolution);
  const entry = join(folder, basename(path));
  const target = attempt(() => readlinkSync(entry));
  if (target === undefined) return entry;
  if (++resolution.linksFollowed <= MAX_LINKS) return followLinks(under(folder, target), resolution);
  resolution.fault ??= new CodeModeError("tool_failed", `The links at ${entry} form a loop.`);
  return entry;
}

/** Where an absolute path really leads. It never throws: a loop or a closed folder is resolved as far as it can be. */
export function realPath(path: string): string {
  return followLinks(path, { linksFollowed: 0 });
}

function realPathOrThrow(path: string): string {
  const resolution: Resolution = { linksFollowed: 0 };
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

/** An approval can take minutes, and a link made meanwhile would carry it to another place. */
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
