import { type FSWatcher, statfsSync, utimesSync, watch } from "node:fs";
import { dirname, join } from "node:path";
import { attempt, codeOf } from "../../base/errors.ts";
import { readSmallFile } from "../../os/files.ts";

/**
 * The file systems whose every change passes through this kernel: ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS, F2FS,
 * bcachefs and eCryptfs. On a network or shared drive, another machine's writes raise no event.
 */
const LOCAL_FILE_SYSTEMS = new Set([
  0xef53, 0x58465342, 0x9123683e, 0x01021994, 0x794c7630, 0x2fc12fc1, 0xf2f52010, 0xca451a4e, 0xf15f,
]);

const DRAIN_TIMEOUT_MS = 2000;

const limitOf = (name: string): number => Number(readSmallFile(`/proc/sys/fs/inotify/${name}`));

/** All watchers of this thread share one queue in the kernel, and Node does not say when that overflows. */
let eventsSoFar = 0;

/**
 * Says which paths changed, so that a scan's cost follows the change. It works only on Linux, where events keep their
 * order, so that one of our own marks the point up to which all have arrived.
 */
export class Watcher {
  readonly #ownFolder: string;
  readonly #changed: () => void;
  readonly #folders = new Map<string, { watcher: FSWatcher; children: Set<string> }>();
  readonly #isLocal = new Map<number, boolean>();
  /** Half of each limit: the editor needs watches too, and not every event in the queue reaches us. */
  readonly #most = { events: limitOf("max_queued_events") / 2, folders: limitOf("max_user_watches") / 2 };
  #own: FSWatcher | undefined;
  #paths = new Set<string>();
  #eventsAtDrain = eventsSoFar;
  #drained: (() => void) | undefined;

  /** `ownFolder` is outside the workspace, and nothing else changes it. */
  constructor(ownFolder: string, changed: () => void) {
    this.#ownFolder = ownFolder;
    this.#changed = changed;
    if (process.platform === "linux") this.#own = attempt(() => this.#watch(ownFolder, () => this.#drained?.()));
  }

  get works(): boolean {
    return this.#own !== undefined;
  }

  has(folder: string): boolean {
    return this.#folders.has(folder);
  }

  /** Call it before reading the folder, so that no change falls between the two. */
  add(folder: string, device: number): void {
    if (!this.works || this.has(folder)) return;
    try {
      const isLocal = this.#isLocal.get(device) ?? LOCAL_FILE_SYSTEMS.has(statfsSync(folder).type);
      this.#isLocal.set(device, isLocal);
      if (!isLocal || this.#folders.size >= this.#most.folders) return this.close();
      const listener = (name: string): void => {
        if (!this.#mayHaveOverflowed) this.#paths.add(join(folder, name));
        this.#changed();
      };
      this.#folders.set(folder, { watcher: this.#watch(folder, listener), children: new Set() });
      this.#folders.get(dirname(folder))?.children.add(folder);
    } catch (error) {
      // The folder's parent reports one that is gone, or that becomes readable.
      if (!["ENOENT", "ENOTDIR", "EACCES"].includes(codeOf(error) ?? "")) this.close();
    }
  }

  /** Stops watching a folder and those beneath it. A watch follows its folder, and would report under the old name. */
  remove(folder: string): void {
    const { watcher, children = [] } = this.#folders.get(folder) ?? {};
    watcher?.close();
    this.#folders.delete(folder);
    this.#folders.get(dirname(folder))?.children.delete(folder);
    for (const child of children) this.remove(child);
  }

  /** The paths that changed since the last call, or undefined if some may be missing. */
  async drain(): Promise<Set<string> | undefined> {
    if (!this.works) return undefined;
    const { promise, resolve } = Promise.withResolvers<boolean>();
    const timer = setTimeout(resolve, DRAIN_TIMEOUT_MS, false);
    this.#drained = () => resolve(true);
    utimesSync(this.#ownFolder, new Date(), new Date());
    const isComplete = (await promise) && !this.#mayHaveOverflowed && this.works;
    clearTimeout(timer);
    // The mark may still come, and would be taken for the next one.
    if (!(await promise) && !this.#mayHaveOverflowed) this.close();
    const paths = this.#paths;
    this.#paths = new Set();
    this.#eventsAtDrain = eventsSoFar;
    return isComplete ? paths : undefined;
  }

  /** Stops watching every folder, until they are added again. */
  clear(): void {
    for (const { watcher } of this.#folders.values()) watcher.close();
    this.#folders.clear();
  }

  close(): void {
    this.clear();
    this.#own?.close();
    this.#own = undefined;
  }

  get #mayHaveOverflowed(): boolean {
    return eventsSoFar - this.#eventsAtDrain >= this.#most.events;
  }

  #watch(folder: string, listener: (name: string) => void): FSWatcher {
    const watcher = watch(folder, (_kind, name) => {
      eventsSoFar++;
      listener(name ?? "");
    });
    return watcher.on("error", () => this.close());
  }
}
