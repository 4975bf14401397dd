import { readdir } from "node:fs/promises";
import { sep } from "node:path";

/** Few enough that other work on files does not queue behind them. */
const FOLDERS_AT_ONCE = 16;
/** The search is breadth first. A caller waits for this many folders, and the rest follow in the background. */
const AWAITED_FOLDERS = 5000;
const MAX_FOLDERS = 200_000;
/** A repeated search is waited for only if it is about this short. */
const FEW_FOLDERS = 200;
/** The pause before the next search, for each folder in the last. It keeps the searching to about 1% of the time. */
const PAUSE_MS_PER_FOLDER = 10;

/** Searches folders for files by their path, again and again, at a cost that stays small however large they are. */
export class FolderSearch {
  readonly #pattern: RegExp;
  readonly #found: (file: string) => void;
  #known = new Set<string>();
  #last = { folders: 0, endedAt: -Infinity };
  #running = 0;

  /** `pattern` is given a file's name after its folder's, with a forward slash between. */
  constructor(pattern: RegExp, found: (file: string) => void) {
    this.#pattern = pattern;
    this.#found = found;
  }

  /** Searches those of `folders` that are new, and all of them if that is due. */
  async update(folders: readonly string[]): Promise<void> {
    const added = folders.filter((folder) => !this.#known.has(folder));
    this.#known = new Set(folders);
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
    void this.#walk(folders, resolve).then((searched) => {
      this.#running--;
      this.#last = { folders: this.#last.folders + searched, endedAt: performance.now() };
      resolve();
    });
    return promise;
  }

  async #walk(queue: string[], farEnough: () => void): Promise<number> {
    for (let done = 0; done < queue.length;) {
      const batch = queue.slice(done, done + FOLDERS_AT_ONCE);
      await Promise.all(batch.map((folder) => this.#list(folder, queue)));
      if ((done += batch.length) >= AWAITED_FOLDERS) farEnough();
    }
    return queue.length;
  }

  async #list(folder: string, queue: string[]): Promise<void> {
    const parent = folder.slice(folder.lastIndexOf(sep) + 1);
    // What we cannot list, a command cannot list either.
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
      if (entry.isDirectory()) {
        if (entry.name !== ".git" && queue.length < MAX_FOLDERS) queue.push(folder + sep + entry.name);
      } else if (this.#pattern.test(`${parent}/${entry.name}`)) this.#found(folder + sep + entry.name);
    }
  }
}
