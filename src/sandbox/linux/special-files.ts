// Finds the sockets and named pipes in a workspace by their file type, reading again only the folders that changed.
import { type FSWatcher, watch } from "node:fs";
import { basename, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { attempt } from "../../base/errors.ts";
import { entryAt, nonFilesIn } from "../../os/files.ts";
import { stampOf } from "../../os/stamp.ts";

/** The system limits each user's watches, and the editor needs most of them. */
const MAX_WATCHES = 2048;
const MAX_FOLDERS = 100_000;
/** These hold many folders and seldom a socket, so the watches go to the others, and commands wait only briefly for them. */
const BULK = /^(node_modules|objects|site-packages|\.venv)$/;
const BULK_MS = { beforeCommand: 150, inBackground: 5 };
/** A folder that changed this recently may change again and keep its times. */
const SETTLE_MS = 2000;

interface Folder {
  path: string;
  isBulk: boolean;
  identity?: string;
  stamp?: string | undefined;
  watcher?: FSWatcher | undefined;
  folders: Map<string, Folder>;
}

export class SpecialFiles {
  readonly #root: Folder;
  readonly #found = new Map<Folder, string[]>();
  readonly #changed = new Set<Folder>();
  readonly #all = new Set<Folder>();
  #watches = 0;
  #later: NodeJS.Timeout | undefined;

  constructor(root: string) {
    this.#root = this.#add(root, false);
  }

  /** Sees all that has happened in watched folders. `isThorough` also compares the times of every folder. */
  async find(isThorough: boolean): Promise<string[]> {
    // The changes that the system has queued are delivered in the next turn of the event loop.
    await setImmediate().then(() => setImmediate());
    const hasMoved = [...this.#found.values()].flat().some((path) => !entryAt(path));
    // Where not even the root can be watched, times are all that there is.
    if (isThorough || hasMoved || (!this.#root.watcher && !this.#changed.has(this.#root)))
      for (const folder of this.#all) this.#compare(folder);
    // A set also gives what is added meanwhile, so this goes level by level.
    for (const folder of this.#changed) if (!folder.isBulk) this.#read(folder);
    this.#readBulk(BULK_MS.beforeCommand);
    return [...this.#found.values()].flat();
  }

  #readBulk(ms: number): void {
    const deadline = performance.now() + ms;
    clearTimeout(this.#later);
    for (const folder of this.#changed) {
      if (folder.isBulk) this.#read(folder);
      if (performance.now() < deadline) continue;
      this.#later = setTimeout(() => this.#readBulk(BULK_MS.inBackground), 1);
      return;
    }
  }

  #compare(folder: Folder): void {
    if (folder.stamp !== stampOf(entryAt(folder.path))) this.#changed.add(folder);
  }

  #add(path: string, isBulk: boolean): Folder {
    const folder = { path, isBulk, folders: new Map() };
    this.#all.add(folder);
    this.#changed.add(folder);
    return folder;
  }

  #read(folder: Folder): void {
    const { path, folders } = folder;
    this.#changed.delete(folder);
    const stats = entryAt(path);
    const identity = `${stats?.ino} ${stats?.birthtimeMs}`;
    // Another folder has taken its name, so the watches below it are on the wrong ones.
    if (identity !== folder.identity) for (const inner of folders.values()) this.#remove(inner, folder);
    folder.identity = identity;
    folder.stamp = Date.now() - (stats?.ctimeMs ?? 0) > SETTLE_MS ? stampOf(stats) : undefined;
    this.#unwatch(folder);
    if (stats?.isDirectory()) this.#watch(folder);

    const entries = stats?.isDirectory() ? nonFilesIn(path) : [];
    const names = new Set(entries.filter((entry) => entry.isDirectory()).map(({ name }) => name));
    for (const [name, inner] of folders) {
      if (!names.has(name)) this.#remove(inner, folder);
      else if (!inner.watcher) this.#compare(inner);
    }
    const limit = folder.isBulk ? MAX_FOLDERS / 2 : MAX_FOLDERS;
    for (const name of names)
      if (!folders.has(name) && this.#all.size < limit)
        folders.set(name, this.#add(join(path, name), folder.isBulk || BULK.test(name)));
    const special = entries.filter((entry) => entry.isSocket() || entry.isFIFO()).map(({ name }) => join(path, name));
    if (special.length > 0) this.#found.set(folder, special);
    else this.#found.delete(folder);
  }

  /** The watch ends with its first event, so that a build's thousands of others cost nothing. */
  #watch(folder: Folder): void {
    if (folder.isBulk || this.#watches >= MAX_WATCHES) return;
    const changed = (): void => {
      this.#unwatch(folder);
      if (this.#all.has(folder)) this.#changed.add(folder);
    };
    folder.watcher = attempt(() => watch(folder.path, { persistent: false }, changed).on("error", changed));
    if (folder.watcher) this.#watches++;
  }

  #unwatch(folder: Folder): void {
    if (folder.watcher) this.#watches--;
    folder.watcher?.close();
    folder.watcher = undefined;
  }

  #remove(folder: Folder, above: Folder): void {
    for (const inner of folder.folders.values()) this.#remove(inner, folder);
    above.folders.delete(basename(folder.path));
    this.#unwatch(folder);
    for (const list of [this.#all, this.#changed, this.#found]) list.delete(folder);
  }
}
