import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { CodeModeError, messageOf } from "../base/errors.ts";
import { getOrInsert } from "../base/maps.ts";
import { workspaceFolderIn, workspacesIn } from "../os/home.ts";
import { contains, realPath } from "../os/paths.ts";
import type { Unstaged } from "../policy/rules/operands.ts";
import type { WorkspaceScope } from "../policy/workspace-scope.ts";
import type { NotCovered } from "../protocol/app/changes.ts";
import { MIB } from "../protocol/host/limits.ts";
import type { ThreadId } from "../protocol/ids.ts";
import { type InputOf, type ResultOf, WorkerLink } from "./worker-link.ts";
import type { Method } from "./workspace/calls.ts";
import type { Progress } from "./workspace/copying.ts";
import type { FoundFiles } from "./workspace/workspace-files.ts";

const HOME_FOLDER = "The workspace holds your whole home folder, which is too much to copy. Open a project's folder.";

/** One workspace's index of files and their copies, which all of its threads and processes share. */
export class UndoStore {
  readonly workspace: WorkspaceScope;
  readonly #all: UndoStores;
  readonly #binDir: string;
  readonly #key = randomUUID();
  readonly #home = realPath(homedir());
  #link: WorkerLink | undefined;
  #isClosed = false;

  constructor(workspace: WorkspaceScope, binDir: string, all: UndoStores) {
    this.workspace = workspace;
    this.#binDir = binDir;
    this.#all = all;
  }

  get isStarted(): boolean {
    return this.#link !== undefined;
  }

  /** The workspace's folders that undo covers. */
  get roots(): string[] {
    return this.#allRoots.filter((root) => !contains(root, this.#home));
  }

  /** The workspace's folders that undo cannot cover, each with the reason. */
  get uncoveredRoots(): NotCovered[] {
    return this.#allRoots.filter((root) => contains(root, this.#home)).map((path) => ({ path, why: HOME_FOLDER }));
  }

  get #allRoots(): string[] {
    return [this.workspace.folder, ...this.workspace.otherRoots()];
  }

  async call<Name extends Method>(
    method: Name,
    input: InputOf<Name>,
    showProgress?: (progress: Progress) => void,
  ): Promise<ResultOf<Name>> {
    if (this.#isClosed) throw new CodeModeError("cancelled", "Code Mode is closing.");
    const { folder, boundaries } = this.workspace;
    const { home, hidden } = boundaries;
    const place = {
      key: this.#key,
      home,
      quotaBytes: this.#all.quotaBytes,
      folder: workspaceFolderIn(home, folder),
      roots: this.roots,
      skipped: [home, ...hidden].filter((path) => !contains(path, folder)),
    };
    return (this.#link ??= WorkerLink.in(this.#binDir)).call(place, method, input, showProgress);
  }

  /** See `UndoStores.claim`. It starts this one, since a command of another process may be running in the workspace. */
  claim(paths: readonly string[]): Promise<() => void> {
    this.#link ??= WorkerLink.in(this.#binDir);
    return this.#all.claim(paths);
  }

  /** Undefined if all that is at or beneath these resolved paths is saved or rebuildable, and holds no `.git`. */
  async whyNotCovered(paths: readonly string[]): Promise<NotCovered | undefined> {
    const uncovered = this.uncoveredRoots.find((root) => paths.some((path) => contains(root.path, path)));
    return uncovered ?? this.call("whyNotCovered", paths).catch((error: unknown) => this.failure(error));
  }

  /** Undefined if each of these files is staged as the last commit or the work tree has it. */
  whyOnlyStaged(unstaged: readonly Unstaged[]): Promise<NotCovered | undefined> {
    return this.call("whyOnlyStaged", unstaged).catch((error: unknown) => this.failure(error));
  }

  /** The files and links whose path from their root matches, as they are now. This copies nothing, and never rejects. */
  async findFiles(pattern: RegExp): Promise<FoundFiles> {
    const { files, unindexed } = await this.call("findFiles", pattern).catch(() => ({
      files: [],
      unindexed: this.roots,
    }));
    return { files, unindexed: [...unindexed, ...this.uncoveredRoots.map(({ path }) => path)] };
  }

  /** Frees the copies of a thread that is gone, and all of them with the workspace's last thread. */
  async threadDeleted(id: ThreadId): Promise<void> {
    const { folder, boundaries } = this.workspace;
    if (!existsSync(workspacesIn(boundaries.home))) return;
    await this.call("threadDeleted", id);
    // Otherwise the next file that the person saves would make the folder again.
    if (!existsSync(workspaceFolderIn(boundaries.home, folder))) this.#link = undefined;
  }

  /** A scan that failed leaves nothing covered. */
  failure(error: unknown): NotCovered {
    return { path: this.workspace.folder, why: `Its files could not be copied: ${messageOf(error)}` };
  }

  async close(): Promise<void> {
    const closed = this.isStarted && !this.#isClosed ? this.call("close", undefined) : undefined;
    this.#isClosed = true;
    await closed?.catch(() => {});
  }
}

/** The undo stores of one owner's workspaces. */
export class UndoStores {
  readonly #binDir: string;
  readonly #quotaMiB: () => number;
  readonly #byFolder = new Map<string, UndoStore>();

  constructor(binDir: string, quotaMiB: () => number) {
    this.#binDir = binDir;
    this.#quotaMiB = quotaMiB;
  }

  /** For each workspace. */
  get quotaBytes(): number {
    return this.#quotaMiB() * MIB;
  }

  of(workspace: WorkspaceScope): UndoStore {
    return getOrInsert(this.#byFolder, workspace.folder, () => new UndoStore(workspace, this.#binDir, this));
  }

  /**
   * Says that an edit tool, an undo or the person is about to change these paths, so that no command which runs
   * meanwhile is taken for the author. Call the result once they have. `isLate`: they just have. It never rejects.
   */
  async claim(paths: readonly string[], isLate = false): Promise<() => void> {
    const id = randomUUID();
    const near = [...this.#byFolder.values()].filter(
      ({ isStarted, roots }) => isStarted && roots.some((root) => paths.some((path) => contains(root, path))),
    );
    await Promise.allSettled(near.map((undoStore) => undoStore.call("claim", { id, paths, isLate })));
    return () => void Promise.allSettled(near.map((undoStore) => undoStore.call("release", id)));
  }

  async close(): Promise<void> {
    await Promise.all(Array.from(this.#byFolder.values(), (undoStore) => undoStore.close()));
  }
}
