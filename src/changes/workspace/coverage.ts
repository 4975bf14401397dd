import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { attempt } from "../../base/errors.ts";
import { ancestry, contains } from "../../os/paths.ts";
import type { Unstaged } from "../../policy/rules/operands.ts";
import type { NotCovered } from "../../protocol/app/changes.ts";
import { findCheckout } from "../checkout.ts";
import { GAPS } from "./gaps.ts";
import type { ScanParts } from "./parts.ts";
import { Repository } from "./repository.ts";

/** The index has nothing of a rebuildable folder, and people do work in checkouts inside them. */
async function gitFolderAt(path: string, parts: ScanParts): Promise<string | undefined> {
  if (basename(path).toLowerCase() === ".git") return path;
  await parts.pause();
  for (const entry of attempt(() => readdirSync(path, { withFileTypes: true })) ?? []) {
    const mayLead = entry.isDirectory() || entry.name === ".git";
    const found = mayLead && (await gitFolderAt(join(path, entry.name), parts));
    if (found) return found;
  }
  return undefined;
}

/** The first thing at or beneath a path that undo could not bring back and no build would. The index is up to date. */
export async function whyNotCovered(path: string, parts: ScanParts): Promise<NotCovered | undefined> {
  if (!parts.repositories.some(({ root }) => contains(root, path)))
    return { path, why: "It is outside the workspace." };
  for (const { path: at, gap } of parts.index.withGaps()) {
    if (!gap || !(contains(path, at) || contains(at, path))) continue;
    if (gap !== "rebuildable") return { path: at, why: GAPS[gap] };
    const deepest = contains(at, path) ? path : at;
    const above = ancestry(deepest).find((each) => contains(at, each) && basename(each) === ".git");
    const git = above ?? (await gitFolderAt(deepest, parts));
    if (git) return { path: git, why: GAPS.git };
  }
  return undefined;
}

/** The first of these files whose staged version would be gone for good. `ownFolder` is where our git folder goes. */
export async function whyOnlyStaged({ folder, paths }: Unstaged, ownFolder: string): Promise<NotCovered | undefined> {
  const checkout = findCheckout(folder);
  if (!checkout) return undefined;
  const files = await new Repository(checkout.top, ownFolder).onlyStaged().catch(() => undefined);
  if (!files) return { path: checkout.top, why: "Git's index could not be read." };
  const path = files.find((file) => paths?.some((named) => contains(named, file)) ?? true);
  return path ? { path, why: "The file has changed since, so only git holds that version." } : undefined;
}
