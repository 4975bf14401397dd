// On Linux, commands have a /tmp of their own. The file tools take a path there to mean the same file.
import type { Stats } from "node:fs";
import { join, resolve } from "node:path";
import { entryAt } from "../os/files.ts";
import { contains, withHome } from "../os/paths.ts";

export const TMP = "/tmp";
const MAX_LINKS = 8;

/** The name in /tmp that a path lies under. */
export const topEntryOf = (path: string): string | undefined => (contains(TMP, path) ? path.split("/")[2] : undefined);

/** An entry of the real /tmp is shown on an empty one in the thread's, which has no time. Writing to it gives it one. */
export const isMountPoint = (entry: Stats | undefined): boolean => entry?.mtimeMs === 0;

/** The path by which commands know a file, if it lies in the `folder` that they have as /tmp. */
export const inOwnTmp = (folder: string, real: string): string | undefined =>
  contains(folder, real) ? TMP + real.slice(folder.length) : undefined;

export class ThreadTmp {
  /** Where it really lies. */
  readonly folder: string;
  readonly #create: () => void;

  constructor(folder: string, create: () => void) {
    this.folder = folder;
    this.#create = create;
  }

  /** Whether commands find this absolute path in the thread's /tmp. A name that only the real /tmp has stays that one's. */
  isOwn(path: string): boolean {
    const name = topEntryOf(path);
    if (name === undefined) return path === TMP;
    const own = entryAt(join(this.folder, name));
    return own ? !isMountPoint(own) : !entryAt(join(TMP, name));
  }

  /** Resolves a path as a command would, given how to resolve one on this machine. A link may lead back into /tmp. */
  resolve(cwd: string, path: string, resolver: (cwd: string, path: string) => string): string {
    let real = resolver(cwd, this.#locate(cwd, path));
    for (let links = 0; links < MAX_LINKS && this.#locate(cwd, real) !== real; links++)
      real = resolver(cwd, this.#locate(cwd, real));
    return real;
  }

  /** The path by which commands know a file of the thread's /tmp. Undefined for any other. */
  nameOf(real: string): string | undefined {
    return inOwnTmp(this.folder, real);
  }

  #locate(cwd: string, path: string): string {
    const absolute = resolve(cwd, withHome(path));
    const isInPlace = contains(this.folder, absolute) || (contains(TMP, cwd) && contains(cwd, absolute));
    if (isInPlace || !this.isOwn(absolute)) return path;
    if (!entryAt(this.folder)) this.#create();
    return this.folder + absolute.slice(TMP.length);
  }
}
