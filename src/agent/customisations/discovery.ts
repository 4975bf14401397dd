// Finds the files in one place, without reading them.
import type { Dirent } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { codeOf } from "../../base/errors.ts";
import { formatNumber } from "../../base/text.ts";
import { realPath } from "../../os/paths.ts";
import { isSearched, SKILL_FILE, SKILL_SEARCH } from "../../policy/home-skills.ts";
import { contains } from "../../sandbox/boundaries.ts";
import type { Place } from "./places.ts";

const { depth: MAX_DEPTH, folders: MAX_FOLDERS } = SKILL_SEARCH;
const MAX_FILES = 2000;

const FILES = { skill: SKILL_FILE, command: /\.md$/i, agent: /\.(md|toml)$/i };
const README = /^readme\.md$/i;
/** A skill's own material, where a `SKILL.md` would be a sample. */
const RESOURCES = /^(scripts|references?|assets|templates?|examples?|tests?)$/i;

/** This is no mistake: people keep shared material beside their skills. */
export const NO_SKILL = "it has no SKILL.md";

/** A file, or with `fault` something in which none could be found. */
export interface Found {
  path: string;
  /** As a clause. */
  fault?: string;
}

export function whyUnreachable(error: unknown): string {
  const code = codeOf(error);
  return code === "ELOOP"
    ? "its links form a loop"
    : code === "ENOENT"
      ? "it is a link to nothing"
      : "it cannot be opened";
}

interface Folder {
  path: string;
  real: string;
  isInSkill: boolean;
}

/**
 * Links to folders are followed, since that is how people share skills among products. `mayEnter` is asked about the
 * place where each leads. Files come in the order of their depth, and then of their names.
 */
export async function discover({ kind, path: root }: Place, mayEnter: (real: string) => boolean): Promise<Found[]> {
  const found: Found[] = [];
  const entered = new Set<string>();

  async function follow(path: string, from: string): Promise<Folder[]> {
    const real = realPath(path);
    const stats = await stat(path).catch((error: unknown) => {
      found.push({ path, fault: whyUnreachable(error) });
    });
    if (!stats?.isDirectory()) return [];
    if (contains(real, from)) found.push({ path, fault: "it is a link to a folder that holds it" });
    else if (!mayEnter(real)) found.push({ path, fault: "it is outside the workspace and its repository" });
    else return [{ path, real, isInSkill: false }];
    return [];
  }

  async function list({ path, real, isInSkill }: Folder, depth: number): Promise<Folder[]> {
    const entries = await readdir(real, { withFileTypes: true }).catch((): Dirent[] => {
      found.push({ path, fault: "its folder cannot be listed" });
      return [];
    });
    const visible = entries.filter(({ name }) => isSearched(name));
    const files = visible.filter((entry) => !entry.isDirectory() && FILES[kind].test(entry.name));
    for (const { name } of files) if (!README.test(name)) found.push({ path: join(path, name) });
    const isSkill = kind === "skill" && (isInSkill || files.length > 0);
    const below: Folder[] = [];
    for (const entry of depth < MAX_DEPTH ? visible : []) {
      const child = join(path, entry.name);
      if (entry.isDirectory() && !(isSkill && RESOURCES.test(entry.name)))
        below.push({ path: child, real: join(real, entry.name), isInSkill: isSkill });
      else if (entry.isSymbolicLink() && !isSkill && !files.includes(entry)) below.push(...(await follow(child, real)));
    }
    if (kind === "skill" && depth === 1 && !isSkill && below.length === 0 && visible.length > 0)
      found.push({ path, fault: NO_SKILL });
    return below;
  }

  let level = await follow(root, "");
  for (let depth = 0; level.length > 0 && entered.size <= MAX_FOLDERS; depth++) {
    const fresh = level.filter(({ real }) => entered.size <= MAX_FOLDERS && !entered.has(real) && entered.add(real));
    level = (await Promise.all(fresh.map((folder) => list(folder, depth)))).flat();
  }
  const depthOf = ({ path }: Found): number => path.split(/[\\/]/).length;
  found.sort((a, b) => depthOf(a) - depthOf(b) || (a.path < b.path ? -1 : 1));
  if (found.length <= MAX_FILES && entered.size <= MAX_FOLDERS) return found;
  const fault = `only its first ${formatNumber(MAX_FILES)} files, in ${formatNumber(MAX_FOLDERS)} folders, are read`;
  return [...found.slice(0, MAX_FILES), { path: root, fault }];
}
