import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, sep } from "node:path";
import { CodeModeError } from "../base/errors.ts";
import { cannot, codeOf } from "./file-errors.ts";
import { inSlice } from "./slices.ts";

const MAX_LINKS = 40;
const HAS_PROC = process.platform === "linux" && existsSync("/proc/self/fd");
const HOME = sep === "/" ? /^~(?=\/|$)/ : /^~(?=[\\/]|$)/;

/** A path with a leading `~` as the home folder. */
export const withHome = (path: string): string => path.replace(HOME, homedir);

/** Unlike `join`, this leaves `..` for the system, which applies it after following a link. */
function under(folder: string, path: string): string {
  return isAbsolute(path) ? path : folder + sep + path;
}

function resolveLinks(path: string, links = { followed: 0 }): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (codeOf(error) !== "ENOENT" || dirname(path) === path) throw error;
  }
  const folder = resolveLinks(dirname(path), links);
  const entry = join(folder, basename(path));
  if (!lstatSync(entry, { throwIfNoEntry: false })?.isSymbolicLink()) return entry;
  if (++links.followed > MAX_LINKS) throw new CodeModeError("tool_failed", `The links at ${entry} form a loop.`);
  return resolveLinks(under(folder, readlinkSync(entry)), links);
}

/** Good for one slice of calls, most of which name files in the same few folders. */
const realFolders = new Map<string, string>();

/** For a regular file, one system call where `realpath` makes one for each name. Other systems need it for letter case. */
function resolveRegular(path: string): string | undefined {
  if (process.platform !== "linux" || !lstatSync(path, { throwIfNoEntry: false })?.isFile()) return undefined;
  if (realFolders.size === 0) queueMicrotask(() => realFolders.clear());
  const given = dirname(path);
  const folder = realFolders.get(given) ?? resolveLinks(given);
  realFolders.set(given, folder);
  return under(folder === sep ? "" : folder, basename(path));
}

/** Where a path really leads, also through a dangling link or to a file that does not exist yet. */
export function resolvePath(cwd: string, path: string): Promise<string> {
  const whole = under(cwd, withHome(path));
  return inSlice(() => resolveRegular(whole) ?? resolveLinks(whole)).catch(cannot("use", path));
}

/** An approval can take minutes, and a link made meanwhile would carry it to another place. */
export function confirmUnmoved(path: string): void {
  if (resolveLinks(path) === path) return;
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
