// The sandbox hides paths, not patterns, so the private files in a folder are looked for before a command starts.
import type { Dirent } from "node:fs";
import { getOrInsert } from "../base/maps.ts";
import { walkFolders } from "../os/walk.ts";

/** A larger tree is searched only this far, from the top down. */
const MAX_FOLDERS = 50_000;
/** A tree of this size is searched for every command. */
const SMALL_TREE = 500;
/** A larger one's result is kept for this many times as long as the search took, which bounds what searching costs. */
const KEPT_FOR = 20;
const SKIPPED = new Set([".git", "node_modules"]);

export type IsPrivate = (path: string, entry: Dirent) => boolean;

async function search(root: string, isPrivate: IsPrivate): Promise<{ found: string[]; folders: number }> {
  const found: string[] = [];
  const folders = await walkFolders([root], MAX_FOLDERS, (path, entry) => {
    if (!isPrivate(path, entry)) return !SKIPPED.has(entry.name);
    found.push(path);
    return false;
  });
  return { found: found.sort(), folders };
}

export class PrivateScan {
  readonly #results = new Map<string, Promise<string[]>>();

  /** `kind` stands for `isPrivate`: searches of one folder for one kind share their result. */
  find(root: string, kind: string, isPrivate: IsPrivate): Promise<string[]> {
    const key = `${root}\0${kind}`;
    return getOrInsert(this.#results, key, () => this.#search(key, root, isPrivate));
  }

  async #search(key: string, root: string, isPrivate: IsPrivate): Promise<string[]> {
    const began = performance.now();
    const { found, folders } = await search(root, isPrivate);
    if (folders <= SMALL_TREE) this.#results.delete(key);
    else setTimeout(() => this.#results.delete(key), (performance.now() - began) * KEPT_FOR).unref();
    return found;
  }
}
