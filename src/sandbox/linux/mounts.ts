// Turns a layout into bubblewrap's mounts.
import { accessSync, closeSync, constants, mkdirSync, openSync, readlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative } from "node:path";
import { attempt } from "../../base/errors.ts";
import { entryAt, readSmallFile } from "../../os/files.ts";
import { ancestry, realPath } from "../../os/paths.ts";
import { contains } from "../boundaries.ts";
import { foldersToPin, outerFirst, type Layout, type PathRule, ruleFor } from "../layout.ts";
import { gitFolderOf } from "../repositories.ts";
import type { Scratch } from "../scratch.ts";
import { isEmptyPlaceholder, markerFolder, reserve } from "./placeholders.ts";

const O_PATH = 0o10000000;
const TMP = "/tmp";

/** Mounts `source` at `path`, or else a file that holds `text`, or else makes a `link`, or else an empty folder. */
export interface Mount {
  path: string;
  source?: string;
  text?: string;
  link?: string;
  writable?: boolean;
}

export interface MountPlan {
  /** Outer ones first. */
  mounts: Mount[];
  /** Releases the placeholders. Call it once nothing is mounted on them. */
  release(): void;
}

/** Commands get a /tmp of their own. What they may read in the real one is mounted in empty, read-only folders. */
export class TmpView {
  readonly #own: string;
  readonly #shown = new Set<string>();

  constructor(scratch: Scratch) {
    this.#own = scratch.slashTmp;
  }

  /** Shows the entries that hold these paths, unless the thread has made its own of that name. */
  show(paths: readonly string[]): void {
    for (const name of paths.filter((path) => contains(TMP, path)).map((path) => path.split("/")[2])) {
      const real = name && entryAt(join(TMP, name));
      if (!name || !real || entryAt(join(this.#own, name)) || !(real.isDirectory() || real.isFile())) continue;
      if (real.isDirectory()) mkdirSync(join(this.#own, name));
      else writeFileSync(join(this.#own, name), "", { flag: "wx" });
      this.#shown.add(name);
    }
  }

  mounts(): Mount[] {
    const kind = (path: string): number => (entryAt(path)?.mode ?? 0) & constants.S_IFMT;
    const shown = [...this.#shown].filter(
      (name) => kind(join(TMP, name)) === constants.S_IFDIR && kind(join(this.#own, name)) === constants.S_IFDIR,
    );
    return [{ path: TMP, source: this.#own, writable: true }, ...shown.map((name) => ({ path: join(TMP, name) }))];
  }
}

function canCreateIn(folder: string): boolean {
  try {
    accessSync(folder, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

function mountFor(rule: PathRule, rules: readonly PathRule[], scratch: Scratch): Mount {
  const { path, access } = rule;
  if (access !== "hidden") {
    return {
      path,
      source: rule.reserved && isEmptyPlaceholder(path) ? scratch.reservedFolder : path,
      writable: access === "write",
    };
  }
  if (rule.copy) return { path, text: rule.copy.text };
  if (rules.some((inner) => (inner.access !== "hidden" || inner.copy) && contains(path, inner.path))) return { path };
  return { path, source: entryAt(path)?.isDirectory() ? scratch.lockedFolder : scratch.lockedFile };
}

/** Makes git ignore placeholder files, which `git add -A` would commit and `git clean` would fail on. */
function ignoredByGit(placeholders: readonly string[]): Mount[] {
  const lists = new Map<string, string>();
  for (const path of placeholders) {
    const checkout = ancestry(dirname(path)).find(gitFolderOf);
    const folder = checkout && gitFolderOf(checkout);
    if (!checkout || !folder || contains(folder, path)) continue;
    const list = join(folder, "info/exclude");
    const pattern = relative(checkout, path).replaceAll(/[\\*?[ ]/g, "\\$&");
    lists.set(list, `${lists.get(list) ?? readSmallFile(list)}\n/${pattern}`);
  }
  const usable = [...lists].filter(([list]) => entryAt(list)?.isFile() && realPath(list) === list);
  return usable.map(([path, text]) => ({ path, text }));
}

export function planMounts({ rules, shortcuts }: Layout, scratch: Scratch, tmp: TmpView): MountPlan {
  const releases: (() => void)[] = [];
  const wanted: PathRule[] = [];
  const placeholders: string[] = [];
  let unguarded: string | undefined;
  for (const rule of rules) {
    const around = ruleFor(dirname(rule.path), rules)?.access;
    if (rule.access === "hidden" && !rule.copy && (around ?? "hidden") === "hidden") continue;
    const hold = rule.reserved && around === "write" ? reserve(rule) : undefined;
    if (hold) releases.push(hold);
    if (hold && !entryAt(rule.path) && canCreateIn(dirname(rule.path))) unguarded = rule.path;
    if (hold && rule.neutralText && entryAt(markerFolder(rule))) {
      wanted.push({ path: markerFolder(rule), access: "read" });
      placeholders.push(rule.path, markerFolder(rule));
    }
    // Links are resolved by now, so one that remains is a loop.
    if (entryAt(rule.path)?.isSymbolicLink() === false) wanted.push(rule);
  }
  const release = (): void => releases.splice(0).forEach((step) => step());
  if (unguarded) {
    release();
    throw new Error(`${unguarded} could not be reserved. Is the disk full?`);
  }
  const pins = new Set(wanted.flatMap((rule) => foldersToPin(rule, rules)));
  const home = realPath(homedir());
  tmp.show([home, ...[...wanted, ...shortcuts].map(({ path }) => path)]);
  const mounts = [
    { path: "/" },
    ...(ruleFor(home, rules) ? [] : [{ path: home }]),
    ...(ruleFor(TMP, rules)?.path === TMP ? [] : tmp.mounts()),
    ...shortcuts.map(({ path, target }) => ({ path, link: target })),
    ...[...pins].map((path) => ({ path, source: path, writable: true })),
    ...wanted.map((rule) => mountFor(rule, rules, scratch)),
    ...ignoredByGit(placeholders),
  ];
  const last = new Map(mounts.map((mount) => [mount.path, mount]));
  return { mounts: outerFirst([...last.values()]), release };
}

/** bubblewrap gets a descriptor, since a running command could swap a link into the path after it was checked. */
export function openSource(path: string): number {
  const descriptor = openSync(path, O_PATH | constants.O_NOFOLLOW);
  const isLink = entryAt(path)?.isSymbolicLink();
  if (!isLink && attempt(() => readlinkSync(`/proc/self/fd/${descriptor}`)) === path) return descriptor;
  closeSync(descriptor);
  throw new Error(`${path} moved while the command was starting. Run it again.`);
}
