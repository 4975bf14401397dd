import type { Dirent } from "node:fs";
import { sep } from "node:path";
import { contains } from "../../os/paths.ts";
import { walkFolders } from "../../os/walk.ts";

/** The search is breadth first. A caller waits for this many folders, and the rest follow in the background. */
const AWAITED_FOLDERS = 10_000;
const MAX_FOLDERS = 200_000;
/** A repeated search is waited for only if it is about this short. */
const FEW_FOLDERS = 200;
/** The pause before the next search, for each folder in the last. It keeps the searching to about 1% of the time. */
const PAUSE_MS_PER_FOLDER = 10;

/** Searches folders for files by their path, again and again, at a cost that stays small however large they are. */
export class FolderSearch {
  readonly #pattern: RegExp;
  readonly #found: (file: string) => void;
  #known: readonly string[] = [];
  #last = { folders: 0, endedAt: -Infinity };
  #running = 0;

  /** `pattern` is given a file's name after its folder's, with a forward slash between. */
  constructor(pattern: RegExp, found: (file: string) => void) {
    this.#pattern = pattern;
    this.#found = found;
  }

  /** Searches those of `folders` that are new, and all of them if that is due. */
  async update(folders: readonly string[]): Promise<void> {
    const added = folders.filter((folder) => !this.#known.some((known) => contains(known, folder)));
    this.#known = folders;
    const { folders: size, endedAt } = this.#last;
    if (this.#running === 0 && performance.now() - endedAt >= size * PAUSE_MS_PER_FOLDER) {
      this.#last.folders = 0;
      const search = this.#search([...added, ...folders.filter((folder) => !added.includes(folder))]);
      if (added.length > 0 || size <= FEW_FOLDERS) await search;
    } else if (added.length > 0) await this.#search(added);
  }

  /** Resolves at the end, or after `AWAITED_FOLDERS`. */
  #search(folders: string[]): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#running++;
    const visit = (path: string, entry: Dirent): boolean => {
      if (entry.isDirectory()) return entry.name !== ".git";
      const parent = entry.parentPath.slice(entry.parentPath.lastIndexOf(sep) + 1);
      if (this.#pattern.test(`${parent}/${entry.name}`)) this.#found(path);
      return false;
    };
    const onProgress = (listed: number): void => (listed >= AWAITED_FOLDERS ? resolve() : undefined);
    void walkFolders(folders, MAX_FOLDERS, visit, onProgress).then((searched) => {
      this.#running--;
      this.#last = { folders: this.#last.folders + searched, endedAt: performance.now() };
      resolve();
    });
    return promise;
  }
}
