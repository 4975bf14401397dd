// Turns a layout into bubblewrap's mounts.
import { lstatSync, lutimesSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { entryAt } from "../../os/files.ts";
import { contains, realPath } from "../../os/paths.ts";
import { workspaceFilesIn } from "../guards.ts";
import { foldersToPin, isVisible, outerFirst, type Layout, type PathRule, ruleFor } from "../layout.ts";
import type { ProtectedNames } from "../planted/name-watch.ts";
import type { Scratch } from "../scratch.ts";
import { isMountPoint, TMP, topEntryOf } from "../thread-tmp.ts";

/** Mounts `source` at `path`, or else a file that holds `text`, or else makes a `link`, or else an empty folder. */
export interface Mount {
  path: string;
  source?: string;
  text?: string;
  link?: string;
  writable?: boolean;
  /** For an empty folder: it cannot even be opened. */
  locked?: boolean;
}

export interface MountPlan {
  /** Outer ones first. */
  mounts: Mount[];
  /** Those that we made in the thread's /tmp. A command that has nothing mounted on one can remove it. */
  mountPoints: string[];
  /** Those that are missing can have no mount, and have to be watched. */
  names: ProtectedNames;
}

/** Commands get a /tmp of their own. What they may read in the real one is mounted in empty, read-only folders. */
function planTmp(shown: readonly string[], { temp }: Scratch): Pick<MountPlan, "mounts" | "mountPoints"> {
  const names = [...new Set(shown.flatMap((path) => topEntryOf(path) ?? []))];
  const folders = names.filter((name) => entryAt(join(TMP, name))?.isDirectory());
  const files = names.filter((name) => entryAt(join(TMP, name))?.isFile());
  const mountPoints = [...folders, ...files].map((name) => {
    const [path, isFolder] = [join(temp, name), folders.includes(name)];
    // Not `entryAt`: a plan that had seen it missing would be out of date as soon as it is made.
    const entry = lstatSync(path, { throwIfNoEntry: false });
    if (isMountPoint(entry) && entry?.isDirectory() === isFolder) return path;
    if (entry) renameSync(path, `${path}.own-${Date.now()}`);
    if (isFolder) mkdirSync(path);
    else writeFileSync(path, "", { flag: "wx" });
    lutimesSync(path, 0, 0);
    return path;
  });
  const empty = folders.map((name) => ({ path: join(TMP, name) }));
  return { mounts: [{ path: TMP, source: temp, writable: true }, ...empty], mountPoints };
}

/** Of two mounts at one path, the later counts. */
const inOrder = (mounts: readonly Mount[]): Mount[] =>
  outerFirst([...new Map(mounts.map((mount) => [mount.path, mount])).values()]);

const pinsFor = (guarded: readonly PathRule[], rules: readonly PathRule[]): Mount[] =>
  [...new Set(guarded.flatMap((rule) => foldersToPin(rule, rules)))].map((path) => ({
    path,
    source: path,
    writable: true,
  }));

function mountFor(rule: PathRule, rules: readonly PathRule[], scratch: Scratch): Mount {
  const { path, access } = rule;
  if (access !== "hidden") return { path, source: path, writable: access === "write" };
  if (rule.copy) return { path, text: rule.copy.text };
  if (rules.some((inner) => (inner.access !== "hidden" || inner.copy) && contains(path, inner.path))) return { path };
  return entryAt(path)?.isDirectory() ? { path, locked: true } : { path, source: scratch.lockedFile };
}

export function planMounts(
  { rules: all, shortcuts, throwaway, newGitFolders }: Layout,
  scratch: Scratch,
  roots: readonly string[],
): MountPlan {
  // Commands have the thread's temporary folder as /tmp, and not where it really lies.
  const rules = all.filter(({ path }) => !contains(scratch.root, path));
  const wanted: PathRule[] = [];
  const writable = roots.filter((root) => ruleFor(root, rules)?.access === "write");
  const names: ProtectedNames = {
    missing: [],
    present: writable.flatMap(workspaceFilesIn),
    granted: newGitFolders,
    roots: writable,
  };
  for (const rule of rules) {
    const around = ruleFor(dirname(rule.path), rules)?.access;
    if (rule.access === "hidden" && !rule.copy && (around ?? "hidden") === "hidden") continue;
    const entry = entryAt(rule.path);
    if (rule.reserved && around === "write") names[entry ? "present" : "missing"].push(rule.path);
    // Links are resolved by now, so one that remains is a loop.
    if (entry?.isSymbolicLink() === false) wanted.push(rule);
  }
  const home = realPath(homedir());
  const shown = [home, ...[...wanted, ...shortcuts].map(({ path }) => path)];
  const tmp = ruleFor(TMP, rules)?.path === TMP ? { mounts: [], mountPoints: [] } : planTmp(shown, scratch);
  const mounts = inOrder([
    { path: "/" },
    ...(ruleFor(home, rules) ? [] : [{ path: home }]),
    ...tmp.mounts,
    ...throwaway.map((path) => ({ path, writable: true })),
    ...shortcuts.map(({ path, target }) => ({ path, link: target })),
    ...pinsFor(wanted, rules),
    ...wanted.map((rule) => mountFor(rule, rules, scratch)),
  ]);
  return { mounts, mountPoints: tmp.mountPoints, names };
}

/** Adds a cover for each of these files that a command would see. */
export function cover(
  mounts: Mount[],
  files: readonly string[],
  rules: readonly PathRule[],
  scratch: Scratch,
): { mounts: Mount[]; covered: string[] } {
  // A rule for /tmp itself is rare, and one for a folder above it does not show the real /tmp.
  const isShown = (path: string): boolean =>
    isVisible(path, rules) && (!contains(TMP, path) || contains(TMP, ruleFor(path, rules)?.path ?? ""));
  const covered = files.filter((path) => isShown(path) && !contains(scratch.root, path));
  if (covered.length === 0) return { mounts, covered };
  const pins = pinsFor(
    covered.map((path) => ({ path, access: "hidden" })),
    rules,
  );
  return {
    mounts: inOrder([...pins, ...mounts, ...covered.map((path) => ({ path, source: scratch.lockedFile }))]),
    covered,
  };
}
