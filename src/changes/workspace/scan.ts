import { lstatSync, readdirSync, type Stats } from "node:fs";
import { basename, dirname, sep } from "node:path";
import { attempt, CodeModeError, codeOf } from "../../base/errors.ts";
import { entryAt } from "../../os/files.ts";
import { ancestry, contains, realPath } from "../../os/paths.ts";
import { USUAL_FOLDER_MODE } from "../folders.ts";
import type { Attribution } from "./attribution.ts";
import { Batches, type Difference } from "./batch.ts";
import type { Entry } from "./file-index.ts";
import type { Gap } from "./gaps.ts";
import type { ScanParts } from "./parts.ts";
import { entryFor, read, stampFor } from "./reading.ts";
import { isRebuildable } from "./rebuildable.ts";
import type { Repository } from "./repository.ts";

const MAX_ENTRIES = 1_000_000;

/** What a path takes from the folders above it. */
interface Above extends Required<Pick<Difference, "folders" | "isSilent">> {
  repository: Repository;
}

/** Stands for an entry that cannot even be described. */
const unknown = (gap: Gap): Entry => ({ kind: "file", mode: 0, size: 0, stamp: gap, hash: null, oid: null, gap });

/** Compares the disk with the index, and brings the index up to date. */
export class Scan {
  /** A changed file has another name somewhere, of which no watcher hears. */
  metHardLink = false;
  readonly #parts: ScanParts;
  readonly #batches: Batches;
  /** While a command runs, a changed file is copied at once, since the command may change it again. */
  readonly #copies: boolean;
  #entries = 0;

  constructor(parts: ScanParts, attribution: Attribution) {
    this.#parts = parts;
    this.#batches = new Batches(parts, attribution);
    this.#copies = attribution.hasCommands;
  }

  /** Looks at these paths and all that is beneath them. */
  async run(paths: Iterable<string>): Promise<void> {
    const { index, repositories } = this.#parts;
    const starts = new Map<string, Repository>();
    for (const path of paths) {
      const repository = repositories.find(({ root }) => contains(root, path));
      const start = repository && this.#startFor(path, repository.root);
      if (start) starts.set(start, repository);
    }
    for (const [path, repository] of starts) {
      if (ancestry(dirname(path)).some((folder) => starts.has(folder))) continue;
      const old = index.get(path);
      await this.#visit(path, old, { repository, folders: [], isSilent: !old && path === repository.root });
    }
    await this.#batches.save();
  }

  /** The path, or the folder above it that came or went with it. Undefined if the index leaves it out. */
  #startFor(path: string, root: string): string | undefined {
    if (path === root) return path;
    const folder = dirname(path);
    const entry = this.#parts.index.get(folder);
    if (entry?.gap) return undefined;
    const isAsKnown = entry?.kind === "folder" && entryAt(folder)?.isDirectory() && realPath(folder) === folder;
    return isAsKnown ? path : this.#startFor(folder, root);
  }

  /** Gives nothing to wait for if the path is an unchanged file, which nearly all are. */
  #visit(path: string, old: Entry | undefined, above: Above): Promise<void> | undefined {
    if (++this.#entries > MAX_ENTRIES)
      throw new CodeModeError("limit_exceeded", "The workspace has over 1,000,000 files and folders.");
    let stats: Stats | undefined;
    let gap: Gap | undefined;
    try {
      stats = lstatSync(path, { throwIfNoEntry: false });
      if (!stats && !old?.hash && path.includes("\ufffd")) gap = "oddName";
    } catch (error) {
      if (codeOf(error) !== "ENOTDIR") gap = "unreadable";
    }
    if (stats && !stats.isDirectory() && old?.stamp === stampFor(stats) && old.kind !== "folder") return undefined;
    // A `.git` file can name a git folder with any name.
    if (stats && (basename(path).toLowerCase() === ".git" || path === above.repository.checkout?.common)) gap = "git";
    if (stats && this.#parts.skipped.has(path)) gap = "own";
    if (gap && old?.stamp === gap) return undefined;
    if (!gap && stats?.isDirectory()) return this.#visitFolder(path, old, stats, above);
    this.metHardLink ||= (stats?.nlink ?? 0) > 1;
    return this.#changed(path, old, gap ? unknown(gap) : stats && entryFor(stats), above);
  }

  /** For a path that is not a folder now. */
  async #changed(path: string, old: Entry | undefined, now: Entry | undefined, above: Above): Promise<void> {
    const { folders, isSilent } = above;
    const wasFolder = old?.kind === "folder" && !old.gap;
    if (wasFolder) await this.#remove(path, old, [], isSilent, !now);
    if (!now && (wasFolder || !old)) return;
    const { entry: after, bytes } = now && this.#copies ? read(path, now) : { entry: now, bytes: undefined };
    const removed = wasFolder ? [{ path, mode: old.mode }] : [];
    await this.#batches.add({ path, before: wasFolder ? undefined : old, after, bytes, folders, removed, isSilent });
  }

  async #visitFolder(path: string, old: Entry | undefined, stats: Stats, above: Above): Promise<void> {
    const { index, watcher, repositories } = this.#parts;
    const wasCovered = old?.kind === "folder" && !old.gap;
    watcher.add(path, stats.dev);
    const names = attempt(() => readdirSync(path));
    // A command must not be able to take a folder out of the index, and then empty it unseen.
    const mayBeLeftOut = !(wasCovered && this.#copies) && !repositories.some(({ root }) => root === path);
    const isLeftOut = !names || (mayBeLeftOut && (await isRebuildable(path, names, above.repository)));
    const after = {
      ...(entryFor(stats) as Entry),
      gap: isLeftOut ? (names ? "rebuildable" : "unreadable") : null,
    } as Entry;
    const { folders, isSilent } = above;
    let before = old;

    if (old && old.kind !== "folder") {
      await this.#batches.add({ path, before, after: undefined, folders: [path], isSilent });
      before = undefined;
    }
    if (isLeftOut) {
      watcher.remove(path);
      if (wasCovered) await this.#remove(path, old, [], true, false);
      if (before?.gap !== after.gap || before.stamp !== after.stamp)
        await this.#batches.add({ path, before, after, isSilent });
      return;
    }

    // Files that were there all along must not seem new: undoing that would delete them.
    const isAdopted = isSilent || !!before?.gap;
    const isShown = before ? before.mode !== after.mode : !old && names.length === 0;
    const own = { path, before, after, folders, isSilent: isAdopted || !isShown };
    const isChanged = !wasCovered || isShown;
    if (isChanged && !isAdopted) await this.#batches.add(own);
    const known = index.childrenOf(path);
    const beneath = { ...above, folders: before ? [] : [path, ...folders], isSilent: isAdopted };
    for (const name of new Set([...names, ...known.keys()])) {
      const visiting = this.#visit(path + sep + name, known.get(name), beneath) ?? this.#parts.pause();
      if (visiting) await visiting;
    }
    // This comes last so that, after a crash, the rest of the folder is adopted too.
    if (isChanged && isAdopted) await this.#batches.add(own);
  }

  /** Takes a folder and all that was in it out of the index. An empty one that `isGone` is a change by itself. */
  async #remove(
    path: string,
    old: Entry,
    above: NonNullable<Difference["removed"]>,
    isSilent: boolean,
    isGone: boolean,
  ): Promise<void> {
    this.#parts.watcher.remove(path);
    const children = this.#parts.index.childrenOf(path);
    const removed = old.mode === USUAL_FOLDER_MODE ? above : [...above, { path, mode: old.mode }];
    for (const [name, before] of children) {
      const child = path + sep + name;
      if (before.kind === "folder" && !before.gap) await this.#remove(child, before, removed, isSilent, true);
      else await this.#batches.add({ path: child, before, after: undefined, removed, isSilent });
    }
    const isShown = isGone && children.size === 0;
    await this.#batches.add({ path, before: old, after: undefined, removed: above, isSilent: isSilent || !isShown });
    await this.#parts.pause();
  }
}
