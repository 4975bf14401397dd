// Reads git's own files, and never runs git.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { attempt } from "../base/errors.ts";
import type { Heads } from "../journal/change-records.ts";
import { readSmallFile } from "../os/files.ts";
import { ancestry } from "../os/paths.ts";
import { commonFolder, worktreeGitFolder } from "../sandbox/repositories.ts";

export interface Checkout {
  /** The top of the work tree. */
  top: string;
  /** The git folder with its index and HEAD. */
  own: string;
  /** The git folder with the objects, which worktrees share. */
  common: string;
}

/** The checkout that git would use in `folder`. */
export function findCheckout(folder: string): Checkout | undefined {
  for (const top of ancestry(folder)) {
    const own = worktreeGitFolder(top);
    const common = commonFolder(own);
    if (common) return { top, own, common };
  }
  return undefined;
}

/** Empty if HEAD is detached, and undefined if the name is in a reftable, which is binary. */
export function branchOf({ own }: Checkout): string | undefined {
  const name = /^ref: refs\/heads\/(\S+)/.exec(readSmallFile(join(own, "HEAD")))?.[1] ?? "";
  return name === ".invalid" ? undefined : name;
}

/** The commit that HEAD names, or an empty string before the first. */
export function commitOf({ own, common }: Checkout): string {
  const head = readSmallFile(join(own, "HEAD")).trim();
  const branch = /^ref: (refs\/\S+)/.exec(head)?.[1];
  if (!branch) return head;
  // Reftables are binary. The list of them changes with any reference, which errs on the side of asking.
  const loose = readSmallFile(join(common, branch)) || readSmallFile(join(common, "reftable/tables.list"));
  if (loose) return loose.trim();
  const packed = attempt(() => readFileSync(join(common, "packed-refs"), "utf8")) ?? "";
  const end = packed.indexOf(` ${branch}\n`);
  return end < 0 ? "" : packed.slice(packed.lastIndexOf("\n", end) + 1, end);
}

/** A short text that changes when HEAD moves to another commit in the repository around `folder`. */
function headOf(folder: string): string {
  const checkout = findCheckout(folder);
  return checkout ? commitOf(checkout).slice(-64) : "";
}

export function headsOf(folders: Iterable<string>): Heads {
  return Object.fromEntries(Array.from(new Set(folders), (folder) => [folder, headOf(folder)]));
}

/** For the repositories that hold these files. One in none counts as in `workspace`, which may yet become one. */
export function headsAround(files: readonly string[], workspace: string): Heads {
  const tops = new Map<string, string>();
  function topOf(folder: string): string {
    if (!tops.has(folder)) {
      const isTop = existsSync(join(folder, ".git"));
      tops.set(folder, isTop ? folder : dirname(folder) === folder ? workspace : topOf(dirname(folder)));
    }
    return tops.get(folder) ?? workspace;
  }
  return headsOf(files.map((file) => topOf(dirname(file))));
}

export function hasHeadMoved(changes: readonly { heads: Heads | undefined }[]): boolean {
  const recorded = [...new Set(changes.map(({ heads }) => heads))].flatMap((heads) => Object.entries(heads ?? {}));
  const now = headsOf(recorded.map(([folder]) => folder));
  return recorded.some(([folder, commit]) => now[folder] !== commit);
}
