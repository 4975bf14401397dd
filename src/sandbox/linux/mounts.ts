// Turns a layout into bubblewrap's mounts.
import { constants, mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { entryAt } from "../../os/files.ts";
import { realPath } from "../../os/paths.ts";
import { contains } from "../boundaries.ts";
import { foldersToPin, outerFirst, type Layout, type PathRule, ruleFor } from "../layout.ts";
import type { ProtectedNames } from "../planted/name-watch.ts";
import type { Scratch } from "../scratch.ts";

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
  /** Those that are missing can have no mount, and have to be watched. */
  names: ProtectedNames;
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

function mountFor(rule: PathRule, rules: readonly PathRule[], scratch: Scratch): Mount {
  const { path, access } = rule;
  if (access !== "hidden") return { path, source: path, writable: access === "write" };
  if (rule.copy) return { path, text: rule.copy.text };
  if (rules.some((inner) => (inner.access !== "hidden" || inner.copy) && contains(path, inner.path))) return { path };
  return { path, source: entryAt(path)?.isDirectory() ? scratch.lockedFolder : scratch.lockedFile };
}

export function planMounts(
  { rules, shortcuts, throwaway, newGitFolders }: Layout,
  scratch: Scratch,
  tmp: TmpView,
): MountPlan {
  const wanted: PathRule[] = [];
  const names: ProtectedNames = { missing: [], present: [], granted: newGitFolders };
  for (const rule of rules) {
    const around = ruleFor(dirname(rule.path), rules)?.access;
    if (rule.access === "hidden" && !rule.copy && (around ?? "hidden") === "hidden") continue;
    const entry = entryAt(rule.path);
    if (rule.reserved && around === "write") names[entry ? "present" : "missing"].push(rule.path);
    // Links are resolved by now, so one that remains is a loop.
    if (entry?.isSymbolicLink() === false) wanted.push(rule);
  }
  const pins = new Set(wanted.flatMap((rule) => foldersToPin(rule, rules)));
  const home = realPath(homedir());
  tmp.show([home, ...[...wanted, ...shortcuts].map(({ path }) => path)]);
  const mounts = [
    { path: "/" },
    ...(ruleFor(home, rules) ? [] : [{ path: home }]),
    ...(ruleFor(TMP, rules)?.path === TMP ? [] : tmp.mounts()),
    ...throwaway.map((path) => ({ path, writable: true })),
    ...shortcuts.map(({ path, target }) => ({ path, link: target })),
    ...[...pins].map((path) => ({ path, source: path, writable: true })),
    ...wanted.map((rule) => mountFor(rule, rules, scratch)),
  ];
  const last = new Map(mounts.map((mount) => [mount.path, mount]));
  return { mounts: outerFirst([...last.values()]), names };
}
