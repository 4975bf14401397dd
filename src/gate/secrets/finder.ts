import { sep } from "node:path";
import { contains, outermost } from "../../os/paths.ts";
import { MAY_HOLD_SECRETS } from "./files.ts";
import { FolderSearch } from "./folder-search.ts";

/** With no watcher, the index looks at every file for each answer. After two answers slower than this, it gets a rest. */
const SLOW_INDEX_MS = 200;
/** The rest is this many times as long as the last answer took. */
const REST_FACTOR = 20;

/** The workspace's index of files. */
export interface FileIndex {
  readonly isStarted: boolean;
  /** The folders that it has all of, but for `unindexed`. */
  readonly roots: readonly string[];
  findFiles(pattern: RegExp): Promise<{ files: readonly string[]; unindexed: readonly string[] }>;
}

/** Finds the files that may hold secrets: in the index, and by a search of the folders that it leaves out. */
export class SecretFileFinder {
  readonly #roots: () => readonly string[];
  readonly #index: FileIndex;
  readonly #searched = new Set<string>();
  readonly #search = new FolderSearch(MAY_HOLD_SECRETS, (file) => this.#searched.add(file));
  #lastTookMs = 0;
  #restsUntil = -Infinity;

  constructor(roots: () => readonly string[], index: FileIndex) {
    this.#roots = roots;
    this.#index = index;
  }

  /**
   * May repeat files, or leave out those that it gave before. Only a command starts the index, which costs more than
   * one search, and which a thread that only reads has no use for.
   */
  async find(isForCommand: boolean): Promise<string[]> {
    const began = performance.now();
    if (began < this.#restsUntil) return this.#takeSearched();
    const usesIndex = isForCommand || this.#index.isStarted;
    const { files = [], unindexed = [] } = usesIndex ? await this.#index.findFiles(MAY_HOLD_SECRETS) : {};
    const tookMs = performance.now() - began;
    if (Math.min(tookMs, this.#lastTookMs) > SLOW_INDEX_MS) this.#restsUntil = began + tookMs * REST_FACTOR;
    this.#lastTookMs = tookMs;

    const indexed = usesIndex ? this.#index.roots : [];
    const others = this.#roots().filter(
      (root) => !indexed.includes(root) && !(root + sep).includes(`${sep}.git${sep}`),
    );
    const unindexedRoots = outermost(others);
    await this.#search.update([
      ...unindexedRoots,
      ...unindexed.filter((folder) => !unindexedRoots.some((root) => contains(root, folder))),
    ]);
    return [...files, ...this.#takeSearched()];
  }

  #takeSearched(): string[] {
    const files = [...this.#searched];
    this.#searched.clear();
    return files;
  }
}
